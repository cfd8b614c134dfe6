/** How an estimate stands to the true figure, in the words that go before it. */
export type Bound = 'about' | 'at least' | 'at most';

/** A count, a size or a rate. An unknown one has no value, so no default or clamp can make a zero of it. */
export type Figure =
  | { kind: 'known'; value: number }
  | { kind: 'estimated'; value: number; bound: Bound; reason: string }
  | { kind: 'unknown'; reason: string };

/** Reasons are sentences that are ready to show. */
export function unknown(reason: string): Figure {
  return { kind: 'unknown', reason };
}

/** A number as a broker gave it. One that is absent, negative or not finite is unknown, for the reason given. */
export function reported(value: unknown, otherwise: string = 'The broker did not tell.'): Figure {
  const isFigure = typeof value === 'number' && Number.isFinite(value) && value >= 0;
  return isFigure ? { kind: 'known', value } : unknown(otherwise);
}

export function estimated(figure: Figure, bound: Bound, reason: string): Figure {
  return figure.kind === 'unknown' ? figure : { kind: 'estimated', value: figure.value, bound, reason };
}

/** How far `to` lies after `from`. Unknown where either is a sentinel such as -1, or they are the wrong way round. */
export function distance(from: number | bigint, to: number | bigint, otherwise: string): Figure {
  return from < 0 || to < from ? unknown(otherwise) : reported(Number(BigInt(to) - BigInt(from)), otherwise);
}

export function scaled(figure: Figure, factor: number): Figure {
  return figure.kind === 'unknown' ? figure : { ...figure, value: figure.value * factor };
}

const REASONS_TOLD = 3;

function reasonOf(figures: { reason: string }[]): string {
  const reasons = [...new Set(figures.map(({ reason }) => reason))];
  const rest = reasons.length - REASONS_TOLD;
  return [...reasons.slice(0, REASONS_TOLD), ...(rest > 0 ? [`And ${rest} more like these.`] : [])].join(' ');
}

/** Unknown if any term is, and otherwise an estimate if any term is. */
export function sum(figures: Figure[]): Figure {
  const unknowns = figures.filter((figure) => figure.kind === 'unknown');
  if (unknowns.length > 0) return unknown(reasonOf(unknowns));
  const value = figures.reduce((total, figure) => total + valueOf(figure)!, 0);
  const estimates = figures.filter((figure) => figure.kind === 'estimated');
  const [first] = estimates;
  if (!first) return { kind: 'known', value };
  const bound = estimates.every((other) => other.bound === first.bound) ? first.bound : 'about';
  return { kind: 'estimated', value, bound, reason: reasonOf(estimates) };
}

/** For a field of JSON. */
export function valueOf(figure: Figure): number | null {
  return figure.kind === 'unknown' ? null : figure.value;
}

/** As in `5 entries`, `at least 5 entries` or `unknown`. */
export function describeFigure(figure: Figure, format: (value: number) => string): string {
  if (figure.kind === 'unknown') return 'unknown';
  return figure.kind === 'known' ? format(figure.value) : `${figure.bound} ${format(figure.value)}`;
}
