import { REPLAY_HEADER } from '../../../../shared/model/dead-letter.ts';
import { hasCode } from '../../../../shared/model/errors.ts';
import type { Cursor } from '../../../../shared/model/message.ts';
import { compareOffsets, formatPosition, laterOffset, START } from '../../../../shared/model/offset.ts';
import type { ScanProgress } from '../../../../shared/model/search.ts';
import type { Layout, Part } from '../../../../shared/model/topic.ts';
import { mapLimited, sleep } from '../../../async/flow.ts';
import { offered } from '../../../brokers/adapter.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import { headerText } from '../../../brokers/dead-letters.ts';
import type { Publish } from '../../../brokers/publish.ts';
import type { TopicIdentity } from '../../../brokers/topic-identity.ts';
import { Log } from '../../../log/log.ts';
import type { Connection } from '../../connections/connection.ts';
import type { ClusterMatch } from '../../connections/identity/cluster-match.ts';
import { provesSameCluster } from '../../connections/identity/evidence.ts';
import type { TargetName, Watermark } from '../journal-state.ts';
import { readRecords } from '../records.ts';
import { RangeReader } from '../../scan/range-reader.ts';
import type { ScanContext } from '../../scan/context.ts';
import { SEALED_END } from '../../scan/part-range.ts';
import { OUTAGE_MS, RetryBudget } from '../../scan/retry-budget.ts';
import type { PackedRecord } from '../../scan/filter/packed.ts';

const log = new Log('dead-letters');

const PARTS_AT_ONCE = 16;
/** A send whose sender has just died or lost its connection may still be on its way into the log. */
const SETTLE_MS = 1000;

type Uncertainty = 'unknown' | 'hidden' | 'refused';

export interface CopySearch {
  /** By mark, the position of each copy that is there. */
  found: Map<string, string>;
  /**
   * For a copy that was not found: `unknown` if one with this key could have been stored and removed, and `hidden` if
   * it could be in a range that cannot be read yet. `refused` if the user may not look.
   */
  verdict(key: string | undefined): 'absent' | Uncertainty;
}

type SoughtCopies = ReadonlyMap<string, string | undefined>;

const REFUSED: CopySearch = { found: new Map(), verdict: () => 'refused' };

/** A user may be allowed to write to a topic and not to read it. */
async function unlessRefused<T>(reading: Promise<T>, fallback: T): Promise<T> {
  try {
    return await reading;
  } catch (error) {
    if (hasCode(error, 'NOT_ALLOWED')) return fallback;
    throw error;
  }
}

/** A broker forgets a `sendId` after a while, so a copy that it does not find may still be there. */
async function findUnmarked(
  publish: Publish,
  marks: SoughtCopies,
  since: Watermark,
  signal: AbortSignal,
): Promise<CopySearch> {
  const sendIds = [...marks.values()].filter((sendId) => sendId !== undefined);
  const positions = await publish.findSent?.(sendIds, since.ends, signal);
  const found = new Map<string, string>();
  for (const [mark, sendId] of marks) {
    const position = positions?.get(sendId ?? '');
    if (position !== undefined) found.set(mark, position);
  }
  return { found, verdict: () => 'unknown' };
}

/** A topic that letters are sent to, and the search in it for copies whose receipt never came. */
export class ReplayTarget {
  readonly scanContext: ScanContext;
  readonly topic: Topic;
  readonly name: TargetName;
  readonly identity: TopicIdentity;
  /** It is not known to be on the cluster that the letters were read from. */
  readonly isOtherCluster: boolean;
  readonly #cluster: ClusterMatch;
  #oldestAt = Infinity;

  private constructor(
    scanContext: ScanContext,
    topic: Topic,
    identity: TopicIdentity,
    cluster: ClusterMatch,
    isOtherCluster: boolean,
  ) {
    this.#cluster = cluster;
    this.scanContext = scanContext;
    this.topic = topic;
    this.identity = identity;
    const { connection } = scanContext;
    this.name = {
      cluster: connection.identity.address,
      connection: connection.profile.name,
      topic: topic.summary.name,
      instance: identity.instance,
      isOtherCluster,
    };
    this.isOtherCluster = isOtherCluster;
  }

  /** `source` is the connection that the letters were read through. */
  static async open(
    scanContext: ScanContext,
    topic: Topic,
    source: Connection,
    signal: AbortSignal,
  ): Promise<ReplayTarget> {
    const { connection } = scanContext;
    const { name } = topic.summary;
    const identity = await connection.topics.identityOf(name, signal);
    const isOwn = connection === source;
    const here = await (isOwn ? connection.identity.evidence(name, signal) : connection.identity.observe(name, signal));
    const isOtherCluster = !isOwn && !provesSameCluster(here, await source.identity.observe(name, signal));
    const cluster = await connection.identity.match(here, signal);
    return new ReplayTarget(scanContext, topic, identity, cluster, isOtherCluster);
  }

