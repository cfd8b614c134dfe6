import { describeHoles, describeUnsearched } from '../../../shared/model/coverage.ts';
import type { Coverage } from '../../../shared/model/coverage.ts';
import { REPLAY_HEADER } from '../../../shared/model/dead-letter.ts';
import type { Search } from '../../../shared/model/search.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { headerText } from '../../brokers/dead-letters.ts';
import { describeNewTopic } from '../connections/topic-identity.ts';
import { Decodings } from '../scan/schemas/decodings.ts';
import { Holes } from '../scan/holes.ts';
import { RangeReader } from '../scan/range-reader.ts';
import type { ScanContext } from '../scan/context.ts';
import { partKey } from '../scan/part-range.ts';
import type { PartRange } from '../scan/part-range.ts';
import { planRange, resolveScopes } from '../scan/plan.ts';
import { ProgressTracker } from '../scan/progress.ts';
import { PackedRecord } from '../scan/filter/packed.ts';
import type { Store } from '../store/store.ts';
import type { PlannedTopic } from '../writes/change.ts';
import { BodyFile } from './body-file.ts';
import { Journal } from './journal.ts';
import { Capacity } from './capacity.ts';
import type { Letter, SchemaRef } from './letter.ts';
import type { LetterMap } from './letter-map.ts';
import { LetterReader } from './letter-reader.ts';
import type { LetterRun } from './letter-reader.ts';
import { LetterTable } from './letter-table.ts';
import { readRecords } from './records.ts';
import { markReturns } from './returns.ts';

export type MessageSetSource = { queue: string } | { search: Search };

/** The letters that pass a filter, each with its value of a column. */
export interface FilterAnswer {
  cells: LetterMap<string | null>;
  filterErrors: number;
}

/** Letters as they stood at one moment: an index in memory, and their content in a file. */
export class MessageSet {
  readonly scanContext: ScanContext;
  readonly from: MessageSetSource;
  readonly isQueue: boolean;
  readonly journals = new Map<Topic, Journal>();
  /** The topics that were read, which a plan needs to be the same still. */
  readonly instances: PlannedTopic[] = [];
  readonly bodies = new BodyFile();
  readonly decodings: Decodings;
  readonly reader: LetterReader;
  /** The name of every header on any letter's content. */
  readonly headerNames = new Set<string>();
  /** What could not be read of the sources, and the letters whose originals may be there. */
  readonly untraced = { holes: new Holes(), letters: new Set<Letter>() };
  /** The latest few, by question. A list is paged and regrouped under one filter, and the content never changes. */
  readonly filterAnswers = new Map<string, FilterAnswer>();
  readonly #table = new LetterTable();
  readonly #progress = new ProgressTracker();
  readonly #store: Store;
  readonly #texts = new Map<string, string>();
  readonly #schemas = new Map<Topic, Map<string, SchemaRef>>();
  /** The names of topics whose journal so far is all of an earlier topic. */
  readonly #newTopics = new Set<string>();
  #returnedByMarkAlone: Letter[] = [];
  #users = 1;

  constructor(scanContext: ScanContext, store: Store, from: MessageSetSource) {
    this.scanContext = scanContext;
    this.isQueue = 'queue' in from;
    this.decodings = new Decodings(scanContext.connection.notes);
    this.reader = new LetterReader(scanContext, this.isQueue);
    this.#store = store;
    this.from = from;
  }

  /** Part by part, each in its stored order. */
  get letters(): Letter[] {
    return this.#table.letters;
  }

  /** By its `journalId`. */
  find(topic: Topic, id: string): Letter | undefined {
    return this.#table.find(topic, id);
  }

  get topics(): Topic[] {
    return [...this.journals.keys()];
  }

  coverage(): Coverage {
    return this.#progress.coverage();
  }

  /** What the scan left out, as warnings for a plan, which acts only on the letters that were read. */
  omissions(): string[] {
    const { holes, unsearched } = this.coverage();
    return [...describeHoles(holes).map(({ message }) => message), ...describeUnsearched(unsearched)];
  }

  /** For a plan, whose operator may expect letters to be skipped. */
  newTopicWarnings(): string[] {
    return [...this.#newTopics].map(
      (name) => `${describeNewTopic(name, 'its last replay')} What was replayed or discarded then does not count now.`,
    );
  }

