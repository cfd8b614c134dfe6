import type { AsyncEntry } from '@napi-rs/keyring';
import { WeirError } from '../../../shared/model/errors.ts';

const SERVICE = 'Weir';

async function keychainEntry(id: string): Promise<AsyncEntry> {
  const keyring = await import('@napi-rs/keyring');
  // On Linux the library would otherwise fall back to the kernel's keyring, which forgets at the next restart.
  return new keyring.AsyncEntry(SERVICE, id, { linux: { store: 'secret-service' } });
}

/** Secrets that the operator typed: in the OS keychain, which app and command line share, or else in memory. */
export class HeldSecrets {
  readonly #inMemory = new Map<string, string>();
  #keychainWorks: Promise<boolean> | undefined;

  hasKeychain(): Promise<boolean> {
    this.#keychainWorks ??= keychainEntry('probe')
      .then((entry) => entry.getPassword())
      .then(
        () => true,
        () => false,
      );
    return this.#keychainWorks;
  }

  async hold(id: string, secret: string, lasting: boolean): Promise<void> {
    if (lasting && (await this.hasKeychain())) await (await keychainEntry(id)).setPassword(secret);
    this.#inMemory.set(id, secret);
  }

  async read(id: string | null): Promise<string> {
    let secret: string | null | undefined = id === null ? undefined : this.#inMemory.get(id);
    if (id !== null && !secret && (await this.hasKeychain())) secret = await (await keychainEntry(id)).getPassword();
    if (secret) return secret;
    throw new WeirError('SECRET_UNAVAILABLE', 'The token of this connection is not in a keychain on this computer.', {
      hint: 'Enter it again, or name an environment variable, a file or a command that gives it.',
    });
  }

  async forget(id: string): Promise<void> {
    this.#inMemory.delete(id);
    if (await this.hasKeychain()) await (await keychainEntry(id)).deleteCredential();
  }
}
