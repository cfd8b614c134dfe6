import { randomUUID } from 'node:crypto';
import type { ConnectionSummary, Profile, TestStep } from '../../../shared/model/connection.ts';
import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import { heldSlots, SECRET_NAMES } from '../../../shared/model/secrets.ts';
import type { SecretSlot } from '../../../shared/model/secrets.ts';
import type { Broker, Endpoint } from '../../brokers/adapter.ts';
import { brokerFor } from '../../brokers/registry.ts';
import { Log } from '../../log/log.ts';
import type { Store } from '../store/store.ts';
import { changedElsewhere, checkEditIsCurrent, endpointOf, summarise, upToDate } from './connection-entry.ts';
import type { ConnectionEntry } from './connection-entry.ts';
import { Connection } from './connection.ts';
import { Costs } from './costs.ts';
import { HeldSecrets } from './held-secrets.ts';
import { openNetworkPath } from './network-path.ts';
import type { NetworkPath } from './network-path.ts';
import { runChecks } from './run-checks.ts';
import { settleLogin } from './url-login.ts';
import type { ConnectionDraft } from './url-login.ts';

interface OpenConnection {
  /** `endpointOf` the entry that it was opened from. */
  endpoint: string;
  opening: Promise<Connection>;
}

const log = new Log('connections');

export type BrokerFinder = (url: string) => Promise<Broker>;

function nameTaken(name: string): WeirError {
  return new WeirError('ALREADY_EXISTS', `A connection named "${name}" exists already.`, {
    hint: 'Choose another name, or edit that one.',
  });
}

/**
 * The saved and the temporary connections, and those of them that are open. Other processes edit the saved ones, so
 * each use reads the store, and each such read brings the open connections up to date.
 */
export class Connections {
  readonly secrets = new HeldSecrets();
  readonly costs: Costs;
  readonly #store: Store;
  readonly #findBroker: BrokerFinder;
  readonly #temporary = new Map<string, ConnectionEntry>();
  readonly #open = new Map<string, OpenConnection>();
  readonly #routes = new WeakMap<Connection, NetworkPath>();
  readonly #editsElsewhere = new Map<string, number>();
  /** The saved connections as they were last read or written. */
  #saved: ConnectionEntry[] = [];

  constructor(store: Store, findBroker: BrokerFinder = brokerFor, costs: Costs = new Costs()) {
    this.costs = costs;
    this.#store = store;
    this.#findBroker = findBroker;
  }

  async list(): Promise<ConnectionSummary[]> {
    await this.#refresh();
    return this.#entries().map(summarise);
  }

  /** As they are in the store now, even where a temporary connection hides one. */
  async savedProfiles(): Promise<Profile[]> {
    await this.#refresh();
    return this.#saved.map(({ profile }) => profile);
  }

