import { expect, test } from 'vitest';
import { profileSchema } from '../../../../shared/model/connection.ts';
import { isAmbiguous } from './legacy.ts';

const profile = (name: string, username = name) =>
  profileSchema.parse({ name, url: 'nats://unused', login: { kind: 'password', username } });

test.each([
  // The old address, its saved connections, those that wrote, the one in use now, and whether the operator is asked.
  ['kafka://broker:9092', ['one', 'two'], ['one', 'two'], 'one', false],
  ['kafka://127.0.0.1:9092', [], ['command line'], 'command line', false],
  ['kafka://127.0.0.1:9092', ['one', 'two'], ['one'], 'one', false],
  ['kafka://127.0.0.1:9092', ['one', 'two'], ['one'], 'two', true],
  ['kafka://127.0.0.1:9092', ['one', 'two'], ['one', 'two'], 'one', true],
])('%s, saved as %j and written by %j, is in doubt for "%s": %s', (address, names, writers, name, expected) => {
  const saved = names.map((each) => profile(each));
  expect(isAmbiguous({ address, saved, writers }, profile(name), false)).toBe(expected);
});

test('where a sign-in chooses the account, only the one sign-in that the address ever had is trusted', () => {
  const use = { address: 'nats://broker:4222', saved: [profile('a')], writers: ['a'] };
  expect(isAmbiguous(use, profile('a'), true)).toBe(false);
  expect(isAmbiguous(use, profile('a', 'another user'), true)).toBe(true);
  expect(isAmbiguous({ ...use, writers: ['a', 'command line'] }, profile('a'), true)).toBe(true);
  expect(isAmbiguous({ ...use, saved: [profile('a'), profile('b')] }, profile('a'), true)).toBe(true);
});
