import { WeirError } from '../../../shared/model/errors.ts';
import type { Diagnosis } from '../../../shared/model/finding.ts';
import { mapLimited } from '../../async/flow.ts';
import { sampleScope } from '../../async/sample.ts';
import { byName, presumedSource, topicIfAny } from '../letters/queues.ts';
import { listTopics } from '../topics/catalog.ts';
import { Dossier } from './dossier.ts';
import { listMutes, withMutes } from './mutes.ts';
import type { Bench } from './observe-contents.ts';
import { byGravity, summarise } from './summary.ts';

/** A round asks about this many lively topics, and as many others, however many the cluster has. It takes more where they travel together. */
export const TOPICS_PER_ROUND = 40;
const TOPICS_AT_ONCE = 4;
const MAX_REPORTED = 2000;

/** The dossiers of some topics, and the choice of which to examine next. */
export class Examiner {
  readonly dossiers = new Map<string, Dossier>();
  /** Those whose messages are to be read on request. */
  readonly toRead = new Set<Dossier>();
  readonly #bench: Bench;
  readonly #patienceMs: number;
  #incomplete: string[] = [];

  constructor(bench: Bench, patienceMs: number) {
    this.#bench = bench;
    this.#patienceMs = patienceMs;
  }

  get #topicsAtOnce(): number {
    return this.#bench.connection.adapter.topicsAtOnce ?? TOPICS_AT_ONCE;
  }

  /** Takes a full or a short name. */
  async open(name: string, signal: AbortSignal): Promise<Dossier> {
    return this.#dossierOf((await this.#bench.connection.topic(name, signal)).summary.name);
  }

  /** Takes in the queues that are named after a topic, since their letters are its failures. */
  async addQueuesOf({ name }: Dossier, signal: AbortSignal): Promise<void> {
    const { connection } = this.#bench;
    const { adapter } = connection;
    const { namespace, shortName } = (await connection.topic(name, signal)).summary;
    // A role that may not list the namespace can still have its topic examined.
    const listed = await (adapter.listQueues?.(namespace, signal) ?? adapter.listTopics(namespace, signal)).catch(
      () => [],
    );
    const isNamed = (other: string): boolean => byName(adapter.letterConventions ?? [], other)?.role === 'dead';
    for (const other of listed.filter((one) => one.name !== name && one.shortName.includes(shortName))) {
      const queue = (adapter.listQueues || isNamed(other.name)) && (await topicIfAny(connection, other.name, signal));
      if (queue && (await presumedSource(connection, queue, signal).catch(() => null)) === name)
        this.#dossierOf(other.name);
    }
  }

  /** Takes in the topics that there are now. One that is not listed stays if `keep` says so, or the list has gaps. */
  async list(namespaces: string[] | undefined, keep: Dossier | undefined, signal: AbortSignal): Promise<void> {
    const { connection } = this.#bench;
    const { topics, incomplete } = await listTopics(connection, namespaces, signal);
    const listQueues = connection.adapter.listQueues?.bind(connection.adapter);
    const queues = listQueues ? (await listTopics(connection, namespaces, signal, listQueues)).topics : [];
    const listed = new Set([...topics, ...queues].map(({ name }) => this.#dossierOf(name)));
    this.#incomplete = incomplete;
    if (incomplete.length > 0) return;
    for (const dossier of this.dossiers.values()) if (!listed.has(dossier) && dossier !== keep) this.#drop(dossier);
  }

  /** Those that have waited longest, and at least as long as their kind must. */
  due(livelyMs: number, quietMs: number): Dossier[] {
    const now = Date.now();
    const waiting = [...this.dossiers.values()]
      .filter(({ dueSince, isLively }) => now - dueSince >= (isLively ? livelyMs : quietMs))
      .sort((one, other) => one.dueSince - other.dueSince);
    return [...Map.groupBy(waiting, ({ isLively }) => isLively).values()].flatMap((kind) =>
      kind.slice(0, Math.max(TOPICS_PER_ROUND, this.#topicsAtOnce)),
    );
  }

  async examine(dossiers: Dossier[], findStuck: (dossier: Dossier) => boolean, signal: AbortSignal): Promise<void> {
    using sampling = sampleScope(signal);
    await mapLimited([...new Set(dossiers)], this.#topicsAtOnce, async (dossier) => {
      await dossier.examine(this.#patienceMs, findStuck(dossier), sampling.signal, signal);
      if (dossier.isGone) this.#drop(dossier);
    });
  }

  /** Reads the messages of each topic that is waiting for that and has been examined, one at a time. */
  async readRequested(signal: AbortSignal, onRead?: () => void): Promise<void> {
    for (const dossier of this.toRead) {
      if (dossier.examinedAt === null) continue;
      await dossier.read(true, signal);
      this.toRead.delete(dossier);
      onRead?.();
    }
  }

  async report(): Promise<Diagnosis> {
    const all = [...this.dossiers.values()];
    const examined = all.filter(({ examinedAt }) => examinedAt !== null);
    // Without its store Weir still diagnoses, and errs towards showing too much.
    const mutes = await listMutes(this.#bench).catch(() => []);
    const findings = withMutes(
      examined.flatMap(({ judgement }) => judgement.findings),
      mutes,
    ).sort(byGravity);
    const unchecked = [
      ...examined.flatMap(({ judgement }) => judgement.unchecked),
      ...examined.flatMap((dossier) => dossier.tooEarly(this.#patienceMs)),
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
  insistOn({ isGone, name }: Dossier): void {
    if (isGone) throw new WeirError('TOPIC_NOT_FOUND', `The topic ${name} does not exist.`);
  }

  #dossierOf(name: string): Dossier {
    const dossier = this.dossiers.get(name) ?? new Dossier(this.#bench, name);
    this.dossiers.set(name, dossier);
    return dossier;
  }

  #drop(dossier: Dossier): void {
    this.dossiers.delete(dossier.name);
    this.toRead.delete(dossier);
  }
}
