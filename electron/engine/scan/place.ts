import { WeirError } from '../../../shared/model/errors.ts';
import { parsePosition } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Topic } from '../../brokers/adapter.ts';

export type Place =
  | { kind: 'earliest' | 'latest' }
  | { kind: 'time'; time: number }
  | { kind: 'message'; part: string | undefined; offset: Offset; text: string };

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const RELATIVE_STEP = /(\d+(?:\.\d+)?)(ms|[smhdw])/g;
const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:[.,]\d{1,9})?)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?$/i;

/** ISO 8601, in UTC unless it names a zone, or a time ago such as `2h` or `1h30m`. */
export function parseTime(text: string, now: number = Date.now()): number | undefined {
  if (text !== '' && text.replace(RELATIVE_STEP, '') === '') {
    const steps = [...text.matchAll(RELATIVE_STEP)];
    return Math.round(steps.reduce((time, [, count, unit = '']) => time - Number(count) * (UNIT_MS[unit] ?? 0), now));
  }
  const [, date, minutes = '00:00', seconds = ':00', zone = 'Z'] = ISO_TIME.exec(text) ?? [];
  if (date === undefined) return undefined;
  const utcOffset = /^[+-]/.test(zone) ? `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : '00'}` : 'Z';
  const time = Date.parse(`${date}T${minutes}${seconds.replace(',', '.')}${utcOffset}`);
  // Date.parse rolls 30 February over into March.
  if (Number.isNaN(time) || !new Date(`${date}T00:00Z`).toISOString().startsWith(date)) {
    throw new WeirError('INVALID_INPUT', `"${text}" is not a time that exists.`);
  }
  return time;
}

export function parsePlace(text: string, topic: Pick<Topic, 'parseId'>): Place {
  if (text === 'earliest' || text === 'latest') return { kind: text };
  const time = parseTime(text);
  if (time !== undefined) return { kind: 'time', time };
  const id = parsePosition(text) ?? topic.parseId(text);
  if (id) return { kind: 'message', ...id, text };
  throw new WeirError('INVALID_INPUT', `"${text}" is not a time, a position or a message id.`, {
    hint: 'Give earliest, latest, a time such as 2026-01-31T09:30:00Z or 2h, or a position such as 4/15:2:0.',
  });
}
