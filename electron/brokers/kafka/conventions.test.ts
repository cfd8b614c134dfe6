import { expect, test } from 'vitest';
import { CONVENTIONS } from './conventions.ts';

const namesOf = (topic: string) => CONVENTIONS.flatMap((convention) => convention.recognise?.(topic) ?? []);

test("Spring Cloud Stream's queue may be that of a topic or a group with dots in its name", () => {
  expect(namesOf('error.shop.orders.billing')).toEqual([{ role: 'dead', sources: ['shop.orders', 'shop'] }]);
  expect(namesOf('error.log')).toEqual([]);
});

test("a home-made letter with Spring Cloud Stream's header names, and its numbers as text, is left to the operator", () => {
  const fields = { topic: 'orders', partition: '1000', offset: '12345678', 'timestamp-type': 'CreateTime' };
  const headers = Object.entries(fields).map(([name, text]): [string, Buffer] => [
    `x-original-${name}`,
    Buffer.from(text),
  ]);
  expect(CONVENTIONS.filter((convention) => convention.read({ key: null, value: null, headers }))).toEqual([]);
});
