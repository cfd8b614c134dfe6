import type { BacklogSample, Subscription } from '../../../shared/model/consumers.ts';

export const MAX_SAMPLES = 360;
const MAX_SUBSCRIPTIONS = 200;
const MAX_AGE_MS = 7 * 86_400_000;

/**
 * Drops the sample whose removal leaves the smallest gap relative to its age, so that old samples get sparser but the
 * history keeps its length.
 */
function thinned(samples: BacklogSample[], now: number): BacklogSample[] {
  if (samples.length <= MAX_SAMPLES) return samples;
  const cost = (index: number): number =>
    ((samples[index + 1]?.at ?? Infinity) - (samples[index - 1]?.at ?? -Infinity)) /
    (now - (samples[index]?.at ?? 0) + 1);
  const cheapest = samples.reduce((best, _, index) => (cost(index) < cost(best) ? index : best), 1);
  return samples.toSpliced(cheapest, 1);
}

/** Adds a sample to each subscription's history, and drops the history of those that are not listed. */
export function withSample(
  history: Record<string, BacklogSample[]>,
  subscriptions: Subscription[],
  at: number,
): Record<string, BacklogSample[]> {
  const kept = subscriptions.slice(0, MAX_SUBSCRIPTIONS).map(({ name, backlog, messagesOutPerSecond }) => {
    const earlier = (Object.hasOwn(history, name) ? history[name] : undefined) ?? [];
    const recent = earlier.filter((sample) => sample.at < at && sample.at > at - MAX_AGE_MS);
    return [name, thinned([...recent, { at, backlog, messagesOutPerSecond }], at)] as const;
  });
  return Object.fromEntries(kept);
}
