import { z } from 'zod';
import { parseEventTime } from '../../../shared/input/event-time.ts';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { MessageDraft } from '../../../shared/model/produce.ts';
import { decodingOverrideSchema } from '../../../shared/model/schema.ts';
import type { Decoding, DecodingOverride, SchemaVersion } from '../../../shared/model/schema.ts';
import { offered } from '../../brokers/adapter.ts';
import type { SchemaIds, Topic } from '../../brokers/adapter.ts';
import { MAX_MESSAGE_BYTES, tooLarge } from '../../brokers/block.ts';
import { publishLimits } from '../../brokers/publish.ts';
import type { Objection, Outgoing } from '../../brokers/publish.ts';
import { canonicalJsonOfText } from '../../codecs/decoding/canonical-json.ts';
import { withOverride } from '../../codecs/decoding/override.ts';
import { compileMessageCodec, withMessageTypes } from '../../codecs/encoding/message-codec.ts';
import type { MessageCodec } from '../../codecs/encoding/message-codec.ts';
import type { Connection } from '../connections/connection.ts';
import { required } from '../connections/capabilities.ts';
import type { RecentKeys } from '../scan/schemas/recent-keys.ts';
import type { FileMessage } from './formats/reader.ts';
import { isPlainText, toOutgoing } from './outgoing.ts';
import { savedFormsSchema, StoredForms } from './stored-forms.ts';
import type { StoredKey } from './stored-forms.ts';
import { VersionChooser } from './version-chooser.ts';

const UNCOMMITTED = new Set(['aborted', 'open', 'held']);
/** The newest messages that show how a topic is written, and how far to look for keys where that is not in one way. */
const SAMPLED_MESSAGES = 1000;
const SEARCHED_MESSAGES = 200_000;

/** The target's schema version for a message, and what goes with it. */
export interface Binding {
  version: SchemaVersion | undefined;
  /** That of the version, under the topic's saved decoding. */
  decoding: Decoding;
  codec: MessageCodec;
  /** That of the version alone. It is `codec` where no decoding is saved. */
  declared: MessageCodec;
}

/** For each kind of draft that a composer has met, the version that it chose. */
export type ChosenVersions = [kind: string, version: SchemaVersion | null][];

/** What a composer went by besides the versions. */
export const savedEncodingSchema = z.object({
  choice: z.string(),
  override: decodingOverrideSchema.nullable(),
  forms: savedFormsSchema,
});
type SavedEncoding = z.infer<typeof savedEncodingSchema>;

export interface ComposerSettings {
  sources: Pick<Connection, 'topic'>;
  /** `match`, `latest`, `none` or a version. */
  choice: string;
  override: DecodingOverride | null;
  /** Gives undefined where the topic may not be read. */
  readRecent?: (limit: number) => Promise<RecentKeys | undefined>;
}

function eventTime(text: string | null): string | null {
  return text === null ? null : parseEventTime(text);
}

/** Turns drafts into the exact messages for one topic. */
export class Composer {
  readonly #target: Topic;
  readonly #settings: ComposerSettings;
  readonly #override: DecodingOverride | null;
  readonly #chooser: VersionChooser;
  readonly #ids: SchemaIds | undefined;
  readonly #bindings = new Map<string, Binding>();
  #chosen = new Map<string, SchemaVersion | null>();
  #objection: Objection | undefined;
  #forms = new StoredForms();
  #sample: Promise<RecentKeys | undefined> | undefined;
  #keySearch: Promise<void> | undefined;
  /** Why a key that `#forms` lacks may yet be stored in other bytes than those which it is encoded as. */
  #keyDoubt: string | undefined;

