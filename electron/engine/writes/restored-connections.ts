import type { Profile } from '../../../shared/model/connection.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { heldSlots, SECRET_NAMES } from '../../../shared/model/secrets.ts';
import type { Connections } from '../connections/connections.ts';

/** Opens again, for as long as resumed jobs use them, the connections that were never saved. */
export class RestoredConnections {
  readonly #connections: Connections;
  readonly #users = new Map<string, number>();

  constructor(connections: Connections) {
    this.#connections = connections;
  }

  /**
   * Gives the function that lets go of them. A connection that has the name already is used as it is, which is how a
   * caller gives a password again. The gate checks that it reaches the job's cluster.
   */
  async attach(profiles: Profile[], authorise: () => void): Promise<() => Promise<void>> {
    const known = new Set((await this.#connections.list()).map(({ name }) => name));
    const missing = profiles.filter(({ name }) => !known.has(name));
    if (missing.length > 0) authorise();
    for (const profile of missing) {
      const [slot] = heldSlots(profile);
      if (slot === undefined) continue;
      const cause = `The job reached ${profile.url} with a ${SECRET_NAMES[slot]}, which Weir did not keep.`;
      throw new WeirError('SECRET_UNAVAILABLE', cause, { remedy: { kind: 'resumeWithConnection' } });
    }
    const used = profiles.filter((profile) => missing.includes(profile) || this.#users.has(profile.name));
    for (const { name } of used) this.#users.set(name, (this.#users.get(name) ?? 0) + 1);
    for (const profile of missing) await this.#connections.attach({ profile });
    return async () => {
      for (const { name } of used) await this.#release(name);
    };
  }

  async #release(name: string): Promise<void> {
    const users = (this.#users.get(name) ?? 0) - 1;
    if (users > 0) return void this.#users.set(name, users);
    this.#users.delete(name);
    await this.#connections.detach(name);
  }
}
