import { randomBytes } from 'node:crypto';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import { oneOf } from '../context.ts';
import { asWeirError } from '../core/broker-errors.ts';
import type { WrappedKey } from '../wire/encryption-fields.ts';
import { type DataKey, wrapSecret } from './ciphers.ts';
import type { ProducerEncryption } from './options.ts';

const SECRET_SIZE = 32;
const RENEWAL_MS = 4 * 60 * 60 * 1000;
const RETRY_MS = 60_000;

/** A producer's data key, which is replaced regularly. */
export class DataKeys {
  /** Absent only where the producer may send unencrypted. */
  current: DataKey | undefined;
  readonly #policy: ProducerEncryption;
  readonly #isRequired: boolean;
  #timer: NodeJS.Timeout | undefined;

  constructor(policy: ProducerEncryption) {
    if (!Array.isArray(policy.keyNames) || policy.keyNames.length === 0) {
      throw new WeirError('INVALID_INPUT', 'encryption needs a list of keyNames');
    }
    this.#policy = policy;
    this.#isRequired = oneOf('onFailure', policy.onFailure, ['fail', 'send-unencrypted']) === 'fail';
  }

  /** Makes a key now, and further ones until the signal aborts. When a renewal fails, the old key stays in use. */
  async start(signal: AbortSignal): Promise<void> {
    signal.addEventListener('abort', () => clearTimeout(this.#timer));
    await this.#renew(signal);
  }

  async #renew(signal: AbortSignal): Promise<void> {
    let waitMs = RENEWAL_MS;
    try {
      const secret = randomBytes(SECRET_SIZE);
      const wrapped = await Promise.all(this.#policy.keyNames.map((name) => this.#wrap(name, secret)));
      this.current = { secret, wrapped };
    } catch (error) {
      if (this.#isRequired && !this.current) throw error;
      process.emitWarning(asWeirError(error));
      waitMs = RETRY_MS;
    }
    if (!signal.aborted) this.#timer = setTimeout(() => void this.#renew(signal), waitMs).unref();
  }

  async #wrap(name: string, secret: Buffer): Promise<WrappedKey> {
    try {
      const answer = await this.#policy.publicKey(name);
      if (!answer) throw new Error('none was given');
      const { key, metadata = {} } = typeof answer === 'object' && 'key' in answer ? answer : { key: answer };
      return { name, value: wrapSecret(key, secret), metadata };
    } catch (error) {
      throw new WeirError('SECRET_UNAVAILABLE', `The public key ${name} cannot be used: ${messageOf(error)}`, {
        hint: 'Give the contents of a PEM file with an RSA or elliptic-curve key.',
        cause: error,
      });
    }
  }
}
