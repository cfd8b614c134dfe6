import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { profileSchema } from '../../../shared/model/connection.ts';
import type { ConnectionSummary, Profile, TestStep } from '../../../shared/model/connection.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { Adapter, Broker, Endpoint } from '../../brokers/adapter.ts';
import { brokerFor } from '../../brokers/registry.ts';
import { readSecret } from '../../net/credentials.ts';
import type { TokenProvider } from '../../net/credentials.ts';
import { createDialer } from '../../net/dialer.ts';
import type { Store } from '../store/store.ts';
import { TopicNotes } from '../store/topic-notes.ts';
import { Connection } from './connection.ts';
import { HeldSecrets } from './held-secrets.ts';
import { runChecks } from './run-checks.ts';

export interface Draft {
  profile: Profile;
  secret?: string | undefined;
  replaces?: string | undefined;
}

interface Entry {
  profile: Profile;
  secretId: string | null;
  saved: boolean;
}

export type BrokerFinder = (url: string) => Promise<Broker>;

function summarise({ profile, saved }: Entry): ConnectionSummary {
  return { ...profile, saved };
}

/** What an open adapter was made from. A change to anything else leaves it open. */
function endpointOf({ profile: { url, adminUrl, token, tls, schemaRegistry }, secretId }: Entry): string {
  return JSON.stringify([url, adminUrl, token, tls, schemaRegistry, secretId]);
}

/** The saved and the temporary connections, and those of them that are open. */
export class Connections {
  readonly secrets = new HeldSecrets();
  readonly #store: Store;
  readonly #findBroker: BrokerFinder;
  readonly #temporary = new Map<string, Entry>();
  readonly #open = new Map<string, Promise<Connection>>();

  constructor(store: Store, findBroker: BrokerFinder = brokerFor) {
    this.#store = store;
    this.#findBroker = findBroker;
  }

