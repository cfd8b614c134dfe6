import { expect, test } from 'vitest';
import { ClusterMatch } from './cluster-match.ts';
import type { ClusterEvidence } from './evidence.ts';
import { unrecorded } from './recording.ts';

test("a look that does not learn a topic's origin keeps the one that was recorded", () => {
  const topics = [{ topic: 'orders', fingerprint: { origin: '100', marks: [], createdAt: 100 }, seen: 200 }];
  const facts = { trait: [], mark: [], address: [], connection: [], same: [], other: [] };
  const record = { id: 'one', isLegacy: false, ...facts, topics };
  const match = new ClusterMatch('one', [{ record, relation: 'same', mayShareTopic: true }]);
  const fingerprint = { origin: null, marks: ['oldest'], createdAt: null };
  const evidence = { traits: {}, marks: [], topic: 'orders', fingerprint } as unknown as ClusterEvidence;
  const news = unrecorded(match, evidence, { address: 'pulsar://broker:6650', connection: 'shop', hasProof: true });
  expect(news?.topics).toMatchObject([{ fingerprint: { origin: '100', marks: ['oldest'] } }]);
});
