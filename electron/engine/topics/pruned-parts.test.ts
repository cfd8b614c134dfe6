import { expect, test } from 'vitest';
import { isSameTopic, withPrunedParts } from './pruned-parts.ts';

const part = (id, createdEpoch, more = {}) => ({
  id,
  state: 'active',
  hashStart: 0,
  hashEnd: 65535,
  parents: [],
  children: [],
  owner: 'b:6650',
  buckets: 1,
  createdEpoch,
  sealedEpoch: null,
  createdAt: 1000 + createdEpoch,
  sealedAt: null,
  ...more,
});
const layout = (epoch, ...parts) => ({ topic: 't', epoch, parts });

test('a pruned parent stays in the layout, with the edge that the broker removed', () => {
  const seen = [part('0', 0, { state: 'sealed', sealedEpoch: 1, children: ['1'] }), part('1', 1, { parents: ['0'] })];
  expect(withPrunedParts(seen, layout(1, part('1', 1)))).toMatchObject([
    { id: '0', pruned: true, children: ['1'], owner: null },
    { id: '1', parents: ['0'] },
  ]);
});

test('a part that was sealed and pruned unseen ends where the next in its range begins', () => {
  expect(withPrunedParts([part('0', 0)], layout(5, part('7', 4)))[0]).toMatchObject({
    state: 'sealed',
    sealedEpoch: 4,
  });
});

test('a topic made again under the same name is not haunted by the old one', () => {
  expect(isSameTopic([part('0', 0)], layout(0, part('0', 0, { createdAt: 9999 })))).toBe(false);
  expect(isSameTopic([part('6', 3)], layout(0, part('0', 0)))).toBe(false);
  expect(isSameTopic([part('0', 0)], layout(1, part('1', 1)))).toBe(true);
});