  async list(): Promise<ConnectionSummary[]> {
    const saved = (await this.#saved()).filter(({ profile }) => !this.#temporary.has(profile.name));
    return [...saved, ...this.#temporary.values()].map(summarise);
  }

  /** As they are in the store now, even where a temporary connection hides one. */
  async savedProfiles(): Promise<Profile[]> {
    return (await this.#saved()).map(({ profile }) => profile);
  }

  isTemporary(name: string): boolean {
    return this.#temporary.has(name);
  }

  async endpointsOf(profile: Profile): Promise<Endpoint[]> {
    return (await this.#findBroker(profile.url)).endpointsOf(profile);
  }

  async save(draft: Draft): Promise<ConnectionSummary> {
    const { profile, replaces } = draft;
    const previous = replaces === undefined ? undefined : await this.#find(replaces);
    if (profile.name !== replaces && (await this.list()).some(({ name }) => name === profile.name)) {
      throw new WeirError('ALREADY_EXISTS', `A connection named "${profile.name}" exists already.`, {
        hint: 'Choose another name, or edit that one.',
      });
    }
    const entry = await this.#entryFor(draft, previous, true);
    await this.#store.write(
      ['DELETE FROM connections WHERE name = ?', previous?.saved ? previous.profile.name : null],
      ['INSERT INTO connections VALUES (?, ?, ?)', profile.name, JSON.stringify(profile), entry.secretId],
    );
    if (previous) {
      this.#temporary.delete(previous.profile.name);
      await this.#retire(previous, entry);
    }
    return summarise(entry);
  }

  async attach(draft: Draft): Promise<ConnectionSummary> {
    const previous = this.#temporary.get(draft.replaces ?? draft.profile.name);
    const origin = draft.replaces === undefined ? previous : await this.#find(draft.replaces);
    const entry = await this.#entryFor(draft, origin, false);
    if (previous) this.#temporary.delete(previous.profile.name);
    this.#temporary.set(entry.profile.name, entry);
    await (previous ? this.#retire(previous, entry) : this.#disconnect(entry.profile.name));
    return summarise(entry);
  }

  /** Forgets a temporary connection, and never a saved one of the same name. */
  async detach(name: string): Promise<void> {
    const entry = this.#temporary.get(name);
    this.#temporary.delete(name);
    if (entry) await this.#retire(entry, undefined);
  }

  async remove(name: string): Promise<void> {
    const entry = await this.#find(name);
    if (!entry.saved) return this.detach(name);
    await this.#store.write(['DELETE FROM connections WHERE name = ?', name]);
    await this.#retire(entry, undefined);
  }

  async test({ profile, secret, replaces }: Draft, signal: AbortSignal): Promise<TestStep[]> {
    const secretId = replaces === undefined ? null : (await this.#find(replaces)).secretId;
    const broker = await this.#findBroker(profile.url);
    const adapter = this.#adapterFor(broker, profile, async () => secret ?? this.secrets.read(secretId));
    try {
      return await runChecks(adapter.checks(), signal);
    } finally {
      await adapter.close();
    }
  }

  open(name: string): Promise<Connection> {
    let opening = this.#open.get(name);
    if (!opening) {
      opening = this.#connect(name);
      this.#open.set(name, opening);
      opening.catch(() => this.#open.delete(name));
    }
    return opening;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.keys()].map((name) => this.#disconnect(name)));
  }

  async #connect(name: string): Promise<Connection> {
    const { profile, secretId } = await this.#find(name);
    const broker = await this.#findBroker(profile.url);
    const adapter = this.#adapterFor(broker, profile, () => this.secrets.read(secretId));
    // Leases, journals and the audit log must not take two names of this computer for two clusters.
    const cluster = broker.clusterOf(profile).replace(/(?<=[/,])(localhost|\[::1\])(?=:)/g, '127.0.0.1');
    return new Connection(profile, adapter, new TopicNotes(this.#store, cluster));
  }

  #adapterFor(broker: Broker, profile: Profile, held: TokenProvider): Adapter {
    const source = profile.token;
    const token = source && (source.kind === 'held' ? held : () => readSecret(source));
    return broker.open(profile, { dialer: createDialer({ tls: profile.tls }), token });
  }

  async #disconnect(name: string): Promise<void> {
    const opening = this.#open.get(name);
    this.#open.delete(name);
    await (await opening?.catch(() => undefined))?.adapter.close();
  }

  async #entryFor({ profile, secret }: Draft, previous: Entry | undefined, saved: boolean): Promise<Entry> {
    (await this.#findBroker(profile.url)).clusterOf(profile);
    if (profile.token?.kind !== 'held') return { profile, secretId: null, saved };
    if (secret === undefined && !previous?.secretId) {
      throw new WeirError('INVALID_INPUT', 'The connection is set to use a token, but none was given.');
    }
    if (secret === undefined && previous?.saved === saved) return { profile, secretId: previous.secretId, saved };
    const secretId = randomUUID();
    await this.secrets.hold(secretId, secret ?? (await this.secrets.read(previous?.secretId ?? null)), saved);
    return { profile, secretId, saved };
  }

  /** Releases what an entry held, unless its successor goes on using it. */
  async #retire(previous: Entry, successor: Entry | undefined): Promise<void> {
    const { name } = previous.profile;
    if (successor?.profile.name === name && endpointOf(previous) === endpointOf(successor)) {
      const connection = await this.#open.get(name);
      if (connection && !isDeepStrictEqual(connection.profile, successor.profile)) {
        connection.profile = successor.profile;
        connection.edited.ring();
      }
      return;
    }
    await this.#disconnect(name);
    if (previous.secretId && previous.secretId !== successor?.secretId) await this.secrets.forget(previous.secretId);
  }

  async #saved(): Promise<Entry[]> {
    const sql = 'SELECT profile, secret_id FROM connections ORDER BY name COLLATE NOCASE';
    const rows = await this.#store.read<{ profile: string; secret_id: string | null }>(sql);
    return rows.map((row) => ({
      profile: profileSchema.parse(JSON.parse(row.profile)),
      secretId: row.secret_id,
      saved: true,
    }));
  }

  async #find(name: string): Promise<Entry> {
    const entry = this.#temporary.get(name) ?? (await this.#saved()).find(({ profile }) => profile.name === name);
    if (entry) return entry;
    throw new WeirError('CONNECTION_NOT_FOUND', `No connection is named "${name}".`, {
      hint: 'List the saved ones with `weir connection list`, or give a URL.',
    });
  }
}
