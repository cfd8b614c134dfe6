import type { TopicIdentity } from '../../brokers/topic-identity.ts';
import type { IdentifiedTopic } from '../connections/topic-identity.ts';
import type { Connection } from '../connections/connection.ts';
import { clusterInDoubt } from '../connections/identity/cluster-match.ts';
import type { RelatedRecord } from '../connections/identity/cluster-match.ts';
import type { ClusterEvidence } from '../connections/identity/evidence.ts';
import { isAtAddress, lacksOnlyProof } from '../connections/identity/relate.ts';
import type { Store } from '../store/store.ts';
import type { JournalKey, JournalRow, StoredRow } from '../store/tables/journal.ts';
import type { JobControl } from '../writes/change.ts';
import { EditStore } from './edit-store.ts';
import { transitionBy } from './journal-state.ts';
import type { Intent, JournalFact, JournalState } from './journal-state.ts';

/** One row says the same of many letters, which is what makes a commit per batch cheap. */
export interface JournalEntry<Fact = JournalFact> {
  fact: Fact;
  /** By `journalId`. */
  letters: string[];
  /** Where each copy was stored, or the empty string where that is not known. A redrive stores no copies. */
  positions?: string[];
}

export interface JournalReading {
  /** By `journalId`. */
  states: Map<string, JournalState>;
  /** The letters that it knows only from an earlier topic of this name. */
  earlierLetters: Set<string>;
}

/** Only a job writes, and only while it holds the journal's lease. */
export type JournalWriter = Pick<JobControl, 'leaseToken'>;

function advance(states: Map<string, JournalState>, { fact, letters }: JournalEntry): void {
  const transition = transitionBy(fact);
  for (const id of letters) states.set(id, transition(states.get(id)));
}

/** What became of the letters of one topic of one cluster, whichever connection or process replayed them. */
export class Journal {
  readonly topic: string;
  /** What the server said when the letters were read. The journal stays that cluster's, even if the server is swapped. */
  readonly evidence: ClusterEvidence;
  readonly edits: EditStore;
  readonly #store: Store;
  readonly #connection: Connection;
  readonly #identity: TopicIdentity;
  readonly #idsAreUnique: boolean;
  #key: JournalKey | undefined;

