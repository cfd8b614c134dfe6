import type { Fill } from '../../brokers/health.ts';
import { counted } from '../text/words.ts';
import type { Traits } from './observation.ts';

const MAX_NAMED = 6;
const MAX_ROWS = 8;
const SPANS: [ms: number, unit: string][] = [
  [86_400_000, 'days'],
  [3_600_000, 'h'],
  [60_000, 'min'],
];
const SIZES: [bytes: number, unit: string][] = [
  [1e9, 'GB'],
  [1e6, 'MB'],
  [1e3, 'kB'],
];

/** As in `1, 2 and 3`. */
export function joined(names: string[]): string {
  const shown =
    names.length > MAX_NAMED ? [...names.slice(0, MAX_NAMED - 1), `${names.length - MAX_NAMED + 1} more`] : names;
  return shown.length < 2 ? shown.join('') : `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}`;
}

/** As in `segments 1 and 2`. */
export function partsNamed(noun: string, ids: string[]): string {
  const distinct = [...new Set(ids)];
  return `${noun}${distinct.length === 1 ? '' : 's'} ${joined(distinct)}`;
}

/** A topic that can only have one part is not said to have a part 0. */
export function placeOf({ partNoun, onePart }: Pick<Traits, 'partNoun' | 'onePart'>, ids: string[]): string {
  return onePart ? `the ${partNoun}` : partsNamed(partNoun, ids);
}

export function span(ms: number): string {
  const [size, unit] = SPANS.find(([each]) => ms >= each * 2) ?? [1000, 's'];
  return `${Math.round(ms / size).toLocaleString('en')} ${unit}`;
}

export function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

export function measured(amount: number, unit: Fill['unit']): string {
  if (unit === 'seconds') return span(amount * 1000);
  if (unit === 'messages') return counted(amount, 'message');
  const [size, name] = SIZES.find(([each]) => amount >= each) ?? [1, 'B'];
  return `${(amount / size).toLocaleString('en', { maximumSignificantDigits: 3 })} ${name}`;
}

/** Evidence with a line for each of the first few items. */
export function rows<T>(items: T[], row: (item: T) => [string, string]): [string, string][] {
  const shown = items.slice(0, MAX_ROWS).map(row);
  return items.length > MAX_ROWS ? [...shown, ['Not shown', `${items.length - MAX_ROWS} more`]] : shown;
}

export function total(amounts: (number | null | undefined)[]): number {
  return amounts.reduce<number>((sum, amount) => sum + (amount ?? 0), 0);
}
