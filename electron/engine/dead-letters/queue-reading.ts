import { z } from 'zod';
import { queueMarkSchema } from '../../../shared/model/dead-letter.ts';
import type { QueueMark } from '../../../shared/model/dead-letter.ts';
import { fieldMapSchema, originFields, rolesOf } from '../../../shared/model/queue-fields.ts';
import type { FieldMap, SourceGuess } from '../../../shared/model/queue-fields.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { RawRecord } from '../../brokers/block.ts';
import type { Convention, LetterFacts, Origin } from '../../brokers/dead-letters.ts';
import type { Connection } from '../connections/connection.ts';
import { pack, PackedRecord } from '../scan/filter/packed.ts';
import { FieldReader } from './fields/field-reader.ts';
import type { FieldValues } from './fields/field-reader.ts';
import { FieldSurvey } from './fields/propose.ts';
import { originIn, SourceFinder } from './fields/sources.ts';
import type { FoundSource } from './fields/sources.ts';
import { presumedSource } from './queues.ts';
import type { PresumedSource } from './queues.ts';
import { conventionsOf, isUnrelated, readLetter } from './records.ts';

export const HOME_MADE = 'Home-made';

export interface QueuedFacts extends LetterFacts {
  sourceGuess?: SourceGuess | undefined;
}

export interface ReadLetters {
  /** Each as a replay would send it. It is the given array unless some differ from what is stored. */
  records: PackedRecord[];
  /** Undefined for a record that is no letter. */
  facts: (QueuedFacts | undefined)[];
}

/** All that decides a letter's source and content, for a job that is resumed after the sample has changed. */
export const savedReadingSchema = z.object({
  topic: z.string(),
  mark: queueMarkSchema.nullable(),
  proposed: fieldMapSchema,
  presumed: z.object({ topic: z.string(), isGuess: z.boolean() }).nullable(),
  contradicted: z.string().nullable(),
});
export type SavedReading = z.infer<typeof savedReadingSchema>;

const NO_FACTS: LetterFacts = { body: 'copy', origin: null, consumer: null, reason: null, attempts: null };

function repacked(record: PackedRecord, changes: Partial<RawRecord>, schemaVersion: string | null): PackedRecord {
  const { offset, publishedAt, eventAt, key, value, headers, state, orderingKey, producer, transactionId } = record;
  const { subject, rank, attemptLog, details, unreadable } = record;
  const content = { key, value, headers, orderingKey, subject, rank, eventAt };
  const stored = { offset, publishedAt, state, producer, transactionId, attemptLog, details, unreadable };
  return new PackedRecord(Buffer.from(pack({ ...stored, ...content, ...changes }, schemaVersion, true)), offset);
}

/**
 * How one topic's letters are read: by the operator's mark, then by the broker's conventions, and then by proposed
 * fields. A proposal gives reasons and guesses sources, but only a mark unwraps envelopes or removes headers.
 */
export class QueueReading {
  readonly topic: Topic;
  readonly mark: QueueMark | null;
  /** Empty where the mark has fields. */
  proposed: FieldMap = {};
  /** The source of letters that name none. */
  presumed: PresumedSource | null = null;
  /** The source that the queue's name suggests, where proposed fields name another. */
  contradicted: string | null = null;
  /** Who wrote the first letter that says anything. */
  convention: string | null = null;
  /** Of the letters read so far. */
  readonly counts = { unwrapped: 0, notUnwrapped: 0, fromOtherThanMarked: 0, guessedSubjects: 0 };
  /** The sources that fields name and that were not found. */
  readonly missingSources = new Set<string>();
  readonly #isQueue: boolean;
  readonly #conventions: readonly Convention[];
  /** The names of those that have read a letter here. */
  readonly #met = new Set<string>();
  readonly #sources: SourceFinder;
  #fields: FieldReader | undefined;

  private constructor(connection: Connection, topic: Topic, mark: QueueMark | null, isQueue: boolean) {
    this.topic = topic;
    this.mark = mark;
    this.#isQueue = isQueue;
    this.#conventions = conventionsOf(topic);
    this.#sources = new SourceFinder(connection, topic);
    if (rolesOf(mark?.fields).length > 0) this.#fields = new FieldReader(mark!.fields!);
  }

