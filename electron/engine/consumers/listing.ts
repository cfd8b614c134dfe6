import type { Subscription, SubscriptionListing } from '../../../shared/model/consumers.ts';
import { inSample } from '../../async/sample.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { ExpiredPosition } from '../../brokers/health.ts';
import { required } from '../connections/capabilities.ts';

function withLosses(subscription: Subscription, losses: ExpiredPosition[] | undefined): Subscription {
  if (!losses?.[0]) return subscription;
  const expired = {
    lost: losses.reduce((total, { lost }) => total + lost, 0),
    unit: losses[0].unit,
    parts: Object.fromEntries(losses.map(({ part, lost }) => [part, lost])),
  };
  return { ...subscription, caughtUp: false, expired };
}

/**
 * Lists a topic's subscriptions, each with what retention dropped before it was consumed, since that also empties a
 * backlog.
 */
export function listingOf(topic: Topic, signal: AbortSignal): Promise<SubscriptionListing> {
  return inSample(signal, async (sample) => {
    const listing = await required(topic, 'positions').list(sample);
    if (listing.subscriptions.length === 0) return listing;
    const expired = (await offered(topic, 'health')?.expired?.(sample)) ?? [];
    const losses = Map.groupBy(expired, ({ subscription }) => subscription);
    return { ...listing, subscriptions: listing.subscriptions.map((one) => withLosses(one, losses.get(one.name))) };
  });
}
