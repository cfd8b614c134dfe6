const DAY_MS = 86_400_000;
const offsetFormats = new Map<string, Intl.DateTimeFormat>();

/** Of text such as `+05:30`, `-0800` or `+1`. Empty text is UTC. */
export function parseUtcOffset(text: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /^([+-])(\d\d?)(?::?(\d\d))?(?::(\d\d))?$/.exec(text) ?? [];
  return (sign === '-' ? -1000 : 1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

function offsetText(time: number, zone: string): string {
  if (zone === 'UTC') return '+00:00';
  const format =
    offsetFormats.get(zone) ?? new Intl.DateTimeFormat('en', { timeZone: zone, timeZoneName: 'longOffset' });
  offsetFormats.set(zone, format);
  return format.format(time).split('GMT')[1] || '+00:00';
}

/** What a zone's clocks show at an instant, as milliseconds since they showed 1970. Node 24 has no Temporal. */
export function wallTimeAt(time: number, zone: string): number {
  return time + parseUtcOffset(offsetText(time, zone));
}

/** When a zone's clocks show this: never in the hour that they skip, and twice in the hour that they repeat. */
export function instantsOf(wallTime: number, zone: string): number[] {
  const candidates = [-DAY_MS, DAY_MS].map((away) => wallTime - parseUtcOffset(offsetText(wallTime + away, zone)));
  return [...new Set(candidates)].filter((time) => wallTimeAt(time, zone) === wallTime);
}

/**
 * Such as `2026-12-25 10:42:07.118`, which reads back as the same instant.
 * In the hour that repeats when clocks go back, the second pass also shows its offset.
 */
export function formatInZone(time: number, zone: string): string {
  const wallTime = wallTimeAt(time, zone);
  const text = new Date(wallTime).toISOString().slice(0, -1).replace('T', ' ');
  return instantsOf(wallTime, zone)[0] === time ? text : text + offsetText(time, zone);
}
