import { isUnmeasured, measuredBacklog } from '../../../shared/model/backlog.ts';
import type { Subscription } from '../../../shared/model/consumers.ts';
import { assumedGaps, listingGaps } from '../../../shared/model/consumers.ts';
import { faultyHoles } from '../../../shared/model/coverage.ts';
import { asSentence, hasCode, messageOf, WeirError } from '../../../shared/model/errors.ts';
import { compareOffsets } from '../../../shared/model/offset.ts';
import type { Layout } from '../../../shared/model/topic.ts';
import { mapLimited } from '../../async/flow.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { ConsumerProgress } from '../../brokers/health.ts';
import { abortable } from '../../net/abort.ts';
import { abridged } from '../text/words.ts';
import type { Connection } from '../connections/connection.ts';
import { PARTS_AT_ONCE } from '../consumers/position.ts';
import { required } from '../connections/capabilities.ts';
import { withFirstSeen } from '../consumers/transactions/watch.ts';
import type { Ageing, FactName, Facts, Observation, Traits } from './observation.ts';
import { NEAR_LIMIT } from './rules/positions.ts';

const ANSWER_MS = 8000;
const SUBSCRIPTIONS_AT_ONCE = 4;
/** The facts that are incomplete whenever the listing of subscriptions is. */
const ABOUT_SUBSCRIPTIONS: FactName[] = ['subscriptions', 'blocked', 'rebalancing', 'expired', 'retention', 'quotas'];

/** Records a fact, or why it could not be had. Only a topic that is gone, or a cancellation, throws. */
export async function record<Name extends FactName>(
  into: Pick<Observation, 'facts' | 'failures'>,
  name: Name,
  asking: Promise<Facts[Name] | undefined> | undefined,
  limitMs = ANSWER_MS,
): Promise<void> {
  if (!asking) return;
  const limit = new AbortController();
  const timer = setTimeout(
    () => limit.abort(new WeirError('TIMEOUT', `No answer came in ${limitMs / 1000} s.`)),
    limitMs,
  );
  try {
    const fact = await abortable(asking, limit.signal);
    if (fact !== undefined) into.facts[name] = fact;
  } catch (error) {
    if (name === 'layout' && hasCode(error, 'TOPIC_NOT_FOUND')) throw error;
    into.failures[name] = asSentence(messageOf(error));
  } finally {
    clearTimeout(timer);
  }
}

export function traitsOf(topic: Topic, role: Traits['role']): Traits {
  const [reset, changes] = [offered(topic, 'reset'), offered(topic, 'subscriptionChanges')];
  return {
    role,
    partNoun: topic.partNoun,
    vocabulary: topic.vocabulary,
    onePart: topic.onePart,
    reshapes: offered(topic, 'layoutChanges') !== undefined,
    canReset: reset !== undefined,
    canSkip: reset !== undefined && !('absent' in reset.skip),
    canAbort: offered(topic, 'transactionAbort') !== undefined,
    canCover: changes?.cover !== undefined,
    canUnsubscribe: changes !== undefined,
  };
}

async function progressByCuts(topic: Topic, behind: Subscription[], signal: AbortSignal): Promise<ConsumerProgress[]> {
  const found = await mapLimited(behind, SUBSCRIPTIONS_AT_ONCE, async ({ name: subscription }) => {
    const { cuts } = await required(topic, 'positions').locate(subscription, signal);
    return Object.entries(cuts).map(([part, mark]) => ({ subscription, part, mark }));
  });
  return found.flat();
}

/**
 * Finds the subscriptions whose oldest waiting message is near the retention limit, by comparing each position with the
 * offset at that age.
 */
