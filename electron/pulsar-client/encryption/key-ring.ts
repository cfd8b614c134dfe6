import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import { oneOf } from '../context.ts';
import type { WrappedKey } from '../wire/encryption-fields.ts';
import { type DataKey, unwrapSecret } from './ciphers.ts';
import type { ConsumerEncryption } from './options.ts';

const MAX_REMEMBERED_KEYS = 1000;

const idOf = (wrapped: readonly WrappedKey[]): string => wrapped.map(({ value }) => value.toString('base64')).join();

/** The data keys that a consumer has unwrapped. A failure is not remembered, since a key's source may recover. */
export class KeyRing {
  readonly onFailure: NonNullable<ConsumerEncryption['onFailure']>;
  readonly #policy: ConsumerEncryption;
  readonly #known = new Map<string, DataKey>();

  constructor(policy: ConsumerEncryption) {
    if (typeof policy.privateKey !== 'function') {
      throw new WeirError('INVALID_INPUT', 'encryption needs a privateKey function');
    }
    this.#policy = policy;
    this.onFailure = oneOf('onFailure', policy.onFailure, ['deliver', 'discard', 'fail']);
  }

  known(wrapped: readonly WrappedKey[]): DataKey | undefined {
    return this.#known.get(idOf(wrapped));
  }

  /** Never rejects: it gives the reason in place of the key. */
  async unwrap(wrapped: readonly WrappedKey[]): Promise<DataKey | WeirError> {
    const reasons: string[] = [];
    for (const { name, value, metadata } of wrapped) {
      try {
        const pem = await this.#policy.privateKey(name, metadata);
        if (!pem) throw new Error('none was given');
        // Copies, so that the key does not keep its first entry in memory.
        const copies = wrapped.map((each) => ({ ...each, value: Buffer.from(each.value) }));
        const key = { secret: unwrapSecret(pem, value), wrapped: copies };
        if (this.#known.size >= MAX_REMEMBERED_KEYS) this.#known.delete(this.#known.keys().next().value!);
        this.#known.set(idOf(wrapped), key);
        return key;
      } catch (error) {
        reasons.push(`${name} (${messageOf(error)})`);
      }
    }
    return new WeirError('SECRET_UNAVAILABLE', `No private key opens it: ${reasons.join(', ')}`);
  }
}
