import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { RegistryClient } from '../../electron/brokers/kafka/registry/client.ts';
import { RegistrySchemas } from '../../electron/brokers/kafka/registry/schemas.ts';
import { accessFromFlags, Flags } from '../../electron/cli/connection-flags.ts';
import { openNetworkPath } from '../../electron/engine/connections/network-path.ts';
import { readConnections } from '../../electron/engine/connections/transfer.ts';
import { settleLogin } from '../../electron/engine/connections/url-login.ts';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import { profileSchema } from '../../shared/model/connection.ts';
import type { Profile } from '../../shared/model/connection.ts';
import { startIssuer } from '../servers/issuer.ts';
import { startRegistryMock } from '../servers/registry-mock.ts';
import { scratchFolder } from '../support/engine.ts';

const folder = scratchFolder();
const { signal } = new AbortController();
const secret = 'hush';
const issuer = await startIssuer({ secret });
afterAll(() => issuer[Symbol.asyncDispose]());

async function importOf(properties: string) {
  const file = join(folder, 'client.properties');
  writeFileSync(file, `bootstrap.servers=one:9092\n${properties}\n`);
  return (await readConnections(file, undefined))[0]!;
}

async function clientOf(given: Profile) {
  const { profile } = settleLogin({ profile: given });
  const path = await openNetworkPath(profile, () => Promise.resolve(secret));
  const client = new RegistryClient(profile.schemaRegistry!, path.network);
  onTestFinished(() => [client, path].forEach((one) => one.close()));
  return client;
}

/** Who the registry was told is asking. */
async function seenWith(profileFor: (url: string) => Promise<Profile>) {
  await using registry = await startRegistryMock();
  let seen: Record<string, string> = {};
  registry.refusal = ({ headers }) => void (seen = headers as typeof seen);
  await (await clientOf(await profileFor(registry.url))).subjects(signal);
  const [scheme, credentials = ''] = seen.authorization?.split(' ') ?? [];
  const claims = credentials.split('.')[1];
  const { sub, scope } = claims ? JSON.parse(Buffer.from(claims, 'base64url').toString()) : {};
  const who = scheme === 'Basic' ? atob(credentials) : claims ? `${sub} to ${scope}` : credentials;
  return [who, seen['target-sr-cluster'], seen['confluent-identity-pool-id']].filter(Boolean).join(', ');
}

const CLOUD = `security.protocol=SASL_SSL
sasl.mechanism=OAUTHBEARER
sasl.oauthbearer.token.endpoint.url=${issuer.url}/token
sasl.jaas.config=OAuthBearerLoginModule required clientId='viewer' scope='read' clientSecret='${secret}' extension_logicalCluster='lkc-1' extension_identityPoolId='pool-1';
bearer.auth.logical.cluster=lsrc-1
bearer.auth.credentials.source=`;

test.each([
  ['an inherited token', `${CLOUD}SASL_OAUTHBEARER_INHERIT`, 'viewer to read, lsrc-1, pool-1'],
  [
    'an inherited client with another scope',
    `${CLOUD}SASL_OAUTHBEARER_INHERIT\nbearer.auth.scope=write`,
    'viewer to write, lsrc-1, pool-1',
  ],
  [
    'a client of its own',
    `${CLOUD}OAUTHBEARER
bearer.auth.issuer.endpoint.url=${issuer.url}/token
bearer.auth.client.id=admin
bearer.auth.client.secret=${secret}
bearer.auth.scope=write
bearer.auth.identity.pool.id=pool-2`,
    'admin to write, lsrc-1, pool-2',
  ],
  [
    'a static token',
    'schema.registry.bearer.auth.credentials.source=STATIC_TOKEN\nschema.registry.bearer.auth.token=hush',
    'hush',
  ],
  [
    "the brokers' password",
    `security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.username=ana\nsasl.password=hush\nbasic.auth.credentials.source=SASL_INHERIT`,
    'ana:hush',
  ],
  ['a source that is Java code, and so nothing', `${CLOUD}CUSTOM`, ''],
])('an imported registry is sent %s, also where its first server is down', async (_what, properties, expected) => {
  const down = `http://${LOOPBACK}:${await freePort()}`;
  const seen = await seenWith(async (url) => {
    const imported = await importOf(`${properties}\nschema.registry.url=${down}, ${url}`);
    expect(JSON.stringify(imported)).not.toContain(secret);
    expect(imported.notes.join().includes('left out')).toBe(expected === '');
    return imported.profile;
  });
  expect(seen).toBe(expected);
});

test("a config provider's reference is not taken for a user and password", async () => {
  const { profile, notes } = await importOf('schema.registry.url=http://one\nbasic.auth.user.info=${env:KEY}');
  expect([profile.schemaRegistry?.username, notes]).toEqual([undefined, [expect.stringContaining('config provider')]]);
});

test('flags replace the saved way to sign in, and a token that the connection lacks is not shared', async () => {
  const withFlags = (url: string, flags: object) => {
    const base = { name: 'a', url: 'kafka://one', schemaRegistry: { url, username: 'saved' } };
    return Promise.resolve(profileSchema.parse({ ...base, ...accessFromFlags(new Flags(flags), base) }));
  };
  const oauth2 = {
    registryOauthTokenUrl: `${issuer.url}/token`,
    registryOauthClientId: 'admin',
    registryOauthSecretStdin: true,
    registryOauthScope: 'read',
    registryCluster: 'lsrc-1',
    registryIdentityPool: 'pool-1',
  };
  expect(await seenWith((url) => withFlags(url, oauth2))).toBe('admin to read, lsrc-1, pool-1');
  expect(await seenWith((url) => withFlags(url, { registrySharedToken: true, tokenStdin: true }))).toBe(secret);
  await expect(seenWith((url) => withFlags(url, { registrySharedToken: true }))).rejects.toThrow('no token to share');
  expect(() => withFlags('http://one', { ...oauth2, registryUser: 'ana' })).toThrow('one way');
});

async function twoContexts() {
  const registry = await startRegistryMock();
  onTestFinished(() => registry[Symbol.asyncDispose]());
  registry.register('other-value', { schema: '"int"' });
  registry.register(':.linked:orders-value', { schema: '"string"' });
  const client = await clientOf(profileSchema.parse({ name: 'a', url: 'kafka://one', schemaRegistry: registry }));
  return { registry, decoding: () => new RegistrySchemas(client, 'orders').decoding('1', signal) };
}

test.each([429, 500, 503])(
  "a %d for the contexts does not pass for none, which would give another's schema",
  async (status) => {
    const { registry, decoding } = await twoContexts();
    registry.refusal = ({ url }) => (url === '/contexts' ? status : undefined);
    expect(await decoding()).toEqual({ unsupported: expect.stringMatching(`is away.*${status}`) });
  },
);

test("a user who may read only the topic's own subject finds its context", async () => {
  const { registry, decoding } = await twoContexts();
  registry.refusal = ({ url = '' }) =>
    url.startsWith('/subjects/') && !url.includes('linked%3Aorders-value') ? 403 : undefined;
  expect(await decoding()).toMatchObject({ value: { schema: '"string"' } });
});
