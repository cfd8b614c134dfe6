// The roles of the table of permissions in docs/brokers/pulsar.md. Each is granted that and nothing more.

import { afterAll } from 'vitest';
import { brokerFor } from '../../electron/brokers/registry.ts';
import { createDialer, type Dialer } from '../../electron/net/dialer.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import { freshNamespace, rest, type SecurePulsar } from '../servers/pulsar.ts';
import type { Subject } from './subject.ts';

/** `viewer` has consume, `writer` has produce too, `owner` is an admin of the tenant, and `admin` is a super-user. */
const ROLES = ['viewer', 'writer', 'owner', 'admin'] as const;
type Role = (typeof ROLES)[number];
type Signed = Pick<Subject, 'adapter' | 'connect'>;

/** By suite, or by the start of a rule's title. All others run as `viewer`. */
const NEEDED: [title: string, role: Role, only?: 'classic'][] = [
  ['publish:', 'writer'],
  ['transactionalPublish:', 'writer'],
  ...[
    'creation',
    'scratchTopics',
    'consuming',
    'deletion',
    'layoutChanges',
    'autoScale',
    'migration',
    'compaction',
  ].map((suite): [string, Role] => [`${suite}:`, 'owner']),
  ['core: a topic is listed in its namespace', 'admin'],
  // The rule wants a value for each policy, which for most is the broker's default.
  ['overview:', 'admin'],
  ['advertisedEndpoints:', 'admin'],
  ['transactionAbort:', 'admin'],
  ['transactions:', 'admin', 'classic'],
];

const COORDINATORS = 'pulsar/system/transaction_coordinator_assign';

export interface PulsarRoles {
  /** The least that a rule of the suites may run as. */
  signedInFor(title: string, isScalable: boolean): Signed;
  newNamespace(): Promise<string>;
}

export async function leastRoles(server: SecurePulsar, hasScalableTopics: boolean): Promise<PulsarRoles> {
  await rest('POST', '/admin/v2/tenants/public', { adminRoles: ['owner'], allowedClusters: ['standalone'] }, server);
  // A classic transaction finds its coordinator by looking this topic up.
  await rest('POST', `/admin/v2/persistent/${COORDINATORS}/permissions/writer`, ['produce'], server);
  const { serviceUrl: url, adminUrl } = server.plain;
  const profile = profileSchema.parse({ name: 'conformance', url, adminUrl });
  const broker = await brokerFor(url);
  const signIn = (role: Role): Signed => {
    const token = () => Promise.resolve(server.tokenFor(role));
    const open = (dialer: Dialer) => broker.open(profile, { dialer, token, login: undefined });
    const adapter = open(createDialer({}));
    afterAll(() => adapter.close());
    return { adapter, connect: (dialer) => Promise.resolve(open(dialer)) };
  };
  const signed = new Map(ROLES.map((role) => [role, signIn(role)]));
  return {
    signedInFor(title, isScalable) {
      const needed = NEEDED.find(([start, , only]) => title.startsWith(start) && !(only && isScalable));
      return signed.get(needed?.[1] ?? 'viewer')!;
    },
    async newNamespace() {
      // An older broker has no auto-scaling to switch off.
      const namespace = await freshNamespace(server, { autoScale: !hasScalableTopics });
      await rest('POST', `/admin/v2/namespaces/${namespace}/permissions/writer`, ['consume', 'produce'], server);
      return namespace;
    },
  };
}
