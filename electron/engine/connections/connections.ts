import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { ConnectionSummary, Profile, TestStep } from '../../../shared/model/connection.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { heldSlots, SECRET_NAMES } from '../../../shared/model/secrets.ts';
import type { SecretSlot } from '../../../shared/model/secrets.ts';
import type { Broker, Endpoint } from '../../brokers/adapter.ts';
import { brokerFor } from '../../brokers/registry.ts';
import type { Store } from '../store/store.ts';
import { TopicNotes } from '../store/topic-notes.ts';
import { Connection } from './connection.ts';
import { Costs } from './costs.ts';
import { HeldSecrets } from './held-secrets.ts';
import { openNetworkPath } from './network-path.ts';
import type { NetworkPath } from './network-path.ts';
import { runChecks } from './run-checks.ts';
import { settleLogin } from './url-login.ts';
import type { ConnectionDraft } from './url-login.ts';

interface ConnectionEntry {
  profile: Profile;
  secretId: string | null;
  saved: boolean;
  /** Of the stored row that it was read from. */
  revision?: string;
}

const LOOPBACK_HOST = /(?<=[/,])(localhost|127\.0\.0\.1|\[::1\])(?=:)/g;

export type BrokerFinder = (url: string) => Promise<Broker>;

function summarise({ profile, saved }: ConnectionEntry): ConnectionSummary {
  return { ...profile, saved };
}

/**
 * Leases, journals and the audit log must not take two names of this computer for two clusters, nor the loopback
 * addresses beyond two tunnels for one.
 */
function clusterOf(broker: Broker, profile: Profile): string {
  const named = (cluster: string, host: string): string => cluster.replace(LOOPBACK_HOST, () => host.toLowerCase());
  return named(named(broker.clusterOf(profile), profile.tunnel?.host ?? 'localhost'), '127.0.0.1');
}

function nameTaken(name: string): WeirError {
  return new WeirError('ALREADY_EXISTS', `A connection named "${name}" exists already.`, {
    hint: 'Choose another name, or edit that one.',
  });
}

/** What an open adapter was made from. A change to anything else leaves it open. */
function endpointOf({ profile, secretId }: ConnectionEntry): string {
  const { url, adminUrl, listenerName, token, login, tls, tunnel, schemaRegistry } = profile;
  return JSON.stringify([url, adminUrl, listenerName, token, login, tls, tunnel, schemaRegistry, secretId]);
}

/** The saved and the temporary connections, and those of them that are open. */
export class Connections {
  readonly secrets = new HeldSecrets();
  readonly costs: Costs;
  readonly #store: Store;
  readonly #findBroker: BrokerFinder;
  readonly #temporary = new Map<string, ConnectionEntry>();
  readonly #open = new Map<string, Promise<Connection>>();
  readonly #routes = new WeakMap<Connection, NetworkPath>();