  private constructor(
    store: Store,
    connection: Connection,
    { topic, layout, identity }: IdentifiedTopic,
    evidence: ClusterEvidence,
  ) {
    this.#store = store;
    this.#connection = connection;
    this.topic = topic.summary.name;
    this.evidence = evidence;
    this.#identity = identity;
    // Where the broker stamps the times or never reuses an offset, no letter of a new topic has the id of an old one. A
    // row that matches is then trusted over the identity, which can change while the letters stay: some NATS servers
    // change a stream's creation time, and Pulsar deletes idle partitions.
    this.#idsAreUnique = layout.parts
      .map((part) => topic.log(part))
      .every(({ timeOrder, hasUniqueOffsets }) => timeOrder === 'rising' || hasUniqueOffsets);
    this.edits = new EditStore(store.edits, {
      topic: this.topic,
      instance: identity.instance,
      clusters: async () => (await connection.identity.match(evidence)).certain,
      register: async () => (await this.#register()).cluster,
      applies: (topicInstance) => this.#applies({ topicInstance }),
    });
  }

  static async open(
    store: Store,
    connection: Connection,
    identified: IdentifiedTopic,
    signal: AbortSignal,
  ): Promise<Journal> {
    return new Journal(
      store,
      connection,
      identified,
      await connection.identity.observe(identified.topic.summary.name, signal),
    );
  }

  /** For counting. It asks the broker nothing about a topic that was never replayed. */
  static async states(
    store: Store,
    connection: Connection,
    identified: IdentifiedTopic,
    signal: AbortSignal,
    visit?: (entry: JournalEntry) => void,
  ): Promise<JournalReading> {
    const { name } = identified.topic.summary;
    const states = new Map<string, JournalState>();
    if (!(await store.journal.mentions(name))) return { states, earlierLetters: new Set() };
    const journal = new Journal(store, connection, identified, await connection.identity.evidence(name, signal));
    const earlierLetters = await journal.read((entry) => {
      visit?.(entry);
      advance(states, entry);
    });
    return { states, earlierLetters };
  }

  /** Throws CLUSTER_UNCERTAIN if a journal that may be this cluster's has any of the letters, given by `journalId`. */
  async checkCluster(isChosen: (id: string) => boolean, signal: AbortSignal): Promise<void> {
    const { identity } = this.#connection;
    const { inDoubt, claimedElsewhere } = await identity.match(this.evidence, signal);
    const fromHere = claimedElsewhere.filter(({ record }) => isAtAddress(record, identity.address));
    for (const doubt of [...inDoubt, ...fromHere]) {
      const { record } = doubt;
      const state = this.#lendsOutcomes(doubt) ? 'sending' : null;
      const known = new Set<string>();
      for await (const { entry } of this.#store.journal.list<JournalEntry>([record.id], this.topic, state)) {
        for (const id of entry.letters) if (isChosen(id)) known.add(id);
      }
      if (known.size === 0) continue;
      const holds = `a record of what became of ${known.size.toLocaleString('en')} of these messages`;
      throw clusterInDoubt(record, this.#connection.profile.name, this.topic, holds);
    }
  }

  /** `visit` is shown each entry that counts, oldest first. Gives `JournalReading.earlierLetters`. */
  async read(visit: (entry: JournalEntry) => void): Promise<Set<string>> {
    const earlierLetters = new Set<string>();
    for await (const row of this.#rows<JournalEntry>()) {
      const { letters } = row.entry;
      if (this.#identity.replaces(row.topicInstance)) for (const id of letters) earlierLetters.add(id);
      else if (earlierLetters.size > 0) for (const id of letters) earlierLetters.delete(id);
      if (this.#applies(row)) visit(row.entry);
    }
    return earlierLetters;
  }

  /** Those of the letters, given by `journalId`, that it knows. */
  async statesOf(ids: ReadonlySet<string>): Promise<Map<string, JournalState>> {
    const states = new Map<string, JournalState>();
    await this.read(({ fact, letters }) => advance(states, { fact, letters: letters.filter((id) => ids.has(id)) }));
    return states;
  }

  async intents(): Promise<(JournalEntry<Intent> & { id: number })[]> {
    const rows = await Array.fromAsync(this.#rows<JournalEntry<Intent>>('sending'));
    return rows.filter((row) => this.#applies(row)).map(({ id, entry }) => ({ id, ...entry }));
  }

  /** Adds entries in place of those with the ids `replaces`, all or nothing. Gives the ids of the new ones. */
  async commit(writer: JournalWriter, entries: JournalEntry[], replaces: number[] = []): Promise<number[]> {
    const rows = entries.filter(({ letters }) => letters.length > 0).map((entry) => this.#row(entry));
    if (rows.length === 0 && replaces.length === 0) return [];
    return this.#store.journal.replace(await this.#register(), writer.leaseToken, replaces, rows);
  }

  async *#rows<Entry extends JournalEntry>(state: string | null = null): AsyncGenerator<StoredRow<Entry>> {
    if (!(await this.#store.journal.mentions(this.topic))) return;
    const { identity, profile } = this.#connection;
    const match = await identity.match(this.evidence);
    const { certain, inDoubt } = match;
    const lenders = inDoubt.filter((doubt) => this.#lendsOutcomes(doubt)).map(({ record }) => record.id);
    for await (const row of this.#store.journal.list<Entry>([...certain, ...lenders], this.topic, state)) {
      const { cluster, entry } = row;
      if ('target' in entry.fact) {
        const { target } = entry.fact;
        const wentThroughHere = target.cluster === identity.address && target.connection === profile.name;
        target.isOtherCluster ??= !(wentThroughHere || target.clusterId === cluster || match.isNamedBy(target));
      }
      if (row.state !== 'sending' || certain.includes(cluster)) yield row;
    }
  }

  /**
   * An outcome names its letter by position and time, so one that matches a letter is its own proof. An interrupted
   * send is not lent: settling it changes the record, and needs the cluster of its target too.
   */
  #lendsOutcomes(doubt: RelatedRecord): boolean {
    return lacksOnlyProof(doubt, this.#connection.identity.address, this.evidence);
  }

  async #register(): Promise<JournalKey> {
    this.#key ??= { cluster: (await this.#connection.identity.register(this.evidence)).id, topic: this.topic };
    return this.#key;
  }

  #applies({ topicInstance }: { topicInstance: string | null }): boolean {
    return this.#idsAreUnique || !this.#identity.replaces(topicInstance);
  }

  #row(entry: JournalEntry): JournalRow<JournalEntry> {
    return { state: entry.fact.state, entry, topicInstance: this.#identity.instance };
  }
}
