import type { PlaceReading } from '../../../shared/input/place.ts';
import type { Change } from '../writes/change.ts';

/** Adds to a plan how the place that the operator typed was interpreted. */
export function withReading<Detail extends object>(
  change: Change<Detail>,
  typed: string,
  reading: PlaceReading,
): Change<Detail & { reading: PlaceReading }> {
  const facts: Change['facts'] = [['Typed', `${typed}, read as ${reading.description}`], ...change.facts];
  const isPlain = reading.kind === 'earliest' || reading.kind === 'latest';
  return { ...change, facts: isPlain ? change.facts : facts, detail: { ...change.detail, reading } };
}