  /** Yields how many letters it has so far. With `within` it reads only those ranges, which are by `partKey`. */
  async *fill(signal: AbortSignal, within?: Record<string, Pick<PartRange, 'from' | 'to'>>): AsyncGenerator<number> {
    const { scanContext } = this;
    const progress = this.#progress;
    const from = this.from;
    const search = 'search' in from ? from.search : { topics: [from.queue], criteria: {}, fullSpeed: false };
    const scanScopes = await resolveScopes(scanContext, search.topics, search.criteria, signal, progress);
    const { connection } = scanContext;
    const journals = await Promise.all(
      scanScopes.map((scanScope) => Journal.open(this.#store, connection, scanScope, signal)),
    );
    for (const [index, { topic, identity }] of scanScopes.entries()) {
      this.journals.set(topic, journals[index]!);
      this.instances.push({ connection, name: topic.summary.name, instance: identity.instance });
    }
    const places = 'search' in from ? from.search : {};
    const { partRanges: planned, notBefore, notAfter } = await planRange(scanContext, scanScopes, places, signal);
    const partRanges = within
      ? planned.flatMap((partRange) => {
          const range = within[partKey(partRange.topic, partRange.part.id)];
          return range ? [{ ...partRange, ...range, fixed: false }] : [];
        })
      : planned;
    const wanted = { criteria: search.criteria, notBefore, notAfter };
    const reader = new RangeReader(
      scanContext,
      { ...wanted, shape: 'packed' },
      { fullSpeed: search.fullSpeed, reportsHoles: true, progress },
    );
    const capacity = new Capacity(scanContext, partRanges, wanted, search);
    for await (const run of this.reader.read(readRecords(reader, partRanges, signal), partRanges, signal)) {
      if (run.records.length > 0) this.#index(run, await this.bodies.append(run.bytes));
      await capacity.check(run, this.letters.length, signal);
      yield this.letters.length;
    }
    if (this.isQueue) this.#returnedByMarkAlone = markReturns(this.letters);
  }

  /** Throws CLUSTER_UNCERTAIN if some of the letters may have been replayed under a record that Weir cannot place. */
  async checkCluster(signal: AbortSignal): Promise<void> {
    for (const [topic, journal] of this.journals) {
      await journal.checkCluster((id) => this.find(topic, id) !== undefined, signal);
    }
  }

  /** Updates each letter's `journalState` from the journals. */
  async readJournal(): Promise<void> {
    for (const [topic, journal] of this.journals) {
      if (await this.#table.readJournal(topic, journal)) this.#newTopics.add(topic.summary.name);
      else this.#newTopics.delete(topic.summary.name);
    }
    // Unless the journal knows the letter, the mark may be of another cluster's queue with this name.
    for (const letter of this.#returnedByMarkAlone) letter.cameBack &&= letter.journalState !== undefined;
  }

  async records(letters: readonly Letter[]): Promise<PackedRecord[]> {
    const bodies = await this.bodies.read(letters);
    return letters.map(({ offset, time }, index) => new PackedRecord(bodies[index]!, offset, time));
  }

  schemaOf(topic: Topic, version: string | null): SchemaRef | null {
    if (version === null) return null;
    if (!this.#schemas.has(topic)) this.#schemas.set(topic, new Map());
    const versions = this.#schemas.get(topic)!;
    if (!versions.has(version)) versions.set(version, { topic, version });
    return versions.get(version)!;
  }

  /** A plan can outlast the view that it was made from. Each `retain` needs a `close` of its own. */
  retain(): void {
    this.#users++;
  }

  async close(): Promise<void> {
    if (--this.#users === 0) await this.bodies.close();
  }

  #index({ partRange: { topic, part }, records, facts: allFacts }: LetterRun, start: number): void {
    let at = start;
    for (const [index, record] of records.entries()) {
      const facts = allFacts[index];
      if (!facts && this.isQueue) {
        at += record.bytes.length;
        continue;
      }
      // A search result that is not a dead letter counts as its own original.
      const isOwn = !this.isQueue && !facts?.origin;
      const origin = isOwn ? { topic: topic.summary.name, part: part.id, offset: record.offset } : facts?.origin;
      const isPointer = !isOwn && facts?.body === 'pointer';
      const { headerNames } = record;
      if (!isPointer) for (const name of headerNames) this.headerNames.add(name);
      this.#table.add({
        storedIn: topic,
        part: part.id,
        offset: record.offset,
        time: record.publishedAt,
        isPointer,
        consumer: this.#interned(facts?.consumer),
        reason: this.#interned(facts?.reason),
        attempts: facts?.attempts ?? null,
        returnOf: isOwn || !headerNames.includes(REPLAY_HEADER) ? null : headerText(record, REPLAY_HEADER),
        source: this.#interned(origin?.topic),
        sourceGuess: facts?.sourceGuess ?? null,
        originOffset: origin?.offset ?? null,
        originPart: this.#interned(origin?.part),
        originTime: isOwn ? record.publishedAt : null,
        original: isOwn ? 'found' : null,
        key: isPointer ? null : record.orderedBy,
        schema: this.schemaOf(topic, record.schemaVersion),
        schemaAssumed: false,
        at,
        size: record.bytes.length,
        journalState: undefined,
        copyPosition: null,
        cameBack: false,
      });
      at += record.bytes.length;
    }
  }

  /** Letters repeat a few sources, consumers and reasons, which are kept once each. */
  #interned(text: string | null | undefined): string | null {
    if (text === null || text === undefined) return null;
    const known = this.#texts.get(text);
    if (known === undefined) this.#texts.set(text, text);
    return known ?? text;
  }
}
