import { spellingsOfKey } from '../../../codecs/typed-key.ts';
import { isTransient, messageOf } from '../../../../shared/model/errors.ts';
import type { Decoding, DecodingOverride } from '../../../../shared/model/schema.ts';
import { offered } from '../../../brokers/adapter.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import { Log } from '../../../log/log.ts';
import type { TopicNotes } from '../../connections/topic-notes.ts';

const log = new Log('scan');

const FETCH_TIMEOUT_MS = 30_000;

interface Known {
  override: Promise<DecodingOverride | null>;
  versions: Map<string, Promise<Decoding>>;
  decodesKeys?: Promise<boolean>;
}

/** What wins over a topic's schemas: the operator's choice, and for the other side the topic's own format. */
export async function overrideOf(topic: Topic, notes: TopicNotes): Promise<DecodingOverride | null> {
  const chosen = await notes.get(topic.summary.name, 'decoding');
  const own = topic.decoding;
  return own ? { key: chosen?.key ?? own.key, value: chosen?.value ?? own.value } : chosen;
}

async function mayDecodeKeys(topic: Topic, override: DecodingOverride | null, signal: AbortSignal): Promise<boolean> {
  if (override?.key) return override.key.format !== 'bytes';
  const schemas = offered(topic, 'schemas');
  if (!schemas?.decodesKeys) return schemas !== undefined;
  return schemas.decodesKeys(signal).catch(log.fallBack('Could not read the schemas, so keys may be decoded', true));
}

/** How one scan decodes each topic: the operator's override as it was at the start, and each schema fetched once. */
export class Decodings {
  readonly #notes: TopicNotes;
  readonly #topics = new Map<Topic, Known>();

  constructor(notes: TopicNotes) {
    this.#notes = notes;
  }

  async for(
    topic: Topic,
    versions: string[],
  ): Promise<{ decodings: Record<string, Decoding>; override: DecodingOverride | null }> {
    const known = this.#known(topic);
    const [override, decodings] = await Promise.all([
      known.override,
      Promise.all(versions.map(async (version) => [version, await this.#fetch(topic, known, version)] as const)),
    ]);
    return { override, decodings: Object.fromEntries(decodings) };
  }

  /** Whether a typed key can only be the bytes of its own text. Only then may a read be narrowed by it. */
  async isStoredAsTyped(key: string, topic: Topic, signal: AbortSignal): Promise<boolean> {
    if (spellingsOfKey(key).length > 1) return false;
    const known = this.#known(topic);
    known.decodesKeys ??= known.override.then((override) => mayDecodeKeys(topic, override, signal));
    return !(await known.decodesKeys);
  }

  #known(topic: Topic): Known {
    const known = this.#topics.get(topic) ?? { override: overrideOf(topic, this.#notes), versions: new Map() };
    this.#topics.set(topic, known);
    return known;
  }

  #fetch(topic: Topic, known: Known, version: string): Promise<Decoding> {
    const schemas = offered(topic, 'schemas');
    if (!schemas) return Promise.resolve({});
    const fetching =
      known.versions.get(version) ??
      schemas.decoding(version, AbortSignal.timeout(FETCH_TIMEOUT_MS)).catch((error: unknown) => {
        if (!isTransient(error))
          return { unsupported: `Schema version ${version} is not available: ${messageOf(error)}` };
        known.versions.delete(version);
        throw error;
      });
    known.versions.set(version, fetching);
    return fetching;
  }
}
