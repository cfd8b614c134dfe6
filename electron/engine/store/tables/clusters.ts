import type { TopicFingerprint } from '../../../../shared/model/cluster.ts';
import { profileSchema } from '../../../../shared/model/connection.ts';
import type { Profile } from '../../../../shared/model/connection.ts';
import type { Statement, StoreThread } from '../store-thread.ts';

/** How many of a cluster's topics are offered as evidence, from each end: old ones last, and new ones are still there. */
const TOPICS_FROM_EACH_END = 3;

/** What is known of a cluster. Each kind is a set that only grows, except the last two. */
export interface ClusterFacts {
  /** As JSON pairs of a label and a value. */
  trait: string[];
  mark: string[];
  address: string[];
  connection: string[];
  /** The ids of records that are the same cluster, and of those that the operator said are not. */
  same: string[];
  other: string[];
}

export interface RecordedTopic {
  topic: string;
  /** Null in what format 4 stored. */
  fingerprint: TopicFingerprint | null;
  /** A time at which it existed. */
  seen: number;
}

/** The other tables name a cluster by the id of a record. Records are linked and never merged, so a link can be undone. */
export interface ClusterRecord extends ClusterFacts {
  id: string;
  /** Format 4 knew it by its address alone. */
  isLegacy: boolean;
  topics: RecordedTopic[];
}

/** For `cluster IN (…)`, with the ids as one parameter. */
export const ANY_OF = 'SELECT value FROM json_each(?)';

function isLegacy(id: string): boolean {
  return id.startsWith('old-');
}

export class ClusterTable {
  readonly #thread: StoreThread;

  constructor(thread: StoreThread) {
    this.#thread = thread;
  }

  /** Every record, each with a few of its topics, and with `topic` if it has that. */
  async list(topic: string | null): Promise<ClusterRecord[]> {
    const someTopics = `SELECT cluster, topic, fingerprint, seen FROM (
        SELECT *, row_number() OVER (PARTITION BY cluster ORDER BY seen, topic) AS place,
          count(*) OVER (PARTITION BY cluster) AS total FROM cluster_topics
      ) WHERE topic = ?1 OR place <= ?2 OR place > total - ?2`;
    type FactRow = { cluster: string; kind: keyof ClusterFacts; value: string };
    type TopicRow = { cluster: string; topic: string; fingerprint: string | null; seen: number };
    const [facts, topics] = await Promise.all([
      this.#thread.read<FactRow>('SELECT cluster, kind, value FROM cluster_facts ORDER BY rowid'),
      this.#thread.read<TopicRow>(someTopics, topic, TOPICS_FROM_EACH_END),
    ]);
    const topicsByCluster = Map.groupBy(topics, ({ cluster }) => cluster);
    return [...Map.groupBy(facts, ({ cluster }) => cluster)].map(([id, rows]) => {
      const found: ClusterFacts = { trait: [], mark: [], address: [], connection: [], same: [], other: [] };
      for (const { kind, value } of rows) found[kind].push(value);
      const recorded = (topicsByCluster.get(id) ?? []).map((row) => ({
        topic: row.topic,
        fingerprint: row.fingerprint === null ? null : (JSON.parse(row.fingerprint) as TopicFingerprint),
        seen: row.seen,
      }));
      return { id, isLegacy: isLegacy(id), ...found, topics: recorded };
    });
  }

  /** Creates the record if it is new. */
  async add(id: string, facts: Partial<ClusterFacts>, topics: RecordedTopic[] = []): Promise<void> {
    const addFact = 'INSERT OR IGNORE INTO cluster_facts VALUES (?, ?, ?)';
    const setTopic = 'INSERT OR REPLACE INTO cluster_topics VALUES (?, ?, ?, ?)';
    await this.#thread.write(
      ...Object.entries(facts).flatMap(([kind, values]) =>
        values.map((value): Statement => [addFact, id, kind, value]),
      ),
      ...topics.map(({ topic, fingerprint, seen }): Statement => [
        setTopic,
        id,
        topic,
        JSON.stringify(fingerprint),
        seen,
      ]),
    );
  }

  /** Replaces every link between `id` and the records `own` by the operator's answer. A legacy record has one owner. */
  async relate(id: string, own: string[], relation: 'same' | 'other'): Promise<void> {
    const ids = JSON.stringify(own);
    const unlink = `DELETE FROM cluster_facts WHERE kind IN ('same', 'other')
      AND ((cluster = ? AND value IN (${ANY_OF})) OR (value = ? AND cluster IN (${ANY_OF})))`;
    await this.#thread.write(
      [unlink, id, ids, id, ids],
      ["DELETE FROM cluster_facts WHERE kind = 'same' AND value = ?", relation === 'same' && isLegacy(id) ? id : null],
      ['INSERT INTO cluster_facts VALUES (?, ?, ?)', own[0]!, relation, id],
    );
  }

  async removeTopic(clusters: string[], topic: string): Promise<void> {
    const sql = `DELETE FROM cluster_topics WHERE cluster IN (${ANY_OF}) AND topic = ?`;
    await this.#thread.write([sql, JSON.stringify(clusters), topic]);
  }

  /** The connections that were saved when the store left format 4, as they were then. */
  async legacyProfiles(): Promise<Profile[]> {
    const rows = await this.#thread.read<{ profile: string }>('SELECT profile FROM legacy_connections');
    return rows.map(({ profile }) => profileSchema.parse(JSON.parse(profile)));
  }
}