  constructor(store: Store, findBroker: BrokerFinder = brokerFor, costs: Costs = new Costs()) {
    this.costs = costs;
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

  async save(given: ConnectionDraft): Promise<ConnectionSummary> {
    const draft = settleLogin(given);
    const { profile, replaces } = draft;
    const previous = replaces === undefined ? undefined : await this.#find(replaces);
    if (profile.name !== replaces && (await this.list()).some(({ name }) => name === profile.name)) {
      throw nameTaken(profile.name);
    }
    const entry = await this.#entryFor(draft, previous, true);
    const { connections } = this.#store;
    if (previous?.revision === undefined) {
      if (!(await connections.add(profile, entry.secretId))) throw nameTaken(profile.name);
    } else {
      const { name } = previous.profile;
      if (!(await connections.replace({ name, revision: previous.revision }, profile, entry.secretId))) {
        throw new WeirError('PLAN_STALE', `The connection "${name}" was changed while it was being saved.`, {
          hint: 'Nothing was saved. Make the edit again.',
        });
      }
    }
    if (previous) {
      this.#temporary.delete(previous.profile.name);
      await this.#retire(previous, entry);
    }
    return summarise(entry);
  }

  async import(given: Profile[]): Promise<ConnectionSummary[]> {
    const profiles = given.map((profile) => settleLogin({ profile }).profile);
    const names = new Set((await this.list()).map(({ name }) => name));
    for (const profile of profiles) {
      if (names.has(profile.name)) throw nameTaken(profile.name);
      names.add(profile.name);
      (await this.#findBroker(profile.url)).clusterOf(profile);
    }
    await this.#store.connections.addAll(profiles);
    return profiles.map((profile) => ({ ...profile, saved: true }));
  }

  async attach(given: ConnectionDraft): Promise<ConnectionSummary> {
    const draft = settleLogin(given);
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
    await this.#store.connections.remove(name);
    await this.#retire(entry, undefined);
  }

  async test(draft: ConnectionDraft, signal: AbortSignal): Promise<TestStep[]> {
    const { profile, secrets, replaces } = settleLogin(draft);
    const secretId = replaces === undefined ? null : (await this.#find(replaces)).secretId;
    const broker = await this.#findBroker(profile.url);
    const route = await openNetworkPath(profile, async (slot) => secrets?.[slot] ?? this.secrets.read(secretId, slot));
    const adapter = broker.open(profile, route.network);
    try {
      return await runChecks([...route.checks, ...adapter.checks()], signal);
    } finally {
      await adapter.close().finally(() => route.close());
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
    const route = await openNetworkPath(profile, (slot) => this.secrets.read(secretId, slot));
    const adapter = broker.open(profile, { ...route.network, onCost: this.costs.announce });
    const connection = new Connection(profile, adapter, new TopicNotes(this.#store, clusterOf(broker, profile)));
    this.#routes.set(connection, route);
    return connection;
  }

  async #disconnect(name: string): Promise<void> {
    const opening = this.#open.get(name);
    this.#open.delete(name);
    const connection = await opening?.catch(() => undefined);
    await connection?.adapter.close().finally(() => this.#routes.get(connection)?.close());
  }

  async #entryFor(
    { profile, secrets = {} }: ConnectionDraft,
    previous: ConnectionEntry | undefined,
    saved: boolean,
  ): Promise<ConnectionEntry> {
    (await this.#findBroker(profile.url)).clusterOf(profile);
    const slots = heldSlots(profile);
    if (slots.length === 0) return { profile, secretId: null, saved };
    const before = previous ? heldSlots(previous.profile) : [];
    const isKept = (slot: SecretSlot): boolean => secrets[slot] === undefined;
    const missing = slots.find((slot) => isKept(slot) && !before.includes(slot));
    if (missing) {
      throw new WeirError(
        'INVALID_INPUT',
        `The connection is set to use a ${SECRET_NAMES[missing]}, but none was given.`,
      );
    }
    if (previous?.saved === saved && slots.every(isKept) && slots.length === before.length) {
      return { profile, secretId: previous.secretId, saved };
    }
    // A new id, so that the old secrets stay whole until the new profile is stored.
    const secretId = randomUUID();
    for (const slot of slots) {
      const secret = secrets[slot] ?? (await this.secrets.find(previous?.secretId ?? null, slot));
      if (secret) await this.secrets.hold(secretId, slot, secret, saved);
    }
    return { profile, secretId, saved };
  }

  /** Releases what an entry held, unless its successor goes on using it. */
  async #retire(previous: ConnectionEntry, successor: ConnectionEntry | undefined): Promise<void> {
    const { name } = previous.profile;
    if (successor?.profile.name === name && endpointOf(previous) === endpointOf(successor)) {
      const connection = await this.#open.get(name);
      if (connection && !isDeepStrictEqual(connection.profile, successor.profile)) {
        connection.profile = successor.profile;
        connection.edited.notify();
      }
      return;
    }
    await this.#disconnect(name);
    if (previous.secretId && previous.secretId !== successor?.secretId) {
      for (const slot of heldSlots(previous.profile))
        await this.secrets.forget(previous.secretId, slot, previous.saved);
    }
  }

  async #saved(): Promise<ConnectionEntry[]> {
    return (await this.#store.connections.list()).map((stored) => ({ ...stored, saved: true }));
  }

  async #find(name: string): Promise<ConnectionEntry> {
    const entry = this.#temporary.get(name) ?? (await this.#saved()).find(({ profile }) => profile.name === name);
    if (entry) return entry;
    throw new WeirError('CONNECTION_NOT_FOUND', `No connection is named "${name}".`, {
      hint: 'List the saved ones with `weir connection list`, or give a URL.',
    });
  }
}
