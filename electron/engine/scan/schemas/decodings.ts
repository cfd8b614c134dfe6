import { isTransient, messageOf } from '../../../../shared/model/errors.ts';
import type { Decoding, DecodingOverride } from '../../../../shared/model/schema.ts';
import { offered } from '../../../brokers/adapter.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import type { TopicNotes } from '../../connections/topic-notes.ts';

const FETCH_TIMEOUT_MS = 30_000;

interface Known {
  override: Promise<DecodingOverride | null>;
  versions: Map<string, Promise<Decoding>>;
}

/** What wins over a topic's schemas: the operator's choice, and for the other side the topic's own format. */
export async function overrideOf(topic: Topic, notes: TopicNotes): Promise<DecodingOverride | null> {
  const chosen = await notes.get(topic.summary.name, 'decoding');
  const own = topic.decoding;
  return own ? { key: chosen?.key ?? own.key, value: chosen?.value ?? own.value } : chosen;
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
    const known = this.#topics.get(topic) ?? {
      override: overrideOf(topic, this.#notes),
      versions: new Map<string, Promise<Decoding>>(),
    };
    this.#topics.set(topic, known);
    const [override, decodings] = await Promise.all([
      known.override,
      Promise.all(versions.map(async (version) => [version, await this.#fetch(topic, known, version)] as const)),
    ]);
    return { override, decodings: Object.fromEntries(decodings) };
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
