import { expect, test } from 'vitest';
import { briefReason } from './brief-reason.ts';

test.each([
  ['java.lang.NullPointerException: no card\n\tat com.acme.Billing.charge', 'NullPointerException: no card'],
  ['Listener failed; java.io.IOException: reset', 'Listener failed; IOException: reset'],
  ['System.Text.Json.JsonException: bad', 'JsonException: bad'],
  ['Timeout calling tax.example.com for value.Total', 'Timeout calling tax.example.com for value.Total'],
])('%j is shown as %j', (reason, brief) => {
  expect(briefReason(reason)).toBe(brief);
});
