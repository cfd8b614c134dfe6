import { expect, test } from 'vitest';
import { ClusterMatch } from '../connections/identity/cluster-match.ts';
import type { RelatedRecord } from '../connections/identity/cluster-match.ts';
import { Journal } from './journal.ts';

const { signal } = new AbortController();
const ADDRESS = 'kafka://127.0.0.1:9092';
const LETTER = '0/7@1767225600000';
const DOUBT = { code: 'CLUSTER_UNCERTAIN' };

function related(id: string, relation: RelatedRecord['relation'], facts = {}): RelatedRecord {
  const blank = { trait: [], mark: [], address: [ADDRESS], connection: [], same: [], other: [], topics: [] };
  return { record: { id, isLegacy: id.startsWith('old-'), ...blank, ...facts }, relation, mayShareTopic: true };
}

/** The first record holds one row, about `LETTER`. */
function openJournal(state: string, ...records: RelatedRecord[]): Promise<Journal> {
  const cluster = records[0]!.record.id;
  const row = {
    id: 1,
    cluster,
    state,
    topicInstance: null,
    entry: { fact: { state, target: { topic: 'orders' } }, letters: [LETTER] },
  };
  async function* list(clusters: string[], _: string, only: string | null) {
    if (clusters.includes(cluster) && (only ?? state) === state) yield row;
  }
  const store = { journal: { mentions: async () => true, list } };
  const identity = {
    address: ADDRESS,
    observe: async () => ({ traits: {} }),
    match: async () => new ClusterMatch('own', records),
  };
  const topic = { topic: { summary: { name: 'dead' } }, layout: { parts: [] }, identity: { replaces: () => false } };
  return Journal.open(store as never, { identity, profile: { name: 'shop' } } as never, topic as never, signal);
}

const check = (journal: Journal, letter = LETTER) => journal.checkCluster((id) => id === letter, signal);

test('an old journal that another cluster at the address took over is asked about, if it has these letters', async () => {
  const journal = await openJournal('sent', related('old-1', 'other'));
  await expect(check(journal)).rejects.toMatchObject(DOUBT);
  await expect(check(journal, '0/7@1')).resolves.toBeUndefined();
  const answered = await openJournal('sent', related('old-1', 'other'), related('own', 'same', { other: ['old-1'] }));
  await expect(check(answered)).resolves.toBeUndefined();
});

test('a record whose proof has lapsed gives its outcomes, but not an interrupted send or those from elsewhere', async () => {
  const lapsed = await openJournal('sent', related('earlier', 'likely'));
  await check(lapsed);
  expect((await lapsed.statesOf(new Set([LETTER]))).get(LETTER)).toMatchObject({
    deliveries: [{ sent: { state: 'sent' } }],
  });

  const interrupted = await openJournal('sending', related('earlier', 'likely'));
  await expect(check(interrupted)).rejects.toMatchObject(DOUBT);
  expect(await interrupted.intents()).toEqual([]);
  const elsewhere = await openJournal('sent', related('earlier', 'uncertain', { address: ['kafka://other:9092'] }));
  await expect(check(elsewhere)).rejects.toMatchObject(DOUBT);
});
