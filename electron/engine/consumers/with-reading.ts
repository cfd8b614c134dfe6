import type { PlaceReading } from '../../../shared/input/place.ts';
import type { Change } from '../gate/change.ts';

/** Has a plan name how it read the place that was typed. */
export function withReading<Detail extends object>(
  change: Change<Detail>,
  reading: PlaceReading,
): Change<Detail & { reading: PlaceReading }> {
  const facts: Change['facts'] = [...change.facts, ['Read as', reading.description]];
  const isPlain = reading.kind === 'earliest' || reading.kind === 'latest';
  return { ...change, facts: isPlain ? change.facts : facts, detail: { ...change.detail, reading } };
}