  /** Without `isQueue` the topic is being searched, and a message that names no origin is its own original. */
  static async open(
    connection: Connection,
    topic: Topic,
    { mark, isQueue }: { mark: QueueMark | null; isQueue: boolean },
    signal: AbortSignal,
  ): Promise<QueueReading> {
    const reading = new QueueReading(connection, topic, mark, isQueue);
    if (isQueue || reading.#fields) reading.presumed = await presumedSource(connection, topic, mark, signal);
    return reading;
  }

  static restore(connection: Connection, topic: Topic, saved: SavedReading, isQueue: boolean): QueueReading {
    const { mark, proposed, presumed, contradicted } = saved;
    const reading = Object.assign(new QueueReading(connection, topic, mark, isQueue), {
      proposed,
      presumed,
      contradicted,
    });
    if (rolesOf(proposed).length > 0) reading.#fields = new FieldReader(proposed);
    return reading;
  }

  save(): SavedReading {
    const { mark, proposed, presumed, contradicted } = this;
    return { topic: this.topic.summary.name, mark, proposed, presumed, contradicted };
  }

  get wantsProposal(): boolean {
    return this.#isQueue && this.mark?.fields === undefined;
  }

  /** Whether a field of the mark or of the proposal is this header. */
  uses(header: string): boolean {
    return this.#fields?.owns(header) ?? false;
  }

  /** Whether the mark or a convention says that the failure added this header. */
  owns(header: string): boolean {
    return (this.mark?.fields !== undefined && this.uses(header)) || this.#isOfConvention(header);
  }

  survey(sample: PackedRecord[], signal: AbortSignal): FieldSurvey {
    const capability = offered(this.topic, 'deadLetters');
    const letters = sample.map((record) => {
      const facts = this.#readLetter(record)?.facts;
      return { record, known: facts && { hasOrigin: facts.origin !== null, hasReason: facts.reason !== null } };
    });
    return new FieldSurvey(letters, {
      isTaken: (header) => this.#isOfConvention(header) || (capability?.isControlHeader?.(header) ?? false),
      namesTopic: async (text) => {
        const source = await this.#sources.find(text, signal);
        return source !== null && source.topic.summary.name !== this.topic.summary.name;
      },
    });
  }

  /** Proposes fields from a sample, and reads by them from now on. */
  async propose(sample: PackedRecord[], signal: AbortSignal): Promise<void> {
    this.proposed = await this.survey(sample, signal).propose();
    if (rolesOf(this.proposed).length === 0) return;
    const fields = (this.#fields = new FieldReader(this.proposed));
    if (!this.presumed?.isGuess || originFields(this.proposed).length === 0) return;
    for (const record of sample) {
      const known = this.#readLetter(record);
      const { origin, subject } = fields.read(record, known !== undefined);
      const text = known?.facts.origin ? null : (origin ?? subject);
      if (text === null || (await this.#sources.find(text, signal))?.topic.summary.name === this.presumed.topic)
        continue;
      this.contradicted = this.presumed.topic;
      this.presumed = null;
      return;
    }
  }

  async read(stored: PackedRecord[], signal: AbortSignal): Promise<ReadLetters> {
    const letters: ReadLetters = { records: stored, facts: [] };
    for (const [index, record] of stored.entries()) {
      const known = this.#readLetter(record);
      this.convention ??= known?.convention.name ?? null;
      if (!known && this.#isQueue && isUnrelated(this.topic, record)) letters.facts.push(undefined);
      else if (!this.#fields || known?.facts.body === 'pointer') letters.facts.push(this.#withSource(known?.facts));
      else {
        const values = this.#fields.read(record, known !== undefined);
        const text = values.origin ?? values.subject;
        let source = text === null ? null : this.#sources.known(text);
        if (source === undefined) source = await this.#sources.find(text!, signal);
        const [facts, original] = this.#byFields(record, known?.facts, values, source);
        letters.facts.push(facts);
        if (original === record) continue;
        if (letters.records === stored) letters.records = [...stored];
        letters.records[index] = original;
      }
    }
    return letters;
  }

  #withSource(facts: QueuedFacts | undefined): QueuedFacts | undefined {
    const { presumed } = this;
    if (facts?.origin || !presumed) return facts ?? (this.#isQueue ? NO_FACTS : undefined);
    const origin = { topic: presumed.topic, part: null, offset: null };
    return { ...(facts ?? NO_FACTS), origin, sourceGuess: presumed.isGuess ? 'name' : undefined };
  }

  #originOf(values: FieldValues, source: FoundSource | null): Origin | null {
    const text = values.origin ?? values.subject;
    if (source) return originIn(source, values);
    if (text === null) return null;
    this.missingSources.add(text);
    return { topic: text, part: null, offset: null };
  }

  #byFields(
    record: PackedRecord,
    known: LetterFacts | undefined,
    values: FieldValues,
    source: FoundSource | null,
  ): [QueuedFacts | undefined, PackedRecord] {
    const isConfirmed = this.mark?.fields !== undefined;
    const marked = this.mark?.source;
    let named = isConfirmed || !known?.origin ? this.#originOf(values, source) : null;
    if (named ?? values.reason) this.convention ??= HOME_MADE;
    if (named && !isConfirmed && marked !== undefined && named.topic !== marked) {
      this.counts.fromOtherThanMarked++;
      named = null;
    }
    // The convention may know more of the same place.
    const origin = named?.topic === known?.origin?.topic && named?.offset === null ? known!.origin : named;
    const [first, second] = isConfirmed ? [values, known] : [known, values];
    const facts = this.#withSource({
      body: 'copy',
      origin: origin ?? known?.origin ?? null,
      consumer: first?.consumer ?? second?.consumer ?? null,
      reason: first?.reason ?? second?.reason ?? null,
      attempts: first?.attempts ?? second?.attempts ?? null,
      sourceGuess: named && !isConfirmed && marked === undefined ? 'fields' : undefined,
    })!;
    if (!this.#isQueue && !facts.origin) return [facts, record];
    const place = named && source ? this.#placeIn(source, values) : {};
    if (!isConfirmed && 'subject' in place) this.counts.guessedSubjects++;
    const original = isConfirmed ? this.#fields!.unwrap(values) : {};
    this.counts[isConfirmed && values.isEnvelope ? 'unwrapped' : 'notUnwrapped']++;
    if ('problem' in original) {
      // The source may still have what the envelope lacks.
      if (facts.origin?.offset) return [{ ...facts, body: 'pointer' }, record];
      return [facts, repacked(record, { unreadable: original.problem }, null)];
    }
    const changes: Partial<RawRecord> = { ...original, ...place };
    if (Object.keys(changes).length === 0) return [facts, record];
    // The type of the letter's key and the schema of its value say nothing of the original's.
    const { keyType: _, ...details } = record.details;
    const ids = offered(this.topic, 'schemas')?.idsInBytes;
    const own = ids?.versionOf({ key: record.key, value: record.value, headers: record.headers, ...changes });
    const schemaVersion = 'value' in original ? (own ?? null) : record.schemaVersion;
    return [facts, repacked(record, 'key' in original ? { ...changes, details } : changes, schemaVersion)];
  }

  #readLetter(record: PackedRecord): ReturnType<typeof readLetter> {
    const known = readLetter(this.#conventions, record);
    if (known) this.#met.add(known.convention.name);
    return known;
  }

  #isOfConvention(header: string): boolean {
    return this.#conventions.some((each) => each.owns(header) && (!each.hasCommonNames || this.#met.has(each.name)));
  }

  /** The original's subject. Where a subject is also the key, the letter's own key is only the queue's subject. */
  #placeIn(source: FoundSource, values: FieldValues): Partial<Pick<RawRecord, 'key' | 'subject'>> {
    const subject = values.subject ?? source.subject;
    if (subject === undefined) return {};
    if (!offered(this.topic, 'subjects')?.areKeys) return { subject };
    return { subject, key: offered(source.topic, 'subjects')?.areKeys ? Buffer.from(subject) : null };
  }
}
