import { expect, test } from 'vitest';
import { plainRefusal } from './permissions.ts';

test.each([
  [
    'Unauthorized to validateBothTenantOperationAndSuperUser for originalPrincipal [null] and clientAppId [viewer] about operation [LIST_TENANTS]',
    'The broker refused "list tenants"',
  ],
  [
    'Unauthorized to validateNamespaceOperation for operation [CREATE_TOPIC] on namespace [shop/eu]',
    'The broker refused "create topic" on shop/eu',
  ],
  [
    'Unauthorized to validateTopicPolicyOperation for operation [READ] on topic [persistent://shop/eu/A_b] on policy [RETENTION]',
    'The broker refused "read the retention policy" on persistent://shop/eu/A_b',
  ],
  ['This operation requires super-user access', 'This operation requires super-user access'],
])('%s is said plainly', (refusal, plain) => {
  expect(plainRefusal(refusal)).toBe(plain);
});
