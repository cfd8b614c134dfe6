import type { Measurement } from './harness.ts';

const HEADINGS = ['measure', 'ours', 'peer', 'ratio', 'aim'];

function figure(value: number): string {
  return value >= 100 ? Math.round(value).toLocaleString('en') : String(Number(value.toPrecision(3)));
}

function cellsOf({ measure, unit, ours, peer, aim }: Measurement): string[] {
  const ratio = peer ? ours / peer.value : NaN;
  let verdict = '';
  if (aim) {
    const [actual, bound, boundUnit] = 'atMost' in aim ? [ours, aim.atMost, unit] : [ratio, aim.ratioAtMost, 'x'];
    verdict = `at most ${figure(bound)} ${boundUnit}: ${actual <= bound ? 'met' : 'MISSED'}`;
  }
  const comparison = peer ? [`${figure(peer.value)} ${unit} (${peer.name})`, ratio.toFixed(2)] : ['', ''];
  return [measure, `${figure(ours)} ${unit}`, ...comparison, verdict];
}

/** In Markdown, so that it can go into the docs as it is. */
export function formatTable(measurements: Measurement[]): string {
  const rows = measurements.map(cellsOf);
  const widths = HEADINGS.map((heading, column) =>
    Math.max(heading.length, ...rows.map((row) => row[column]?.length ?? 0)),
  );
  return [HEADINGS, widths.map((width) => '-'.repeat(width)), ...rows]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`)
    .join('\n');
}