export async function findAgeing(
  topic: Topic,
  { parts }: Layout,
  behind: Subscription[],
  progress: ConsumerProgress[],
  maxAgeMs: number,
  signal: AbortSignal,
): Promise<Ageing[]> {
  const now = Date.now();
  const offsetsAtAge = new Map<string, Promise<string>>();
  const found = await mapLimited(behind, SUBSCRIPTIONS_AT_ONCE, async ({ name, parts: own }): Promise<Ageing[]> => {
    const told = progress.flatMap(({ subscription, part, cut }) =>
      subscription === name && cut ? [[part, cut] as const] : [],
    );
    const cuts =
      told.length > 0
        ? Object.fromEntries(told)
        : (await required(topic, 'positions').locate(name, signal, { partly: true })).cuts;
    let old = parts.filter(({ id }) => id in cuts && own.some((part) => part.id === id && part.backlog));
    let ageing: Ageing[] = [];
    for (const share of [NEAR_LIMIT.warning, NEAR_LIMIT.critical]) {
      const reached = await mapLimited(old, PARTS_AT_ONCE, async (part) => {
        const [log, key, cut] = [topic.log(part), `${part.id} ${share}`, cuts[part.id]!];
        if (!offsetsAtAge.has(key)) offsetsAtAge.set(key, log.offsetAt(now - maxAgeMs * share, signal));
        const offsetAtAge = await offsetsAtAge.get(key)!;
        return compareOffsets(cut, offsetAtAge) < 0 && (await log.measure(cut, offsetAtAge, signal)) > 0;
      });
      old = old.filter((_, index) => reached[index]);
      if (old.length > 0) ageing = [{ subscription: name, parts: old.map(({ id }) => id), share }];
    }
    return ageing;
  });
  return found.flat();
}

/** All that the broker tells without a message being read. `signal` is that of a `sampleScope`. */
export async function observe(connection: Connection, topic: Topic, signal: AbortSignal): Promise<Observation> {
  const observation: Observation = { at: Date.now(), facts: {}, failures: {} };
  const health = offered(topic, 'health');
  const transactions = offered(topic, 'transactions')?.state(signal);
  const listing = offered(topic, 'positions')?.list(signal);
  await Promise.all([
    record(observation, 'layout', topic.layout(signal)),
    record(observation, 'stats', offered(topic, 'stats')?.sample(signal)),
    record(
      observation,
      'subscriptions',
      listing?.then(({ subscriptions }) => subscriptions),
    ),
    record(
      observation,
      'transactions',
      transactions?.then(async (state) => (await withFirstSeen(connection, topic, state, signal)).open),
    ),
    record(observation, 'unavailable', health?.unavailable?.(signal)),
    record(observation, 'replication', health?.replication?.(signal)),
    record(observation, 'offlineSubscriptions', health?.offlineSubscriptions?.(signal)),
    record(observation, 'subscriptionReplication', health?.subscriptionReplication?.(signal)),
    record(observation, 'upstreams', health?.upstreams?.(signal)),
    record(observation, 'progress', health?.progress?.(signal)),
    record(observation, 'blocked', health?.blocked?.(signal)),
    record(observation, 'rebalancing', health?.rebalancing?.(signal)),
    record(observation, 'expired', health?.expired?.(signal)),
    record(observation, 'retention', health?.retention?.(signal)),
    record(observation, 'quotas', health?.quotas?.(signal)),
    record(observation, 'scaling', health?.scaling?.(signal)),
  ]);
  observation.gaps = {};
  const listed = observation.facts.subscriptions && (await listing);
  const unlisted = listed && abridged(listingGaps({ ...listed, holes: faultyHoles(listed) }));
  observation.doubt = listed && abridged(assumedGaps(listed));
  if (unlisted) for (const name of ABOUT_SUBSCRIPTIONS) observation.gaps[name] = unlisted;
  if (unlisted && faultyHoles(listed).length === 0) {
    const unmeasured = listed.subscriptions.filter(({ parts }) => parts.some(isUnmeasured));
    observation.unmeasured = { gap: unlisted, subscriptions: unmeasured.map(({ name }) => name) };
  }
  if (observation.facts.transactions) observation.gaps.transactions = (await transactions)?.unseen;
  const behind = observation.facts.subscriptions?.filter((one) => measuredBacklog(one) > 0);
  if (behind && !health?.progress) await record(observation, 'progress', progressByCuts(topic, behind, signal));
  signal.throwIfAborted();
  return observation;
}
