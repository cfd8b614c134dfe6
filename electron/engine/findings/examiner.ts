import { WeirError } from '../../../shared/model/errors.ts';
import type { Diagnosis } from '../../../shared/model/finding.ts';
import { mapLimited } from '../../async/flow.ts';
import { sampleScope } from '../../async/sample.ts';
import { listTopics } from '../topics/catalog.ts';
import { Dossier } from './dossier.ts';
import { listMutes, withMutes } from './mutes.ts';
import type { Bench } from './observe-contents.ts';
import { byGravity, summarise } from './summary.ts';

/** A round asks about this many lively topics, and as many others, however many the cluster has. */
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

  /** Takes a full or a short name. */
  async open(name: string, signal: AbortSignal): Promise<Dossier> {
    return this.#dossierOf((await this.#bench.connection.topic(name, signal)).summary.name);
  }

  /** Takes in the topics that there are now. One that is not listed stays if `keep` says so, or the list has gaps. */
  async list(namespaces: string[] | undefined, keep: Dossier | undefined, signal: AbortSignal): Promise<void> {
    const { topics, incomplete } = await listTopics(this.#bench.connection, namespaces, signal);
    const listed = new Set(topics.map(({ name }) => this.#dossierOf(name)));
    this.#incomplete = incomplete;
    if (incomplete.length > 0) return;
    for (const dossier of this.dossiers.values()) if (!listed.has(dossier) && dossier !== keep) this.#drop(dossier);
  }

  /** Those that have waited longest. A quiet topic is due once it has waited for `quietMs`. */
  due(quietMs: number): Dossier[] {
    const waiting = [...this.dossiers.values()].sort((one, other) => one.dueSince - other.dueSince);
    const { lively = [], quiet = [] } = Object.groupBy(waiting, ({ isLively }) => (isLively ? 'lively' : 'quiet'));
    const rested = quiet.slice(0, TOPICS_PER_ROUND).filter(({ dueSince }) => Date.now() - dueSince >= quietMs);
    return [...lively.slice(0, TOPICS_PER_ROUND), ...rested];
  }

  async examine(dossiers: Dossier[], findStuck: (dossier: Dossier) => boolean, signal: AbortSignal): Promise<void> {
    using sampling = sampleScope(signal);
    await mapLimited([...new Set(dossiers)], TOPICS_AT_ONCE, async (dossier) => {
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
