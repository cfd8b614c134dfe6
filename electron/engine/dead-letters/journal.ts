import type { Failure } from '../../../shared/model/errors.ts';
import type { Cursor } from '../../../shared/model/message.ts';
import type { TopicIdentity } from '../../brokers/topic-identity.ts';
import type { IdentifiedTopic } from '../connections/topic-identity.ts';
import type { Store } from '../store/store.ts';
import type { JournalKey, JournalRow } from '../store/tables/journal.ts';

export interface TargetName {
  cluster: string;
  connection: string;
  topic: string;
  /** Its `TopicIdentity.instance`. Earlier versions did not record it. */
  instance?: string | null;
}

/** Where a target ended before a send, and so where to look for its copy. */
export interface Watermark {
  at: number;
  ends: Cursor;
  /** By part, what `DeadLetters.floor` gave. */
  floors: Record<string, string | null>;
  /** By part, its `instance`. Earlier versions did not record it. */
  instances?: Record<string, string | undefined>;
}

export interface LetterOutcome {
  state: 'sent' | 'failed' | 'unknown' | 'discarded';
  at: number;
  target?: TargetName;
  error?: Failure;
}

/** Written before letters are sent, and replaced by their outcomes. One that is found later was interrupted. */
export interface Intent {
  state: 'sending';
  at: number;
  target: TargetName;
  watermark: Watermark;
}

/** One row says the same of many letters, which is what makes a commit per batch cheap. */
export interface JournalEntry<Fact = LetterOutcome | Intent> {
  fact: Fact;
  /** By `journalId`. */
  letters: string[];
  /** Where each copy was stored. */
  positions?: string[];
}

export interface JournalState {
  outcome: LetterOutcome | undefined;
  position: string | undefined;
  unconfirmed: boolean;
}

/** What became of the letters of one topic of one cluster, whichever connection or process replayed them. */
export class Journal {
  readonly #store: Store;
  readonly #key: JournalKey;
  readonly #identity: TopicIdentity;
  readonly #idsAreUnique: boolean;

  constructor(store: Store, cluster: string, { topic, layout, identity }: IdentifiedTopic) {
    this.#store = store;
    this.#key = { cluster, topic: topic.summary.name };
    this.#identity = identity;
    // Where the broker stamps the times, no letter of a new topic has the id of an old one. A row that matches is then
    // trusted over the identity, because some NATS servers change a stream's creation time across restarts.
    this.#idsAreUnique = layout.parts.every((part) => topic.log(part).timeOrder === 'rising');
  }

  /** Both are by `journalId`. `earlierLetters` are those that it knows only from an earlier topic of this name. */
  async recall(): Promise<{ states: Map<string, JournalState>; earlierLetters: Set<string> }> {
    const journalStates = new Map<string, JournalState>();
    const earlierLetters = new Set<string>();
    for (const row of await this.#store.journal.list<JournalEntry>(this.#key)) {
      const { fact, letters, positions } = row.entry;
      if (this.#identity.replaces(row.topicInstance)) for (const id of letters) earlierLetters.add(id);
      else if (earlierLetters.size > 0) for (const id of letters) earlierLetters.delete(id);
      if (!this.#applies(row)) continue;
      for (const [index, id] of letters.entries()) {
        const journalState = journalStates.get(id) ?? { outcome: undefined, position: undefined, unconfirmed: false };
        journalStates.set(id, journalState);
        if (fact.state === 'sending') journalState.unconfirmed = true;
        // A repeat that goes wrong does not undo the send before it.
        else if (fact.state === 'sent' || journalState.outcome?.state !== 'sent') {
          journalState.outcome = fact;
          journalState.position = positions?.[index];
        }
      }
    }
    return { states: journalStates, earlierLetters };
  }

  async intents(): Promise<(JournalEntry<Intent> & { id: number })[]> {
    const rows = await this.#store.journal.list<JournalEntry<Intent>>(this.#key, 'sending');
    return rows.filter((row) => this.#applies(row)).map(({ id, entry }) => ({ id, ...entry }));
  }

  /** Gives the id by which `commit` replaces it. */
  intend(entry: JournalEntry<Intent>): Promise<number> {
    return this.#store.journal.add(this.#key, this.#row(entry));
  }

  async commit(entries: JournalEntry[], replaces: number | null = null): Promise<void> {
    const rows = entries.filter(({ letters }) => letters.length > 0).map((entry) => this.#row(entry));
    await this.#store.journal.replace(this.#key, replaces, rows);
  }

  #applies({ topicInstance }: JournalRow<unknown>): boolean {
    return this.#idsAreUnique || !this.#identity.replaces(topicInstance);
  }

  #row(entry: JournalEntry): JournalRow<JournalEntry> {
    return { state: entry.fact.state, entry, topicInstance: this.#identity.instance };
  }
}
