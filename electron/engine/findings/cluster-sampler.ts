import { asSentence, hasCode, messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { Diagnosis } from '../../../shared/model/finding.ts';
import { mapLimited } from '../../async/flow.ts';
import { sampleScope } from '../../async/sample.ts';
import { offeredByCluster } from '../../brokers/adapter.ts';
import { Log } from '../../log/log.ts';
import { servesTopic } from '../dead-letters/mark.ts';
import { byName, topicIfAny } from '../dead-letters/queues.ts';
import { listTopics } from '../connections/catalog.ts';
import { TopicHealth } from './topic-health.ts';
import { listMutes, withMutes } from './mutes.ts';
import type { FindingsContext } from './observe-contents.ts';
import { bySeverity, summarise } from './summary.ts';

const log = new Log('findings');

/**
 * A round examines at most this many active topics and this many quiet ones, however large the cluster is. An adapter
 * that asks about topics in bulk raises the number with `topicsAtOnce`.
 */
export const TOPICS_PER_ROUND = 40;
const TOPICS_AT_ONCE = 4;
const MAX_REPORTED = 2000;

/** The health of some topics, and the choice of which to examine next. */
export class ClusterSampler {
  readonly healthByTopic = new Map<string, TopicHealth>();
  /** The topics whose messages the operator has asked Weir to read. */
  readonly toRead = new Set<TopicHealth>();
  readonly #context: FindingsContext;
  readonly #patienceMs: number;
  #incomplete: string[] = [];

  constructor(context: FindingsContext, patienceMs: number) {
    this.#context = context;
    this.#patienceMs = patienceMs;
  }

  get #topicsAtOnce(): number {
    return this.#context.connection.adapter.topicsAtOnce ?? TOPICS_AT_ONCE;
  }

  /** Takes a full or a short name. */
  async open(name: string, signal: AbortSignal): Promise<TopicHealth> {
    return this.#healthOf((await this.#context.connection.topic(name, signal)).summary.name);
  }

  /** Adds the dead-letter queues that are named after a topic or marked as its own, since their letters are that topic's failures. */
  async addQueuesOf({ name }: TopicHealth, signal: AbortSignal): Promise<void> {
    const { connection } = this.#context;
    const { adapter } = connection;
    const { namespace, shortName } = (await connection.topic(name, signal)).summary;
    const separateQueues = await offeredByCluster(adapter, 'separateQueues', signal);
    const queueNames = await offeredByCluster(adapter, 'queueNames', signal);
    const leaveOut = (error: unknown): undefined => {
      signal.throwIfAborted();
      log.dropped("Could not look for a topic's dead-letter queues", error, { topic: name });
      // A role that may not list the namespace can still have its topic examined.
      if (hasCode(error, 'NOT_ALLOWED', 'UNSUPPORTED', 'TOPIC_NOT_FOUND')) return;
      this.#incomplete = [`The dead-letter queues of ${name} could not be looked for. ${asSentence(messageOf(error))}`];
    };
    const listed = await (separateQueues?.list(namespace, signal) ?? adapter.listTopics(namespace, signal)).catch(
      leaveOut,
    );
    const isNamed = (other: string): boolean => byName(queueNames?.conventions ?? [], other)?.role === 'dead';
    const named = (listed ?? []).filter(
      (one) => one.shortName.includes(shortName) && (separateQueues || isNamed(one.name)),
    );
    for (const other of new Set([...named.map((one) => one.name), ...(await connection.notes.topicsWith('queue'))])) {
      if (other === name || this.#context.mayExamine?.(other) === false) continue;
      const queue = await topicIfAny(connection, other, signal);
      if (queue && (await servesTopic(this.#context, queue, name, signal).catch(leaveOut))) this.#healthOf(other);
    }
  }

  /** Adds the topics that exist now and drops the others, except `keep`. If the listing has gaps, none is dropped. */
  async list(namespaces: string[] | undefined, keep: TopicHealth | undefined, signal: AbortSignal): Promise<void> {
    const { connection } = this.#context;
    const { topics, incomplete } = await listTopics(connection, namespaces, signal);
    const separateQueues = await offeredByCluster(connection.adapter, 'separateQueues', signal);
    const queues = separateQueues ? (await listTopics(connection, namespaces, signal, separateQueues.list)).topics : [];
    const listed = new Set([...topics, ...queues].map(({ name }) => this.#healthOf(name)));
    this.#incomplete = incomplete;
    if (incomplete.length > 0) return;
    for (const topicHealth of this.healthByTopic.values())
      if (!listed.has(topicHealth) && topicHealth !== keep) this.#drop(topicHealth);
  }

  /** The topics to examine next: the longest unexamined, once their interval has passed. */
  due(activeMs: number, quietMs: number): TopicHealth[] {
    const now = Date.now();
    const waiting = [...this.healthByTopic.values()]
      .filter(({ dueSince, isActive }) => now - dueSince >= (isActive ? activeMs : quietMs))
      .sort((one, other) => one.dueSince - other.dueSince);
    return [...Map.groupBy(waiting, ({ isActive }) => isActive).values()].flatMap((kind) =>
      kind.slice(0, Math.max(TOPICS_PER_ROUND, this.#topicsAtOnce)),
    );
  }

  async examine(
    topics: TopicHealth[],
    findStuck: (topicHealth: TopicHealth) => boolean,
    signal: AbortSignal,
  ): Promise<void> {
    using sampling = sampleScope(signal);
    await mapLimited([...new Set(topics)], this.#topicsAtOnce, async (topicHealth) => {
      await topicHealth.examine(this.#patienceMs, findStuck(topicHealth), sampling.signal, signal);
      if (topicHealth.isGone) this.#drop(topicHealth);
    });
  }

  /** Reads the messages of each topic that is waiting for that and has been examined, one at a time. */
  async readRequested(signal: AbortSignal, onRead?: () => void): Promise<void> {
    for (const topicHealth of this.toRead) {
      if (topicHealth.examinedAt === null) continue;
      await topicHealth.read(true, signal);
      this.toRead.delete(topicHealth);
      onRead?.();
    }
  }

  async report(): Promise<Diagnosis> {
    const all = [...this.healthByTopic.values()];
    const examined = all.filter(({ examinedAt }) => examinedAt !== null);
    // If the mutes cannot be read, every finding is shown as unmuted.
    const mutes = await listMutes(this.#context).catch(log.fallBack('Could not read the mutes', []));
    const findings = withMutes(
      examined.flatMap(({ evaluation }) => evaluation.findings),
      mutes,
    ).sort(bySeverity);
    const unchecked = [
      ...examined.flatMap(({ evaluation }) => evaluation.unchecked),
      ...examined.flatMap((topicHealth) => topicHealth.undecidedRules(this.#patienceMs)),
    ];
    return {
      at: Date.now(),
      findings: findings.slice(0, MAX_REPORTED),
      omitted: Math.max(0, findings.length - MAX_REPORTED),
      unchecked: unchecked.slice(0, MAX_REPORTED),
      coverage: {
        topics: all.length,
        examined: examined.length,
        read: examined.filter(({ readAt }) => readAt !== null).length,
        toRead: this.toRead.size,
        oldestAt: examined.reduce<number | null>(
          (oldest, { examinedAt }) => Math.min(oldest ?? Infinity, examinedAt!),
          null,
        ),
        incomplete: this.#incomplete,
      },
      ...summarise(examined),
    };
  }

  /** Throws for a topic that has been deleted since it was opened. */
  throwIfGone({ isGone, name }: TopicHealth): void {
    if (isGone) throw new WeirError('TOPIC_NOT_FOUND', `The topic ${name} does not exist.`);
  }

  #healthOf(name: string): TopicHealth {
    const topicHealth = this.healthByTopic.get(name) ?? new TopicHealth(this.#context, name);
    this.healthByTopic.set(name, topicHealth);
    return topicHealth;
  }

  #drop(topicHealth: TopicHealth): void {
    this.healthByTopic.delete(topicHealth.name);
    this.toRead.delete(topicHealth);
  }
}