  /** Differs whenever a connection has been added, edited or removed, by any process. */
  async revision(): Promise<string> {
    await this.#refresh();
    return JSON.stringify([this.#saved.map(({ revision }) => revision), [...this.#temporary.values()]]);
  }

  /** By name, how often another process has been seen to change the address or the login of a connection. */
  editsElsewhere(): Record<string, number> {
    return Object.fromEntries(this.#editsElsewhere);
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
    checkEditIsCurrent(draft.basedOn, previous);
    if (profile.name !== replaces && (await this.list()).some(({ name }) => name === profile.name)) {
      throw nameTaken(profile.name);
    }
    const entry = await this.#entryFor(draft, previous, true);
    const { connections } = this.#store;
    const replaced = previous?.revision && { name: previous.profile.name, revision: previous.revision };
    const stored = await (replaced
      ? connections.replace(replaced, profile, entry.secretId)
      : connections.add(profile, entry.secretId));
    if (!stored) {
      await this.#forgetSecrets(entry, previous);
      throw replaced ? changedElsewhere(replaced.name) : nameTaken(profile.name);
    }
    if (replaces !== undefined && replaces !== profile.name) {
      await this.#store.searches
        .renameConnection(replaces, profile.name)
        .catch(log.drop('Could not move the saved searches of a renamed connection'));
    }
    const temporary = previous && this.#temporary.get(previous.profile.name);
    if (previous) this.#temporary.delete(previous.profile.name);
    const others = this.#saved.filter((other) => !replaced || other.profile.name !== replaced.name);
    await this.#adopt([...others, { ...stored, saved: true }]);
    if (previous) await this.#forgetSecrets(temporary ?? previous, entry);
    return summarise(entry);
  }

  async import(given: Profile[]): Promise<ConnectionSummary[]> {
    const profiles = given.map((profile) => settleLogin({ profile }).profile);
    const names = new Set((await this.list()).map(({ name }) => name));
    for (const profile of profiles) {
      if (names.has(profile.name)) throw nameTaken(profile.name);
      names.add(profile.name);
      (await this.#findBroker(profile.url)).addressOf(profile);
    }
    await this.#store.connections.addAll(profiles);
    return profiles.map((profile) => ({ ...profile, saved: true }));
  }

  async attach(given: ConnectionDraft): Promise<ConnectionSummary> {
    const draft = settleLogin(given);
    const previous = this.#temporary.get(draft.replaces ?? draft.profile.name);
    const origin = draft.replaces === undefined ? previous : await this.#find(draft.replaces);
    checkEditIsCurrent(draft.basedOn, origin);
    const entry = await this.#entryFor(draft, origin, false);
    if (previous) this.#temporary.delete(previous.profile.name);
    this.#temporary.set(entry.profile.name, { ...entry, ...(origin?.saved && { copyOf: origin }) });
    await this.#adopt(this.#saved);
    if (previous) await this.#forgetSecrets(previous, entry);
    return summarise(entry);
  }

  /** Forgets a temporary connection, and never a saved one of the same name. */
  async detach(name: string): Promise<void> {
    const entry = this.#temporary.get(name);
    if (!entry) return;
    this.#temporary.delete(name);
    await this.#adopt(this.#saved);
    await this.#forgetSecrets(entry, undefined);
  }

  async remove(name: string): Promise<void> {
    const entry = await this.#find(name);
    if (!entry.saved) return this.detach(name);
    await this.#store.connections.remove(name);
    await this.#adopt(this.#saved.filter(({ profile }) => profile.name !== name));
    await this.#forgetSecrets(entry, undefined);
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

  /** The connection as it is set up now. One that has been given another address is another object. */
  async open(name: string): Promise<Connection> {
    try {
      await this.#refreshFor(name);
    } catch (error) {
      // Looking goes on without the store. Writing cannot, since the gate reads the store itself.
      if (!hasCode(error, 'STORE_FAILED') || !this.#open.has(name)) throw error;
      log.dropped('Could not check an open connection for edits', error);
    }
    const known = this.#open.get(name);
    if (known) return known.opening;
    const entry = this.#entryNamed(name);
    const open = { endpoint: endpointOf(entry), opening: this.#connect(entry) };
    this.#open.set(name, open);
    // The caller gets the failure. The next one is to try afresh.
    open.opening.catch(() => this.#open.get(name) === open && this.#open.delete(name));
    return open.opening;
  }

  /** False once it has been removed, or given another address or login. */
  async isCurrent(connection: Connection): Promise<boolean> {
    const { name } = connection.profile;
    await this.#refreshFor(name);
    // A successor that failed to open is not this connection either.
    return (await this.#open.get(name)?.opening.catch(() => undefined)) === connection;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.keys()].map((name) => this.#disconnect(name)));
  }

  async #connect({ profile, secretId }: ConnectionEntry): Promise<Connection> {
    const broker = await this.#findBroker(profile.url);
    const route = await openNetworkPath(profile, (slot) => this.secrets.read(secretId, slot));
    const adapter = broker.open(profile, {
      ...route.network,
      onCost: this.costs.announce,
      publishers: this.#store.publishers,
    });
    const connection = new Connection(profile, broker, adapter, this.#store);
    this.#routes.set(connection, route);
    return connection;
  }

  async #disconnect(name: string): Promise<void> {
    const opening = this.#open.get(name)?.opening;
    this.#open.delete(name);
    // Whoever opened it has been told of a failure.
    const connection = await opening?.catch(() => undefined);
    await connection?.adapter.close().finally(() => this.#routes.get(connection)?.close());
  }

  async #entryFor(
    { profile, secrets = {} }: ConnectionDraft,
    previous: ConnectionEntry | undefined,
    saved: boolean,
  ): Promise<ConnectionEntry> {
    (await this.#findBroker(profile.url)).addressOf(profile);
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

  /** Forgets the secrets of an entry, unless `kept` uses them. */
  async #forgetSecrets(
    { profile, secretId, saved }: ConnectionEntry,
    kept: ConnectionEntry | undefined,
  ): Promise<void> {
    if (secretId === null || secretId === kept?.secretId) return;
    for (const slot of heldSlots(profile)) await this.secrets.forget(secretId, slot, saved);
  }

  async #refresh(): Promise<void> {
    const saved = (await this.#store.connections.list()).map((stored) => ({ ...stored, saved: true }));
    const endpoints = new Map(this.#saved.map((entry) => [entry.profile.name, endpointOf(entry)]));
    for (const entry of saved) {
      const { name } = entry.profile;
      if (!endpoints.has(name) || endpoints.get(name) === endpointOf(entry)) continue;
      this.#editsElsewhere.set(name, (this.#editsElsewhere.get(name) ?? 0) + 1);
    }
    this.#adopt(saved).catch(log.drop('Could not close a connection that was edited elsewhere'));
  }

  async #refreshFor(name: string): Promise<void> {
    const temporary = this.#temporary.get(name);
    if (!temporary || temporary.copyOf) await this.#refresh();
  }

  /** Makes the open connections agree with the entries at once. Resolves when those that cannot have closed. */
  async #adopt(saved: ConnectionEntry[]): Promise<void> {
    this.#saved = saved;
    const entries = new Map(this.#entries().map((entry) => [entry.profile.name, entry]));
    const closing: Promise<void>[] = [];
    for (const [name, { endpoint, opening }] of this.#open) {
      const entry = entries.get(name);
      if (!entry || endpointOf(entry) !== endpoint) closing.push(this.#disconnect(name));
      // Whoever opened it has been told of a failure.
      else opening.then((connection) => connection.setProfile(entry.profile)).catch(() => undefined);
    }
    await Promise.all(closing);
  }

  #entries(): ConnectionEntry[] {
    const visible = this.#saved.filter(({ profile }) => !this.#temporary.has(profile.name));
    const temporary = [...this.#temporary.values()].flatMap((entry) => upToDate(entry, this.#saved) ?? []);
    return [...visible, ...temporary];
  }

  async #find(name: string): Promise<ConnectionEntry> {
    await this.#refreshFor(name);
    return this.#entryNamed(name);
  }

  #entryNamed(name: string): ConnectionEntry {
    const entry = this.#entries().find(({ profile }) => profile.name === name);
    if (entry) return entry;
    throw new WeirError('CONNECTION_NOT_FOUND', `No connection is named "${name}".`, {
      remedy: { kind: 'list', what: 'connections' },
    });
  }
}
