import { expect, test } from 'vitest';
import { flattenTree } from './tree.ts';

function namespaceOf(namespace: string, names: string[]) {
  const topics = names.map((shortName) => ({
    name: `topic://${namespace}/${shortName}`,
    kind: 'scalable',
    namespace,
    shortName,
  }));
  return { namespace, topics, failure: null };
}

const outline = (rows: ReturnType<typeof flattenTree>) => rows.map(({ depth, label }) => ' '.repeat(depth) + label);

test('namespaces are grouped under their tenant, and each says why it shows no topics', () => {
  const namespaces = [
    namespaceOf('a/shop', ['orders']),
    namespaceOf('a/idle', []),
    { namespace: 'b/slow', topics: null, failure: null },
    { namespace: 'b/secret', topics: null, failure: { code: 'NOT_ALLOWED' as const, message: 'Not allowed' } },
  ];
  expect(outline(flattenTree(namespaces, { filter: '', isOpen: () => true }))).toEqual([
    'a',
    ' shop',
    '  orders',
    ' idle',
    '  Empty',
    'b',
    ' slow',
    '  Loading…',
    ' secret',
    '  Not allowed',
  ]);
});

test('a filter finds one topic in 10,000, inside closed folders', () => {
  const names = Array.from({ length: 100 }, (_, index) => `topic-${index}`);
  const namespaces = names.map((_, index) => namespaceOf(`tenant-${index % 10}/space-${index}`, names));
  expect(flattenTree(namespaces, { filter: '', isOpen: () => true })).toHaveLength(10_110);
  expect(flattenTree(namespaces, { filter: '', isOpen: () => false })).toHaveLength(10);
  expect(outline(flattenTree(namespaces, { filter: 'TOPIC-77 space-42', isOpen: () => false }))).toEqual([
    'tenant-2',
    ' space-42',
    '  topic-77',
  ]);
});
