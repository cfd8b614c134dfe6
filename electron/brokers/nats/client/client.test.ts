import { expect, test } from 'vitest';
import { fromApiError } from './client.ts';

test.each([
  [10008, 'JetStream system temporarily unavailable', 'majority'],
  [10039, 'JetStream not enabled for account', 'account that has the streams'],
  [10076, 'JetStream not enabled', '?domain='],
])('the refusal %i, "%s", has a next step', (number, description, hint) => {
  expect(fromApiError({ code: 503, err_code: number, description }).hint).toContain(hint);
});
