import { parseEventTime } from '../../../shared/input/event-time.ts';
import { hasCode, messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { MessageDraft } from '../../../shared/model/produce.ts';
import type { Decoding, SchemaVersion } from '../../../shared/model/schema.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { MAX_MESSAGE_BYTES, tooLarge } from '../../brokers/block.ts';
import { publishLimits } from '../../brokers/publish.ts';
import type { Objection, Outgoing } from '../../brokers/publish.ts';
import { compileMessageCodec } from '../../codecs/encoding/message-codec.ts';
import type { MessageCodec } from '../../codecs/encoding/message-codec.ts';
import type { Connection } from '../connections/connection.ts';
import { required } from '../connections/capabilities.ts';
import { toOutgoing } from './outgoing.ts';
import { SchemaMatcher } from './schema-matcher.ts';

const UNCOMMITTED = new Set(['aborted', 'open', 'held']);

/** The target's schema version for a message, and what goes with it. */
export interface Binding {
  version: SchemaVersion | undefined;
  decoding: Decoding;
  codec: MessageCodec;
}

/** For each kind of draft that a composer has met, the version that it chose. */
export type ChosenVersions = [kind: string, version: SchemaVersion | null][];

function eventTime(text: string | null): string | null {
  return text === null ? null : parseEventTime(text);
}

/** Turns drafts into the exact messages for one topic. */
export class Composer {
  readonly #target: Topic;
  readonly #sources: Pick<Connection, 'topic'>;
  readonly #choice: string;
  readonly #matcher: SchemaMatcher;
  readonly #bindings = new Map<string, Binding>();
  #chosen = new Map<string, SchemaVersion | null>();
  #objection: Objection | undefined;

  /** `choice` is `match`, `latest`, `none` or a version. */
  constructor(target: Topic, sources: Pick<Connection, 'topic'>, choice: string) {
    this.#target = target;
    this.#sources = sources;
    this.#choice = choice;
    this.#matcher = new SchemaMatcher(target);
  }

  /** For drafts that another composer has checked. The topic's latest version may be a different one by now. */
  static withVersions(target: Topic, versions: ChosenVersions): Composer {
    const composer = new Composer(target, { topic: () => Promise.resolve(target) }, 'none');
    composer.#chosen = new Map(versions);
    return composer;
  }

  get versions(): ChosenVersions {
    return [...this.#chosen];
  }

  /**
   * Finds a message's schema version and codec. A cached answer is returned without a promise, which keeps long files
   * fast.
   */
  bind(draft: MessageDraft, signal: AbortSignal): Binding | Promise<Binding> {
    const encodes = draft.value === undefined;
    const key = `${encodes} ${draft.schemaVersion} ${draft.topic}`;
    return (
      this.#bindings.get(key) ??
      this.#choose(key, draft, signal).then(async (version) => {
        const decoding: Decoding =
          (version && (await offered(this.#target, 'schemas')?.decoding(version.version, signal))) ?? {};
        const binding = { version, decoding, codec: await compileMessageCodec(decoding, version?.definition) };
        this.#bindings.set(key, binding);
        return binding;
      })
    );
  }

  compose(draft: MessageDraft, { version, codec }: Binding): Outgoing {
    if (draft.unreadable !== undefined) throw new Error(`its value was not exported. ${draft.unreadable}`);
    if (draft.value === undefined && draft.decodedValue === undefined) {
      throw new Error('it has no "value". Write null for a message without one.');
    }
    const content = { ...draft, key: draft.key ?? null, value: draft.value ?? null, eventAt: eventTime(draft.eventAt) };
    const message = toOutgoing(content, version?.version);
    if (draft.key === undefined && draft.decodedKey !== undefined && !codec.keyIsInline) {
      Object.assign(message, codec.encodeKey(draft.decodedKey));
    }
    if (draft.value === undefined) message.value = codec.encodeValue(draft.decodedValue!, draft.decodedKey);
    return message;
  }

  /** Throws for a message that must not be sent. Each remark follows a count, as in `3 messages: ...`. */
  async check(
    draft: MessageDraft,
    message: Outgoing,
    { version, codec }: Binding,
    signal: AbortSignal,
  ): Promise<string[]> {
    const size = message.value?.length ?? 0;
    this.#objection ??= (await publishLimits(required(this.#target, 'publish'), signal)).objection;
    const objection = size > MAX_MESSAGE_BYTES ? tooLarge(size) : this.#objection(message);
    if (objection) throw new Error(objection);
    const remarks = required(this.#target, 'publish').remarks?.(message) ?? [];
    if (message.headers.some(([name]) => name.trim() === '')) remarks.push('sent with a header that has no name');
    if (UNCOMMITTED.has(draft.state ?? '')) remarks.push('not committed when read, and visible once sent');
    if (!version) {
      const hasSchema = (await this.#matcher.versionsOf(this.#target, signal)).length > 0;
      if (hasSchema) remarks.push('sent with no schema version and unchecked, though the topic has a schema');
      else if (draft.schemaVersion !== undefined)
        remarks.push('written under a schema, and sent to a topic that has none');
    } else if (codec.unsupported !== undefined) {
      remarks.push(`not checked against the schema. ${codec.unsupported.replace(/\.$/, '')}`);
    } else if (draft.decodeError !== undefined) {
      remarks.push('did not fit the schema when read, and sent unchanged');
    } else {
      const decoded = this.#decode(message, codec, version);
      const claimed = draft.value && draft.decodedValue;
      if (
        claimed &&
        decoded !== undefined &&
        JSON.stringify(JSON.parse(claimed)) !== JSON.stringify(JSON.parse(decoded))
      ) {
        remarks.push('"decodedValue" is not what "value" holds. The value is sent; remove it to send the decoded one');
      }
    }
    return remarks;
  }

  #decode(message: Outgoing, codec: MessageCodec, { version, type }: SchemaVersion): string | undefined {
    try {
      return codec.check(message.key, message.value);
    } catch (error) {
      throw new WeirError('SCHEMA_MISMATCH', `it does not fit ${type} schema version ${version}. ${messageOf(error)}`);
    }
  }

  async #choose(kind: string, draft: MessageDraft, signal: AbortSignal): Promise<SchemaVersion | undefined> {
    if (!this.#chosen.has(kind)) this.#chosen.set(kind, (await this.#versionFor(draft, signal)) ?? null);
    return this.#chosen.get(kind) ?? undefined;
  }

  async #versionFor(draft: MessageDraft, signal: AbortSignal): Promise<SchemaVersion | undefined> {
    if (this.#choice === 'none') return undefined;
    if (required(this.#target, 'publish').plainVersions) {
      const version = ['match', 'latest'].includes(this.#choice) ? draft.schemaVersion : this.#choice;
      return version === undefined
        ? undefined
        : { version, type: 'stated', createdAt: null, definition: '', properties: {} };
    }
    const versions = await this.#matcher.versionsOf(this.#target, signal);
    if (this.#choice === 'latest') return versions.at(-1);
    let wanted = this.#choice;
    if (wanted === 'match') {
      if (draft.schemaVersion !== undefined && offered(this.#target, 'schemas')?.idsInBytes) {
        return { version: draft.schemaVersion, type: 'registry', createdAt: null, definition: '', properties: {} };
      }
      if (versions.length === 0) return undefined;
      if (draft.schemaVersion === undefined) return draft.value === undefined ? versions.at(-1) : undefined;
      wanted = await this.#match(draft.topic, draft.schemaVersion, signal);
    }
    const version = versions.find((known) => known.version === wanted);
    if (version) return version;
    throw new WeirError('SCHEMA_MISMATCH', `${this.#target.summary.name} has no schema version ${wanted}.`);
  }

  async #match(topic: string | undefined, version: string, signal: AbortSignal): Promise<string> {
    if (topic === undefined) return version;
    const remedy = { kind: 'chooseSchema' } as const;
    try {
      return await this.#matcher.match(await this.#sources.topic(topic, signal), version, signal);
    } catch (error) {
      if (hasCode(error, 'SCHEMA_MISMATCH')) throw new WeirError(error.code, error.message, { remedy });
      if (!hasCode(error, 'TOPIC_NOT_FOUND', 'INVALID_INPUT')) throw error;
      throw new WeirError('SCHEMA_MISMATCH', `its schema is version ${version} of ${topic}, which is not here.`, {
        remedy,
      });
    }
  }
}
