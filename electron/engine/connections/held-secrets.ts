import type { AsyncEntry } from '@napi-rs/keyring';
import { WeirError } from '../../../shared/model/errors.ts';
import { SECRET_NAMES } from '../../../shared/model/secrets.ts';
import type { SecretSlot } from '../../../shared/model/secrets.ts';
import { Log } from '../../log/log.ts';

const log = new Log('connections');

const SERVICE = 'Weir';

/** A token's key is the bare id, which is where releases with only that one secret stored it. */
function keyOf(id: string, slot: SecretSlot): string {
  return slot === 'token' ? id : `${id}/${slot}`;
}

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
      .then(() => true, log.fallBack('There is no keychain, so secrets are held in memory', false));
    return this.#keychainWorks;
  }

  async hold(id: string, slot: SecretSlot, secret: string, lasting: boolean): Promise<void> {
    const key = keyOf(id, slot);
    if (lasting && (await this.hasKeychain())) await (await keychainEntry(key)).setPassword(secret);
    this.#inMemory.set(key, secret);
  }

  async find(id: string | null, slot: SecretSlot): Promise<string | undefined> {
    if (id === null) return undefined;
    const key = keyOf(id, slot);
    const known = this.#inMemory.get(key);
    if (known !== undefined || !(await this.hasKeychain())) return known;
    return (await (await keychainEntry(key)).getPassword()) ?? undefined;
  }

  async read(id: string | null, slot: SecretSlot): Promise<string> {
    const secret = await this.find(id, slot);
    if (secret) return secret;
    const message = `The ${SECRET_NAMES[slot]} of this connection is not in a keychain on this computer.`;
    throw new WeirError('SECRET_UNAVAILABLE', message, {
      hint: 'Enter it again, or name an environment variable, a file or a command that gives it.',
    });
  }

  async forget(id: string, slot: SecretSlot, lasting: boolean): Promise<void> {
    const key = keyOf(id, slot);
    this.#inMemory.delete(key);
    if (lasting && (await this.hasKeychain())) await (await keychainEntry(key)).deleteCredential();
  }
}
