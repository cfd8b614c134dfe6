const WHOLE = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });
const SIZE_UNITS = ['B', 'kB', 'MB', 'GB', 'TB', 'PB'];
const SINGULARS: Record<string, string> = { entries: 'entry', matches: 'match' };

export function clamp(value: number, lowest: number, highest: number): number {
  return Math.max(lowest, Math.min(highest, value));
}

export function formatCount(count: number): string {
  return WHOLE.format(count);
}

/** A count with its unit, which is given in the plural: `1 entry`, `2,000 entries`. */
export function counted(count: number, plural: string): string {
  return `${formatCount(count)} ${count === 1 ? (SINGULARS[plural] ?? plural.slice(0, -1)) : plural}`;
}

/** A trickle is never rounded down to nothing. */
/** Parts in the order of their numbers, as in `2, 5, 10`. */
export function listParts(ids: string[]): string {
  return ids.toSorted((left, right) => left.localeCompare(right, 'en', { numeric: true })).join(', ');
}

export function formatRate(perSecond: number): string {
  if (perSecond > 0 && perSecond < 0.1) return '<0.1';
  return perSecond < 10 ? SHORT.format(Math.round(perSecond * 10) / 10) : WHOLE.format(perSecond);
}

export function formatSize(bytes: number): string {
  const power = clamp(Math.floor(Math.log10(Math.max(1, bytes * 1.0005)) / 3), 0, SIZE_UNITS.length - 1);
  return `${SHORT.format(bytes / 1000 ** power)} ${SIZE_UNITS[power]}`;
}

export function formatShare(fraction: number): string {
  return `${SHORT.format(fraction * 100)}%`;
}

export function formatDuration(seconds: number): string {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  return `${Math.round(seconds / 3600)} h`;
}

export function formatHash(hash: number): string {
  return hash.toString(16).padStart(4, '0');
}
