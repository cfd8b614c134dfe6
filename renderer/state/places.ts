import { certainTime, onlyReading, timeAsPlace } from '../../shared/input/place.ts';
import type { PlaceReading } from '../../shared/input/place.ts';
import { toFailure } from '../../shared/model/errors.ts';
import type { Failure } from '../../shared/model/errors.ts';
import { useSettled } from '../ui/hooks.ts';
import { engine } from './engine.ts';
import { useCall } from './tasks.ts';

const TYPING_PAUSE_MS = 200;

/** A field's text with the zone that it was typed in, so that a change of zone cannot move it. */
export interface TypedPlace {
  text: string;
  /** Absent for a place that was not typed here, such as that of a link or a saved search. It is read in UTC. */
  zone?: string | undefined;
}

export const NO_PLACE: TypedPlace = { text: '' };

export interface PlaceScope {
  connection: string;
  topic: string;
  /** For the end of a range, where it starts. */
  start?: string | undefined;
}

/** Two readings are a question to the operator. Neither field is set while there is no answer yet. */
export interface Readings {
  readings?: PlaceReading[] | undefined;
  failure?: Failure | undefined;
}

/** For a field that the window can read by itself. */
export function readingsOf(read: () => PlaceReading): Readings {
  try {
    return { readings: [read()] };
  } catch (error) {
    return { failure: toFailure(error) };
  }
}

/** Undefined for an empty field. It throws if the text is no place, or could be two. */
export async function settlePlace(scope: PlaceScope, typed: TypedPlace): Promise<PlaceReading | undefined> {
  const { zone } = typed;
  const text = typed.text.trim();
  if (text === '') return undefined;
  const time = certainTime(text, { zone });
  return time ? timeAsPlace(time, zone) : onlyReading(text, await engine.call('place.read', { ...scope, text, zone }));
}

/** How a field reads as it is typed. */
export function usePlaceReadings(scope: PlaceScope, typed: TypedPlace): Readings {
  const { zone } = typed;
  const text = typed.text.trim();
  const time = certainTime(text, { zone });
  const isSettled = useSettled(text, TYPING_PAUSE_MS) === text;
  const { value, failure } = useCall('place.read', text && !time && isSettled ? { ...scope, text, zone } : null);
  return time ? { readings: [timeAsPlace(time, zone)] } : { readings: value, failure };
}
