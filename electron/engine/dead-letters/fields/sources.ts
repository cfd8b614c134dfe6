import { hasCode } from '../../../../shared/model/errors.ts';
import { offered } from '../../../brokers/adapter.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import type { Origin, SourceName, SourceNamer } from '../../../brokers/dead-letters.ts';
import type { Connection } from '../../connections/connection.ts';
import { topicIfAny } from '../queues.ts';
import type { FieldValues } from './field-reader.ts';

/** A field that holds ids by mistake would otherwise cost a request for each letter. */
const MAX_MISSES = 500;
const MAX_REMEMBERED = 50_000;

export interface FoundSource extends Omit<SourceName, 'topic'> {
  topic: Topic;
}

/** Finds the topics that letters name, in whichever way their writer spells them. */
export class SourceFinder {
  readonly #connection: Connection;
  readonly #queue: Topic;
  readonly #found = new Map<string, FoundSource | null>();
  readonly #topics = new Map<string, Promise<Topic | undefined>>();
  #namer: Promise<SourceNamer | undefined> | undefined;
  #misses = 0;

  constructor(connection: Connection, queue: Topic) {
    this.#connection = connection;
    this.#queue = queue;
  }

  /** Undefined until `find` has been asked. */
  known(text: string): FoundSource | null | undefined {
    return this.#found.get(text);
  }

  async find(text: string, signal: AbortSignal): Promise<FoundSource | null> {
    let found = this.#found.get(text);
    if (found !== undefined) return found;
    found = await this.#lookUp(text, signal);
    if (this.#found.size >= MAX_REMEMBERED) this.#found.clear();
    this.#found.set(text, found);
    return found;
  }

  async #lookUp(text: string, signal: AbortSignal): Promise<FoundSource | null> {
    const namer = await (this.#namer ??= this.#openNamer(signal));
    for (const name of namer?.(text) ?? [{ topic: text }]) {
      const isNew = !this.#topics.has(name.topic);
      if (isNew && this.#misses >= MAX_MISSES) continue;
      if (isNew) this.#topics.set(name.topic, topicIfAny(this.#connection, name.topic, signal));
      const topic = await this.#topics.get(name.topic);
      if (topic) return { ...name, topic };
      if (isNew) this.#misses++;
    }
    return null;
  }

  async #openNamer(signal: AbortSignal): Promise<SourceNamer | undefined> {
    try {
      return await offered(this.#queue, 'deadLetters')?.sourceNamer?.(signal);
    } catch (error) {
      // A user who may not list the topics can still open one by its name.
      if (hasCode(error, 'NOT_ALLOWED')) return undefined;
      throw error;
    }
  }
}

/** A part or an offset that the source could not have is left out. */
export function originIn({ topic, part: namedPart }: FoundSource, { partition, offset }: FieldValues): Origin {
  const numbered = partition !== null && /^\d{1,9}$/.test(partition) && !topic.onePart;
  const part = namedPart ?? (numbered ? String(Number(partition)) : null);
  const plainId = offset === null ? undefined : topic.parseId(offset);
  const id = plainId ?? (offset === null || part === null ? undefined : topic.parseId(`${part}@${offset}`));
  return { topic: topic.summary.name, part: namedPart ?? id?.part ?? part, offset: id?.offset ?? null };
}
