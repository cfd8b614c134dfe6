import { certainTime } from '../../../shared/input/place.ts';
import { readTime } from '../../../shared/input/time.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { parsePosition } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Topic } from '../../brokers/adapter.ts';

export type Place =
  | { kind: 'earliest' | 'latest' }
  | { kind: 'time'; time: number }
  | { kind: 'message'; part: string | undefined; offset: Offset; text: string };

export function notAPlace(text: string): WeirError {
  return new WeirError('INVALID_INPUT', `"${text}" is not a time, a position or a message id.`, {
    hint: 'Give earliest, latest, a time such as 2026-01-31T09:30:00Z, 09:30 or 2h, or a position such as 4/15:2:0.',
  });
}

/** The message that a text names, if it has the form of a position or of one of the broker's ids. */
export function parseId(text: string, topic: Pick<Topic, 'parseId'>): ReturnType<Topic['parseId']> {
  return certainTime(text) ? undefined : (parsePosition(text) ?? topic.parseId(text));
}

/** Text that has the form of an id is one. Where a time such as `10:30` can be meant, use `resolvePlace`. */
export function parsePlace(text: string, topic: Pick<Topic, 'parseId'>): Place {
  if (text === 'earliest' || text === 'latest') return { kind: text };
  const id = parseId(text, topic);
  if (id) return { kind: 'message', ...id, text };
  const reading = readTime(text);
  if (reading) return { kind: 'time', time: reading.time };
  throw notAPlace(text);
}
