import type { ClientContext } from '../context.ts';
import { retry } from '../core/retry.ts';
import type { Schema } from '../schema/schema.ts';

type Decode<T> = (bytes: Buffer) => T;

/** A decoder for each schema version of one physical topic. */
export class Decoders<T> {
  readonly #context: ClientContext;
  readonly #topic: string;
  readonly #schema: Schema<T>;
  readonly #plain: Decode<T>;
  readonly #byVersion = new Map<string, Decode<T> | 'loading'>();

  constructor(context: ClientContext, topic: string, schema: Schema<T>) {
    this.#context = context;
    this.#topic = topic;
    this.#schema = schema;
    this.#plain = (bytes) => schema.decode(bytes);
  }

  /** Gives nothing while the writer's schema is being fetched, and calls `onLoaded` afterwards. */
  get(version: Buffer | undefined, signal: AbortSignal, onLoaded: () => void): Decode<T> | undefined {
    if (!version || !this.#schema.decoderFor) return this.#plain;
    const key = version.toString('hex');
    const known = this.#byVersion.get(key);
    if (known) return known === 'loading' ? undefined : known;
    this.#byVersion.set(key, 'loading');
    void this.#load(version, signal).then((decode) => {
      this.#byVersion.set(key, decode);
      onLoaded();
    });
    return undefined;
  }

  async #load(version: Buffer, signal: AbortSignal): Promise<Decode<T>> {
    const { session, backoff } = this.#context;
    try {
      const writer = await retry(() => session.getSchema(this.#topic, version, signal), { signal, backoff });
      if (!writer) throw new Error(`the broker no longer has its schema version ${version.toString('hex')}`);
      return this.#schema.decoderFor!(writer);
    } catch (error) {
      return () => {
        throw error;
      };
    }
  }
}
