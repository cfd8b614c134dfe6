import type { BacklogSample } from '../../../shared/model/consumers.ts';
import type { QueueMark } from '../../../shared/model/dead-letter.ts';
import type { DecodingOverride } from '../../../shared/model/schema.ts';
import type { LayoutChange } from '../../../shared/model/stats.ts';
import type { Part } from '../../../shared/model/topic.ts';
import type { Store } from './store.ts';

interface NoteTypes {
  parts: Part[];
  changes: LayoutChange[];
  decoding: DecodingOverride;
  queue: QueueMark;
  backlogs: Record<string, BacklogSample[]>;
  /** When each open transaction was first seen to hold a part back. */
  holds: Record<string, number>;
}

/** What Weir remembers about the topics of one cluster, whichever connection reaches it. */
export class TopicNotes {
  readonly #store: Store;
  readonly cluster: string;

  constructor(store: Store, cluster: string) {
    this.#store = store;
    this.cluster = cluster;
  }

  async get<Kind extends keyof NoteTypes>(topic: string, kind: Kind): Promise<NoteTypes[Kind] | null> {
    const note = await this.#store.notes.get(this.cluster, topic, kind);
    return note && (note.value as NoteTypes[Kind]);
  }

  async set<Kind extends keyof NoteTypes>(topic: string, kind: Kind, value: NoteTypes[Kind] | null): Promise<void> {
    if (value === null) await this.#store.notes.remove(this.cluster, topic, kind);
    else await this.#store.notes.set(this.cluster, topic, kind, { value, topicInstance: null });
  }

  topicsWith(kind: keyof NoteTypes): Promise<string[]> {
    return this.#store.notes.topicsWith(this.cluster, kind);
  }
}
