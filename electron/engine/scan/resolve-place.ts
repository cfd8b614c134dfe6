import { onlyReading, possibleTime, timeAsPlace } from '../../../shared/input/place.ts';
import type { PlaceReading } from '../../../shared/input/place.ts';
import { readTime } from '../../../shared/input/time.ts';
import type { TimeContext } from '../../../shared/input/time.ts';
import { hasCode, isTransient } from '../../../shared/model/errors.ts';
import { formatPosition } from '../../../shared/model/offset.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { findMessage } from './cursors.ts';
import type { ScanScope } from './cursors.ts';
import type { ScanContext } from './context.ts';
import { notAPlace, parseId, parsePlace } from './place.ts';
import type { Place } from './place.ts';

function messageReading(place: string, name: string = place): PlaceReading {
  return { kind: 'message', place, description: `the message ${name}` };
}

/** Every reading of a text that holds on a topic. The broker is asked only about text that could be a time or an id. */
export async function readPlace(
  scanContext: ScanContext,
  { topic, whole = topic, layout }: ScanScope,
  text: string,
  context: TimeContext,
  signal: AbortSignal,
): Promise<PlaceReading[]> {
  if (text === 'earliest' || text === 'latest') {
    return [{ kind: text, place: text, description: `the ${text === 'earliest' ? 'start' : 'end'} of the topic` }];
  }
  const id = parseId(text, topic);
  const time = id ? possibleTime(text, context) : readTime(text, context);
  if (!id) {
    if (!time) throw notAPlace(text);
    return [timeAsPlace(time, context.zone)];
  }
  if (!time) return [messageReading(text, id.part === undefined ? id.offset : formatPosition(id.part, id.offset))];

  let position: string;
  try {
    const { hit } = await findMessage(scanContext, { topic: whole, layout }, { kind: 'message', ...id, text }, signal);
    position = hit.message.position;
  } catch (error) {
    // An id that names no part is looked for in all, and one that is down must not rule out every time of day.
    if (hasCode(error, 'MESSAGE_NOT_FOUND') || (id.part === undefined && isTransient(error)))
      return [timeAsPlace(time, context.zone)];
    throw error;
  }
  // Scripts pass ids such as `1:30` and 3000000000. Logs pad their hours and show no future, so these stay ids.
  const isUnlikelyTime = /^\d:/.test(text) || (time.form === 'epoch' && time.time > Date.now());
  if (!isUnlikelyTime) return [timeAsPlace(time, context.zone), messageReading(position)];
  return [messageReading(position, `${position}, not a time`)];
}

export function toPlace({ place, time }: PlaceReading, topic: Topic): Place {
  return time ? { kind: 'time', time: time.time } : parsePlace(place, topic);
}

/**
 * The place that a text names on a topic. If the text is both a time and a message's id, it throws and asks which is
 * meant.
 */
export async function resolvePlace(
  scanContext: ScanContext,
  scanScope: ScanScope,
  text: string,
  signal: AbortSignal,
  context: TimeContext = {},
): Promise<Place> {
  return toPlace(onlyReading(text, await readPlace(scanContext, scanScope, text, context, signal)), scanScope.topic);
}