  /** Whether the journal means a topic of this name on this cluster. A cluster that is only likely this one counts. */
  isNamedBy(name: TargetName): boolean {
    if (name.topic !== this.name.topic) return false;
    if (!name.isOtherCluster && !this.isOtherCluster) return true;
    return this.#cluster.isNamedBy(name) || this.#cluster.probable.includes(name.clusterId ?? '');
  }

  /**
   * Whether a send went to an earlier topic of this name. An identity can change while the topic stays, as on NATS
   * servers that change creation times, so a message from before the send overrules it once `readAge` has found one.
   */
  isNewSince({ target, at }: { target: TargetName; at: number }): boolean {
    return this.identity.replaces(target.instance) && this.#oldestAt > at;
  }

  async readAge(signal: AbortSignal): Promise<void> {
    const { parts } = await this.topic.layout(signal);
    const stamped = parts.filter((part) => this.topic.log(part).timeOrder === 'rising');
    const oldest = await unlessRefused(
      mapLimited(stamped, PARTS_AT_ONCE, (part) => this.#oldestOf(part, signal)),
      [],
    );
    this.#oldestAt = Math.min(...oldest.map((record) => record?.publishedAt ?? Infinity));
  }

  /** Call it before the first send, so that the journal names the cluster in which to look after a crash. */
  async register(signal: AbortSignal): Promise<void> {
    const { identity } = this.scanContext.connection;
    this.name.clusterId = (await identity.register(await identity.evidence(this.name.topic, signal), signal)).id;
  }

  /** Whether the broker refuses to say where the topic ends, which a search for copies starts from. */
  async isUnreadable(signal: AbortSignal): Promise<boolean> {
    const part = (await this.topic.layout(signal)).parts.at(-1);
    return part !== undefined && (await unlessRefused(this.topic.log(part).end(signal), null)) === null;
  }

  watermark(signal: AbortSignal): Promise<Watermark> {
    return unlessRefused(this.#watermark(signal), { at: Date.now(), ends: {}, floors: {}, isUnread: true });
  }

  async #watermark(signal: AbortSignal): Promise<Watermark> {
    const at = Date.now();
    const { parts } = await this.topic.layout(signal);
    const instances = Object.fromEntries(parts.map(({ id, instance }) => [id, instance]));
    const watermark: Watermark = { at, ends: {}, floors: {}, instances };
    await mapLimited(parts, PARTS_AT_ONCE, async (part) => {
      if (part.state === 'sealed') {
        watermark.ends[part.id] = SEALED_END;
        return;
      }
      const [end, floor] = await Promise.all([this.topic.log(part).end(signal), this.#floorOf(part, signal)]);
      watermark.ends[part.id] = end;
      watermark.floors[part.id] = floor;
    });
    return watermark;
  }

  /** Looks for copies among all that has arrived since the watermark. `marks` has the `sendId` of each, by its mark. */
  findCopies(marks: SoughtCopies, since: Watermark, signal: AbortSignal): Promise<CopySearch> {
    const publish = offered(this.topic, 'publish');
    // A search from the start could take the copy of an earlier replay for this one.
    if (since.isUnread) return Promise.resolve(REFUSED);
    const search = new RetryBudget(() => OUTAGE_MS).persist(
      () => (publish?.unmarked ? findUnmarked(publish, marks, since, signal) : this.#findCopies(marks, since, signal)),
      signal,
    );
    return unlessRefused(search, REFUSED);
  }

  async #findCopies(marks: SoughtCopies, since: Watermark, signal: AbortSignal): Promise<CopySearch> {
    const { topic } = this;
    const found = new Map<string, string>();
    const cuts = { ...since.ends };
    const held = new Set<string>();
    const reader = new RangeReader(this.scanContext, {
      criteria: { header: { name: REPLAY_HEADER } },
      shape: 'envelope',
    });
    for (let pass = 0; ; pass++) {
      const before = found.size;
      const layout = await topic.layout(signal);
      const parts = layout.parts.filter(({ id }) => since.ends[id] !== SEALED_END);
      if (parts.some(({ id, instance }) => (since.instances?.[id] ?? instance) !== instance)) {
        return { found, verdict: () => 'unknown' };
      }
      const partRanges = await mapLimited(parts, PARTS_AT_ONCE, async (part) => {
        const { end, withheld } = await topic.log(part).extent(signal);
        if (withheld) held.add(part.id);
        else held.delete(part.id);
        return { topic, part, from: cuts[part.id] ?? START, to: end, fixed: part.id in cuts };
      });
      for await (const { partRange, records } of readRecords(reader, partRanges, signal)) {
        for (const record of records) {
          const mark = headerText(record, REPLAY_HEADER) ?? '';
          if (marks.has(mark)) found.set(mark, formatPosition(partRange.part.id, record.offset));
        }
      }
      for (const { part, to } of partRanges) cuts[part.id] = laterOffset(to, cuts[part.id] ?? START);
      if (found.size === marks.size) return { found, verdict: () => 'absent' };
      if (pass > 0 && found.size === before) {
        const uncertainties = this.#uncertaintiesOf(reader.progress.snapshot(), held, since, cuts);
        return { found, verdict: await this.#evaluate(layout, parts, uncertainties, since, cuts, signal) };
      }
      await sleep(SETTLE_MS, signal);
    }
  }

  /** By part, why the search may have missed a copy. A hole is never taken as proof that a copy is absent. */
  #uncertaintiesOf(
    { coverage, parts }: ScanProgress,
    held: Set<string>,
    since: Watermark,
    ends: Cursor,
  ): Map<string | null, Uncertainty> {
    const uncertainties = new Map<string | null, Uncertainty>();
    for (const { part, scanned } of parts) {
      const written = offered(this.topic, 'deadLetters')?.writtenBetween?.(since.ends[part] ?? START, ends[part]!);
      if (scanned < (written ?? 0)) uncertainties.set(part, 'unknown');
    }
    for (const { part, reason } of coverage.holes) {
      const uncertainty = reason === 'removed' ? 'unknown' : reason === 'not-allowed' ? 'refused' : 'hidden';
      if (uncertainties.get(part) !== 'hidden') uncertainties.set(part, uncertainty);
    }
    for (const part of held) uncertainties.set(part, 'hidden');
    return uncertainties;
  }

  async #evaluate(
    layout: Layout,
    parts: Part[],
    uncertainties: Map<string | null, Uncertainty>,
    since: Watermark,
    ends: Cursor,
    signal: AbortSignal,
  ): Promise<CopySearch['verdict']> {
    const capability = offered(this.topic, 'deadLetters');
    const keptMs =
      (
        await capability
          ?.retention(signal)
          .catch(log.drop("Could not read the target's retention, so none is counted on"))
      )?.keptMs ?? 0;
    const isRetained = keptMs > Date.now() - since.at;
    const verdicts = await mapLimited(parts, PARTS_AT_ONCE, async (part) => {
      if (await capability?.isHeldBack?.(part.id, signal)) return [part.id, 'hidden'] as const;
      const uncertainty = uncertainties.get(part.id);
      if (uncertainty) return [part.id, uncertainty] as const;
      if (isRetained) return [part.id, 'absent'] as const;
      const isThinned = await capability?.isThinned?.(part.id, since.ends[part.id] ?? START, ends[part.id]!, signal);
      return [part.id, !isThinned && (await this.#isIntact(part, since, signal)) ? 'absent' : 'unknown'] as const;
    });
    const present = new Set(layout.parts.map(({ id }) => id));
    const written = [
      ...Object.keys(since.floors),
      ...parts.flatMap(({ id, parents }) => (id in since.ends ? [] : parents)),
    ];
    const lostPart = written.some((id) => !present.has(id));
    return (key) => {
      const lineage = key === undefined ? undefined : offered(this.topic, 'keyRouting')?.locate(layout, key).parts;
      const relevant = verdicts.filter(([id]) => lineage?.includes(id) ?? true).map(([, verdict]) => verdict);
      if (relevant.includes('hidden')) return 'hidden';
      if (relevant.includes('refused')) return 'refused';
      return lostPart || relevant.includes('unknown') ? 'unknown' : 'absent';
    };
  }

  /**
   * Whether retention has left a part everything since the watermark. It takes the oldest messages first, so it has if
   * there is any message from before that.
   */
  async #isIntact(part: Part, since: Watermark, signal: AbortSignal): Promise<boolean> {
    const floor = since.floors[part.id] ?? null;
    if (floor !== null && floor === (await this.#floorOf(part, signal))) return true;
    const oldest = await this.#oldestOf(part, signal);
    return oldest !== undefined && compareOffsets(oldest.offset, since.ends[part.id] ?? START) < 0;
  }

  async #oldestOf(part: Part, signal: AbortSignal): Promise<PackedRecord | undefined> {
    const reader = new RangeReader(this.scanContext, { criteria: {}, shape: 'envelope' }, { expected: 1 });
    const partRange = { topic: this.topic, part, from: START, to: SEALED_END };
    for await (const { records } of readRecords(reader, [partRange], signal)) if (records[0]) return records[0];
    return undefined;
  }

  async #floorOf({ id }: Part, signal: AbortSignal): Promise<string | null> {
    return (await offered(this.topic, 'deadLetters')?.floor?.(id, signal)) ?? null;
  }
}
