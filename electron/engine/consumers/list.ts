import type { ResultOf } from '../../../shared/contract/api.ts';
import { assumedGaps, listingGaps } from '../../../shared/model/consumers.ts';
import type { SubscriptionListing } from '../../../shared/model/consumers.ts';
import { sampleScope } from '../../async/sample.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { Connection } from '../connections/connection.ts';
import { askEachTopic } from '../connections/each-topic.ts';
import { listingOf } from './listing.ts';

/**
 * Lists the subscriptions of one topic or of all. It is a single sample, so cluster-wide requests are made once, and
 * each gap is reported once.
 */
export async function* listSubscriptions(
  connection: Connection,
  only: string | undefined,
  parent: AbortSignal,
): AsyncGenerator<ResultOf<'consumers.list'>> {
  using sampling = sampleScope(parent);
  const { signal } = sampling;
  const ask = async (topic: Topic): Promise<SubscriptionListing[]> =>
    only !== undefined || offered(topic, 'positions') ? [await listingOf(topic, signal)] : [];
  let told = new Set<string>();
  for await (const { answers, incomplete } of askEachTopic(connection, only, ask, signal)) {
    const gaps = new Set([...incomplete, ...answers.flatMap(listingGaps)]).difference(told);
    told = told.union(gaps);
    const assumed = [...gaps.intersection(new Set(answers.flatMap(assumedGaps)))];
    yield {
      subscriptions: answers.flatMap(({ subscriptions }) => subscriptions),
      incomplete: [...gaps],
      ...(assumed.length > 0 && { assumed }),
    };
  }
}
