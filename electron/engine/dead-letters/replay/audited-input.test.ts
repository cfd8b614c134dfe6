import { expect, test } from 'vitest';
import { auditedChoice, withoutLiterals } from './audited-input.ts';

test.each([
  ['value.email == "a@b.c" && value.total2 > 12.5e+3', 'value.email == "…" && value.total2 > …'],
  [`headers["x-user"] == 'it\\'s' || value.items[0].n == 0x1F`, 'headers["x-user"] == "…" || value.items[0].n == …'],
  ['key in ["secret"] || key in["secret"] || 1 in [42]', 'key in ["…"] || key in["…"] || … in […]'],
  ['key.matches(r"\\d\\") && key != "secret" // secret', 'key.matches("…") && key != "…"'],
  ['value.a == """one " secret\ntwo""" && value.b == b"secret"', 'value.a == "…" && value.b == "…"'],
  ['value.url == "http://secret" && value.ok == true', 'value.url == "…" && value.ok == true'],
])('the audit log has %s without its literals', (expression, logged) => {
  expect(withoutLiterals(expression)).toBe(logged);
});

test("a group's value is logged only where it is no part of a message", () => {
  const valueOf = (by: string) => auditedChoice({ group: { by, value: 'billing' } }).group;
  expect(['consumer', 'cause', 'key'].map(valueOf)).toMatchObject([
    { value: 'billing' },
    { value: '…' },
    { value: '…' },
  ]);
});
