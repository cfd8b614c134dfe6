import type { BacklogSample } from '../../../shared/model/consumers.ts';
import type { QueueMark } from '../../../shared/model/dead-letter.ts';
import type { DecodingOverride } from '../../../shared/model/schema.ts';
import type { LayoutChange } from '../../../shared/model/stats.ts';
import type { Part } from '../../../shared/model/topic.ts';
import type { TopicIdentity } from '../../brokers/topic-identity.ts';
import type { NoteTable, StoredNote } from '../store/tables/notes.ts';
import type { ClusterIdentity } from './identity/cluster-identity.ts';

/** What the operator chose for a name. It also holds for a later topic of that name. */
interface ChoiceTypes {
  decoding: DecodingOverride;
  queue: QueueMark;
}

/** What Weir saw of one topic. */
interface HistoryTypes {
  parts: Part[];
  changes: LayoutChange[];
  backlogs: Record<string, BacklogSample[]>;
  /** When each open transaction was first seen to hold a part back. */
  holds: Record<string, number>;
}

/** What Weir remembers about the topics of one cluster, whichever connection reaches it. */
export class TopicNotes {
  readonly #table: NoteTable;
  readonly #cluster: ClusterIdentity;

  constructor(table: NoteTable, cluster: ClusterIdentity) {
    this.#table = table;
    this.#cluster = cluster;
  }

  async get<Kind extends keyof ChoiceTypes>(topic: string, kind: Kind): Promise<ChoiceTypes[Kind] | null> {
    const note = await this.#read(topic, kind);
    return note && (note.value as ChoiceTypes[Kind]);
  }

  set<Kind extends keyof ChoiceTypes>(topic: string, kind: Kind, value: ChoiceTypes[Kind] | null): Promise<void> {
    return this.#write(topic, kind, value, null);
  }

  /** `isOfEarlierTopic` says that there is a note, and that it is left out because the topic is new. */
  async history<Kind extends keyof HistoryTypes>(
    topic: string,
    kind: Kind,
    identity: TopicIdentity,
  ): Promise<{ value: HistoryTypes[Kind] | null; isOfEarlierTopic: boolean }> {
    const note = await this.#read(topic, kind);
    const isOfEarlierTopic = identity.replaces(note?.topicInstance);
    return { value: note && !isOfEarlierTopic ? (note.value as HistoryTypes[Kind]) : null, isOfEarlierTopic };
  }

  setHistory<Kind extends keyof HistoryTypes>(
    topic: string,
    kind: Kind,
    { instance }: TopicIdentity,
    value: HistoryTypes[Kind] | null,
  ): Promise<void> {
    return this.#write(topic, kind, value, instance);
  }

  /** For a topic that has been deleted, since not every broker can tell its successor from it. */
  async forgetHistory(topic: string): Promise<void> {
    const kinds: (keyof HistoryTypes)[] = ['parts', 'changes', 'backlogs', 'holds'];
    for (const kind of kinds) await this.#write(topic, kind, null, null);
  }

  async topicsWith(kind: keyof ChoiceTypes): Promise<string[]> {
    const notes = await this.#table.topicsWith(kind);
    const clusters = notes.length > 0 ? await this.#cluster.probable(null) : [];
    return notes.filter(({ cluster }) => clusters.includes(cluster)).map(({ topic }) => topic);
  }

  /** Every read of messages asks for a note, so the broker is asked who it is only if some cluster has this one. */
  async #read(topic: string, kind: string): Promise<StoredNote | null> {
    const notes = await this.#table.list(topic, kind);
    const clusters = notes.length > 0 ? await this.#cluster.probable(topic) : [];
    return notes.find(({ cluster }) => clusters.includes(cluster)) ?? null;
  }

  async #write(topic: string, kind: string, value: unknown, topicInstance: string | null): Promise<void> {
    if (value === null) return this.#table.remove(await this.#cluster.probable(topic), topic, kind);
    const { probable } = await this.#cluster.register(await this.#cluster.evidence(topic));
    await this.#table.set(probable, topic, kind, { value, topicInstance });
  }
}
