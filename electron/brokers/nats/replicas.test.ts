import { expect, test } from 'vitest';
import { replicaFacts, replicationOf } from './replicas.ts';

const ELECTED = '2026-01-01T00:00:00Z';

test.each([
  ['in sync', { current: true, active: 1e9 }, 60],
  ['in sync', { current: false, active: 1e6, lag: 40 }, 60],
  ['in sync', { current: false, active: 0, lag: 1 }, 1],
  ['not answering, 1 operation behind', { current: false, active: 0, lag: 1 }, 5],
  ['not answering', { current: true, active: 4e9 }, 60],
  ['catching up, 5,000 operations behind', { current: false, active: 1e6, lag: 5000 }, 60],
  ['offline', { current: true, offline: true, active: 1e9 }, 60],
])('a replica is "%s" with %o, %d s after the election', (state, replica, seconds) => {
  const cluster = { name: 'east', leader: 'a', leader_since: ELECTED, replicas: [{ name: 'b', ...replica }] };
  const described = { cluster, ts: new Date(Date.parse(ELECTED) + seconds * 1000).toISOString() };
  expect(replicaFacts(described)).toContainEqual(['Replica b', state]);
  expect(replicationOf(described)).toMatchObject({ wanted: 2, lagging: state === 'in sync' ? [] : ['b'] });
});
