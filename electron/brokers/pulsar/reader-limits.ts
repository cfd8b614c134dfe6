// A reader counts against a topic's limits as any consumer does. This finds the limits, where the role may see them.

import { Log } from '../../log/log.ts';
import type { Admin } from '../../pulsar-client/core/admin.ts';
import { classicPath, namespacePath } from '../../pulsar-client/core/admin-paths.ts';
import { isReaderName } from '../../pulsar-client/core/reader-names.ts';
import { isSegment, parsePartition, parseSegment, parseTopicName } from '../../pulsar-client/core/topic-name.ts';

const log = new Log('pulsar');

const REMEMBER_MS = 60_000;
/** Reading works without the admin API, so it does not wait long for it. */
const ANSWER_WITHIN_MS = 3000;

interface DispatchRate {
  dispatchThrottlingRateInMsg?: number;
  dispatchThrottlingRateInByte?: number;
}

interface NamespacePolicies {
  max_consumers_per_topic?: number;
  max_subscriptions_per_topic?: number;
  topicDispatchRate?: Record<string, DispatchRate>;
}

export interface ReaderCost {
  /** The topic limits its consumers or subscriptions, so Weir keeps to one reader at a time. */
  isLimited: boolean;
  /** What one more reader would cost other clients, in sentences. */
  warnings: string[];
  /** The warning, if any, that the broker would then refuse another client. */
  lockout?: string | undefined;
}

export class ReaderLimits {
  readonly #admin: Admin;
  readonly #answers = new Map<string, Promise<unknown>>();

  constructor(admin: Admin) {
    this.#admin = admin;
  }

  /** Never fails: a limit that cannot be seen counts as none. */
  costOf(physical: string): Promise<ReaderCost> {
    return this.#remember(physical, () => this.#findCost(physical));
  }

  async #findCost(physical: string): Promise<ReaderCost> {
    const topic = isSegment(physical) ? parseSegment(physical).topic : (parsePartition(physical)?.topic ?? physical);
    const own = <T>(route: string): Promise<T | undefined> | undefined =>
      isSegment(physical) ? undefined : this.#get<T>(`${classicPath(topic)}/${route}`);
    const [ownConsumers, ownSubscriptions, ownRate, namespace, defaults] = await Promise.all([
      own<number>('maxConsumers'),
      own<number>('maxSubscriptionsPerTopic'),
      own<DispatchRate>('dispatchRate'),
      this.#get<NamespacePolicies>(namespacePath(parseTopicName(topic).namespace)),
      this.#get<Record<string, string>>('/admin/v2/brokers/configuration/runtime'),
    ]);
    const maxConsumers = ownConsumers ?? namespace?.max_consumers_per_topic ?? Number(defaults?.maxConsumersPerTopic);
    const maxSubscriptions =
      ownSubscriptions ?? namespace?.max_subscriptions_per_topic ?? Number(defaults?.maxSubscriptionsPerTopic);
    const rate = ownRate ?? Object.values(namespace?.topicDispatchRate ?? {})[0];
    const isRateLimited = [
      rate ? rate.dispatchThrottlingRateInMsg : defaults?.dispatchThrottlingRatePerTopicInMsg,
      rate ? rate.dispatchThrottlingRateInByte : defaults?.dispatchThrottlingRatePerTopicInByte,
    ].some((limit) => Number(limit) > 0);
    const isLimited = maxConsumers > 0 || maxSubscriptions > 0;
    if (!isLimited && !isRateLimited) return { isLimited, warnings: [] };

    const others = await this.#othersOn(physical);
    const takesLast = (limit: number, taken: number | undefined): boolean =>
      limit > 0 && (taken ?? limit - 1) + 1 === limit;
    const lastPlace = (limit: number, setting: string, noun: string): string =>
      `Reading ${topic} ${others ? 'takes' : 'may take'} the last place that ${setting}=${limit} allows. The broker refuses any further ${noun} while Weir reads or tails it.`;
    const lockouts = [
      takesLast(maxConsumers, others?.consumers) && lastPlace(maxConsumers, 'maxConsumersPerTopic', 'consumer'),
      takesLast(maxSubscriptions, others?.subscriptions) &&
        lastPlace(maxSubscriptions, 'maxSubscriptionsPerTopic', 'subscription'),
    ].filter((warning) => warning !== false);
    const warnings = [
      ...lockouts,
      isRateLimited &&
        others?.consumers !== 0 &&
        `${topic} has a dispatch rate that all its readers share, so its consumers get less while Weir reads.`,
    ];
    return { isLimited, warnings: warnings.filter((warning) => warning !== false), lockout: lockouts[0] };
  }

  async #othersOn(physical: string): Promise<{ consumers: number; subscriptions: number } | undefined> {
    const signal = AbortSignal.timeout(ANSWER_WITHIN_MS);
    const segment = isSegment(physical) ? parseSegment(physical) : undefined;
    const asking = segment
      ? this.#admin.segmentStats(segment.topic, segment.id, signal)
      : this.#admin.classicStats(physical, signal);
    const stats = await asking.catch(log.drop("Could not count a topic's other readers", { topic: physical }));
    if (!stats) return undefined;
    const others = Object.entries(stats.subscriptions).filter(([name]) => !isReaderName(name));
    return {
      consumers: others.reduce((sum, [, { consumers }]) => sum + consumers.length, 0),
      subscriptions: others.length,
    };
  }

  #get<T>(path: string): Promise<T | undefined> {
    return this.#remember(path, () =>
      this.#admin
        .request<T>('GET', path, { signal: AbortSignal.timeout(ANSWER_WITHIN_MS) })
        .catch(log.drop('Could not read a limit on readers')),
    );
  }

  #remember<T>(key: string, ask: () => Promise<T>): Promise<T> {
    if (!this.#answers.has(key)) {
      this.#answers.set(key, ask());
      setTimeout(() => this.#answers.delete(key), REMEMBER_MS).unref();
    }
    return this.#answers.get(key) as Promise<T>;
  }
}
