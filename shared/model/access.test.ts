import { expect, test } from 'vitest';
import { allows, EVERY } from './access.ts';
import type { AccessPolicy } from './access.ts';

function reading(...topics: string[]): AccessPolicy {
  return { grants: [{ permissions: ['read'], connections: ['shop'], topics }], host: 'none' };
}

test.each([
  ['orders', 'orders', true],
  ['orders', 'orders-DLQ', false],
  ['orders*', 'orders-DLQ', true],
  ['orders.*', 'ordersX', false],
  ['*-DLQ', 'orders-DLQ', true],
  ['*://shop/*/orders', 'topic://shop/eu/orders', true],
  ['*://shop/*/orders', 'topic://bank/eu/orders', false],
  ['ab*ba', 'aba', false],
  ['orders', '*', false],
])('the pattern %s on the topic %s gives %s', (pattern, topic, expected) => {
  expect(allows(reading(pattern), 'read', { connection: 'shop', topic })).toBe(expected);
});

test('only a grant of all topics covers every topic', () => {
  expect(allows(reading('orders*'), 'read', { connection: 'shop', topic: EVERY })).toBe(false);
  expect(allows(reading('*'), 'read', { connection: 'shop', topic: EVERY })).toBe(true);
  expect(allows(reading('*'), 'read', { connection: EVERY, topic: EVERY })).toBe(false);
});

test('grants do not combine into one that nobody gave', () => {
  const other = { permissions: ['apply'], connections: ['bank'], topics: ['loans'] } as const;
  const policy: AccessPolicy = { grants: [...reading('orders').grants, other], host: 'none' };
  expect(allows(policy, 'apply', { connection: 'bank', topic: 'loans' })).toBe(true);
  expect(allows(policy, 'apply', { connection: 'shop', topic: 'orders' })).toBe(false);
  expect(allows(policy, 'read', { connection: 'shop', topic: 'loans' })).toBe(false);
});