  constructor(target: Topic, settings: ComposerSettings) {
    this.#target = target;
    this.#settings = settings;
    // Showing a side as bytes says nothing of how to encode it.
    const chosen = Object.entries(settings.override ?? {}).filter(([, spec]) => spec && spec.format !== 'bytes');
    this.#override = chosen.length > 0 ? Object.fromEntries(chosen) : null;
    this.#chooser = new VersionChooser(target, settings.sources, settings.choice);
    this.#ids = offered(target, 'schemas')?.idsInBytes;
  }

  /** For drafts that another composer has checked. The topic's versions, decoding and keys may have changed since. */
  static restored(target: Topic, versions: ChosenVersions, encoding: SavedEncoding | undefined): Composer {
    const { choice = 'none', override = null, forms } = encoding ?? {};
    const composer = new Composer(target, { sources: { topic: () => Promise.resolve(target) }, choice, override });
    composer.#chosen = new Map(versions);
    composer.#forms = new StoredForms(forms);
    return composer;
  }

  get saved(): { versions: ChosenVersions; encoding: SavedEncoding } {
    const encoding = { choice: this.#settings.choice, override: this.#override, forms: this.#forms.saved };
    return { versions: [...this.#chosen], encoding };
  }

  /**
   * Finds a message's schema version and codec. A cached answer is returned without a promise, which keeps long files
   * fast.
   */
  bind({ draft, key }: Pick<FileMessage, 'draft' | 'key'>, signal: AbortSignal): Binding | Promise<Binding> {
    const encodesKey = key !== undefined || (draft.key === undefined && draft.decodedKey !== undefined);
    const ofValue = `${draft.value === undefined} ${draft.schemaVersion} ${draft.topic}`;
    const kind = encodesKey ? `${ofValue} key` : ofValue;
    const name = draft.valueType === undefined ? kind : `${kind} ${draft.valueType}`;
    // A job that release 0.1.0 began has its versions under the value's kind alone.
    if (!this.#settings.readRecent && !this.#chosen.has(kind))
      this.#chosen.set(kind, this.#chosen.get(ofValue) ?? null);
    return (
      this.#bindings.get(name) ??
      this.#bind(kind, draft, encodesKey, signal).then((binding) => {
        this.#bindings.set(name, binding);
        return binding;
      })
    );
  }

  compose(draft: MessageDraft, binding: Binding): Outgoing {
    const { version, codec } = binding;
    if (draft.unreadable !== undefined) throw new Error(`its value was not exported. ${draft.unreadable}`);
    if (draft.value === undefined && draft.decodedValue === undefined) {
      throw new Error('it has no "value". Write null for a message without one.');
    }
    const content = { ...draft, key: draft.key ?? null, value: draft.value ?? null, eventAt: eventTime(draft.eventAt) };
    const message = toOutgoing(content, version?.version);
    const stored = this.#storedKey(draft, binding);
    if (stored) Object.assign(message, { key: Buffer.from(stored.base64, 'base64'), binaryKey: stored.isBinary });
    else if (draft.key === undefined && draft.decodedKey !== undefined && !codec.keyIsInline) {
      const { key, binaryKey } = codec.encodeKey(draft.decodedKey);
      // With no key to go by, one that a saved decoding encodes is text if it reads as text.
      const isBinary = this.#override?.key ? key !== null && !isPlainText(key) : binaryKey;
      Object.assign(message, { key, binaryKey: this.#forms.usual.isBinary ?? isBinary });
    }
    if (draft.value === undefined) message.value = codec.encodeValue(draft.decodedValue!, draft.decodedKey);
    else if (draft.value === null && codec.keyIsInline && draft.decodedKey !== undefined) {
      message.value = codec.encodeValue('null', draft.decodedKey);
    }
    if (version && this.#ids) this.#nameSchemas(message, draft, stored?.schemaId);
    return message;
  }

  /** Throws for a message that must not be sent. Each remark follows a count, as in `3 messages: ...`. */
  async check(draft: MessageDraft, message: Outgoing, binding: Binding, signal: AbortSignal): Promise<string[]> {
    const size = message.value?.length ?? 0;
    this.#objection ??= (await publishLimits(required(this.#target, 'publish'), signal)).objection;
    const objection = size > MAX_MESSAGE_BYTES ? tooLarge(size) : this.#objection(message);
    if (objection) throw new Error(objection);
    const remarks = required(this.#target, 'publish').remarks?.(message) ?? [];
    if (message.headers.some(([name]) => name.trim() === '')) remarks.push('sent with a header that has no name');
    if (UNCOMMITTED.has(draft.state ?? '')) remarks.push('not committed when read, and visible once sent');
    return [
      ...remarks,
      ...(await this.#checkSchema(draft, message, binding, signal)),
      ...this.#checkDecoded(draft, message, binding),
    ];
  }

  async #checkSchema(
    draft: MessageDraft,
    message: Outgoing,
    { version, declared }: Binding,
    signal: AbortSignal,
  ): Promise<string[]> {
    if (!version) {
      if (this.#ids && this.#override?.value) return [];
      if ((await this.#chooser.versions(signal)).length > 0)
        return ['sent with no schema version and unchecked, though the topic has a schema'];
      return draft.schemaVersion === undefined ? [] : ['written under a schema, and sent to a topic that has none'];
    }
    const unchecked = declared.unchecked && [
      `not checked against the schema. ${declared.unchecked.replace(/\.$/, '')}`,
    ];
    if (declared.unsupported !== undefined) return unchecked || [];
    if (draft.decodeError !== undefined) return ['did not fit the schema when read, and sent unchanged'];
    try {
      declared.check(message.key, message.value);
      return unchecked || [];
    } catch (error) {
      const cause = `it does not fit ${version.type} schema version ${version.version}. ${messageOf(error)}`;
      throw new WeirError('SCHEMA_MISMATCH', cause);
    }
  }

  /** Holds the bytes against the saved decoding, and against what the draft says that they decode to. */
  #checkDecoded(draft: MessageDraft, message: Outgoing, binding: Binding): string[] {
    const remarks: string[] = [];
    for (const [side, field] of [
      ['key', 'decodedKey'],
      ['value', 'decodedValue'],
    ] as const) {
      const claimed = draft[field];
      if (!draft[side] || (claimed === undefined && !this.#override?.[side])) continue;
      const decoded = binding.codec.show(side, message);
      if (decoded === undefined) {
        if (this.#override?.[side] && message[side]?.length)
          remarks.push(`its ${side} does not fit the topic's saved decoding`);
      } else if (
        claimed !== undefined &&
        claimed !== decoded &&
        canonicalJsonOfText(claimed) !== canonicalJsonOfText(decoded)
      ) {
        remarks.push(`"${field}" is not what "${side}" holds. The ${side} is sent; remove it to send the decoded one`);
      }
    }
    if (draft.key !== undefined || draft.decodedKey === undefined || !binding.decoding.key) return remarks;
    if (this.#forms.isDoubled(draft.decodedKey)) {
      remarks.push('its key is stored in several ways, which are different keys to the broker. This is the newest');
    } else if (this.#keyDoubt && !this.#storedKey(draft, binding)) remarks.push(this.#keyDoubt);
    return remarks;
  }

  /** A draft or a choice that names the key's schema keeps to it. */
  #storedKey({ key, decodedKey, schemaVersion }: MessageDraft, { decoding }: Binding): StoredKey | undefined {
    if (key !== undefined || decodedKey === undefined || !decoding.key || decoding.inlineKey) return undefined;
    const { choice } = this.#settings;
    const named = this.#override?.key ? undefined : this.#ids?.split(choice === 'match' ? schemaVersion : choice).key;
    return this.#forms.find(decodedKey, named || undefined);
  }

  /** Where ids go in headers, adds those for the sides that were encoded here. One that is left over would win over a frame. */
  #nameSchemas(message: Outgoing, draft: MessageDraft, storedKeyId: string | undefined): void {
    if (draft.key !== undefined && draft.value !== undefined) return;
    const ids = this.#ids!;
    const { key, value } = ids.split(message.schemaVersion);
    const version = ids.join({
      key: draft.key === undefined && message.key ? (storedKeyId ?? key) : '',
      value: draft.value === undefined && message.value ? value : '',
    });
    const headers = version === undefined ? [] : ids.headersFor(version);
    const outdated = (['key', 'value'] as const)
      .filter((side) => ids.split(version)[side] !== '')
      .flatMap((side) => ids.headerNames(side))
      .filter((name) => !headers.some(([own]) => own === name));
    message.headers = message.headers.filter(([name]) => !outdated.includes(name));
    for (const header of headers) {
      const at = message.headers.findLastIndex(([name]) => name === header[0]);
      message.headers[at < 0 ? message.headers.length : at] = header;
    }
  }

  async #bind(kind: string, draft: MessageDraft, encodesKey: boolean, signal: AbortSignal): Promise<Binding> {
    const override = this.#override;
    if (!this.#chosen.has(kind)) {
      const encodes = { key: encodesKey, value: draft.value === undefined };
      const usual = (): Promise<StoredForms['usual']> => this.#readSample().then(() => this.#forms.usual);
      this.#chosen.set(kind, (await this.#chooser.choose({ ...draft, encodes, override, usual }, signal)) ?? null);
    }
    const version = this.#chosen.get(kind) ?? undefined;
    const ofVersion = (version && (await offered(this.#target, 'schemas')?.decoding(version.version, signal))) ?? {};
    const looksForKeys = encodesKey && !ofVersion.inlineKey && (override?.key ?? ofVersion.key) !== undefined;
    if (looksForKeys) await this.#readSample();
    const own = withMessageTypes(ofVersion, { key: this.#forms.usual.keyType, value: draft.valueType });
    const decoding = withOverride(own, override);
    const declared = await compileMessageCodec(own, version?.definition);
    const codec = override ? await compileMessageCodec(decoding) : declared;
    if (looksForKeys) await (this.#keySearch ??= this.#searchKeys(codec, signal));
    return { version, decoding, codec, declared };
  }

  #readSample(): Promise<RecentKeys | undefined> {
    return (this.#sample ??= this.#read(SAMPLED_MESSAGES));
  }

  async #read(limit: number): Promise<RecentKeys | undefined> {
    const recent = await this.#settings.readRecent?.(limit);
    if (recent) this.#forms = StoredForms.of(recent, this.#ids);
    return recent;
  }

  /** Reads further back, unless the sample has every key or shows that encoding gives the stored bytes. */
  async #searchKeys(codec: MessageCodec, signal: AbortSignal): Promise<void> {
    if (!this.#settings.readRecent) return;
    const sample = await this.#readSample();
    if (sample?.isWhole) return;
    if (!sample?.records.length) {
      this.#keyDoubt = 'its key is encoded without a look at how the topic stores keys, since it cannot be read';
      return;
    }
    const ids = this.#override?.key ? undefined : this.#ids;
    const keySchemas = ids
      ? (await this.#chooser.versions(signal)).filter(({ version }) => ids.split(version).key)
      : [];
    const isAsEncoded = ({ key, decodedKey }: RecentKeys['records'][number]): boolean => {
      try {
        return key === null || decodedKey === undefined || codec.encodeKey(decodedKey).key?.toString('latin1') === key;
      } catch {
        // It was written with another schema.
        return false;
      }
    };
    if (keySchemas.length <= 1 && sample.records.every(isAsEncoded)) return;
    if ((await this.#read(SEARCHED_MESSAGES))?.isWhole) return;
    const searched = SEARCHED_MESSAGES.toLocaleString('en');
    this.#keyDoubt = `its key is not among the newest ${searched} messages, and an older one may have it in other bytes, which the broker takes for another key. To be sure, give "key" as bytes`;
  }
}
