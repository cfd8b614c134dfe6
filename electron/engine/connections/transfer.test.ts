import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { sourcesOf } from '../../../shared/model/secrets.ts';
import { importedSecret } from './import/imported.ts';
import { readConnections } from './transfer.ts';

const folder = mkdtempSync(join(tmpdir(), 'weir-import-'));
afterAll(() => rmSync(folder, { recursive: true }));
const file = join(folder, 'client.conf');
const imported = { kind: 'imported', path: file };

async function importOf(contents: string | Buffer) {
  writeFileSync(file, contents);
  const { profile, notes } = (await readConnections(file, undefined))[0]!;
  const slots = [...sourcesOf(profile)].filter(([, { kind }]) => kind === 'imported');
  return { profile, notes, secrets: await Promise.all(slots.map(([slot]) => importedSecret(file, slot))) };
}

const PULSAR = `webServiceUrl=https://one:8443/
brokerServiceUrl=pulsar+ssl://one:6651,two:6651/
authPlugin=org.apache.pulsar.client.impl.auth.AuthenticationToken
authParams=token:a.b.c
tlsAllowInsecureConnection=false
tlsEnableHostnameVerification=true
tlsTrustCertsFilePath=certs/ca.pem
tlsKeyFilePath=
`;
const KAFKA = `bootstrap.servers=SASL_SSL://one:9093, two:9093
security.protocol=SASL_SSL
sasl.mechanism=SCRAM-SHA-512
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username="ana" password="p #=;'s";
ssl.truststore.type=PEM
ssl.truststore.location=/etc/kafka/ca.pem
ssl.endpoint.identification.algorithm=
schema.registry.url=https://registry
basic.auth.user.info=key:se:cret
`;
const EXPECTED = {
  Pulsar: {
    profile: {
      url: 'pulsar+ssl://one:6651,two:6651',
      adminUrl: 'https://one:8443',
      token: imported,
      tls: { caFile: join(folder, 'certs/ca.pem') },
    },
    secrets: ['a.b.c'],
  },
  Kafka: {
    profile: {
      url: 'kafka+ssl://one:9093,two:9093',
      login: { kind: 'password', mechanism: 'scram-sha-512', username: 'ana', password: imported },
      tls: { caFile: '/etc/kafka/ca.pem', skipHostnameCheck: true },
      schemaRegistry: { url: 'https://registry', username: 'key', password: imported },
    },
    secrets: ["p #=;'s", 'se:cret'],
  },
};

const eachLine = (change: (name: string, value: string) => string) => (text: string) =>
  text.replace(/^(.*?)=(.*)$/gm, (_, name: string, value: string) => change(name, value));
const SPELLINGS: Record<string, (text: string) => string | Buffer> = {
  'as it is': (text) => text,
  'with CRLF and a byte order mark': (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`,
  'with CR': (text) => text.replaceAll('\n', '\r'),
  'in UTF-16': (text) => Buffer.from(`\uFEFF${text}`, 'utf16le'),
  'with spaces': eachLine((name, value) => ` \t${name}  = \t${value}  `),
  'with colons': eachLine((name, value) => `${name}: ${value}`),
  'in double quotes': eachLine((name, value) => `${name}="${value}"`),
  'in single quotes': eachLine((name, value) => `${name}='${value}'`),
  'with comment lines': eachLine((name, value) => `# ${name}=old \\\n\n  ! note\n${name}=${value}`),
  'with comments after values': eachLine(
    (name, value) => `${name}=${name.includes('info') ? `"${value}"` : value}  # note`,
  ),
  'with continued lines': eachLine((name, value) => `${name}=\\\r\n    ${value.replace(/ (?=\w+=)/g, ' \\\n\t')}`),
  'as Java stores it': eachLine((name, value) => `${name}=${value.replace(/[:=#]/g, '\\$&')}`),
};

describe.each([
  ['Pulsar', PULSAR],
  ['Kafka', KAFKA],
] as const)("%s's file", (client, text) => {
  test.each(Object.entries(SPELLINGS))('gives the same %s', async (_how, spell) => {
    const { profile, secrets } = await importOf(spell(text));
    const { profile: expected, secrets: expectedSecrets } = EXPECTED[client];
    expect({ profile, secrets }).toEqual({
      profile: { name: 'client', namespaces: [], readOnly: true, ...expected },
      secrets: expectedSecrets,
    });
  });
});

const pulsarWith = (plugin: string, parameters: string) =>
  `brokerServiceUrl=pulsar://one\nauthPlugin=a.${plugin}\nauthParams=${parameters}`;
const kafkaWith = (...lines: string[]) => ['bootstrap.servers=one', 'security.protocol=SASL_SSL', ...lines].join('\n');
const KEY = JSON.stringify({ client_id: 'weir', client_secret: 's', issuer_url: 'https://login' });
writeFileSync(join(folder, 'key.json'), KEY);
const oauth2 = { kind: 'oauth2', clientId: 'weir', clientSecret: imported };

test.each([
  [
    'a token file',
    pulsarWith('AuthenticationToken', 'file:///run/token'),
    { token: { kind: 'file', path: '/run/token' } },
    [],
  ],
  ['a token in JSON', pulsarWith('AuthenticationToken', '{"token": "s"}'), { token: imported }, ['s']],
  [
    'a client certificate',
    pulsarWith('AuthenticationTls', String.raw`tlsCertFile:/c.pem, tlsKeyFile:/k.pem`),
    { tls: { certFile: '/c.pem', keyFile: '/k.pem' } },
    [],
  ],
  [
    'an OAuth2 key file',
    pulsarWith('AuthenticationOAuth2', '{"privateKey":"key.json","audience":"urn:a"}'),
    { login: { ...oauth2, issuerUrl: 'https://login', audience: 'urn:a' } },
    ['s'],
  ],
  [
    'an OAuth2 key in a data URL',
    pulsarWith('AuthenticationOAuth2', `{"privateKey":"data:application/json;base64,${btoa(KEY)}"}`),
    { login: oauth2 },
    ['s'],
  ],
  [
    'OAUTHBEARER',
    kafkaWith(
      'sasl.mechanism=OAUTHBEARER',
      'sasl.oauthbearer.token.endpoint.url=https://login/token',
      "sasl.jaas.config=M required clientId='weir' clientSecret='s' scope=read;",
    ),
    { login: { ...oauth2, tokenUrl: 'https://login/token', scope: 'read' } },
    ['s'],
  ],
  [
    'escapes in a JAAS password',
    kafkaWith('sasl.mechanism=plain', String.raw`sasl.jaas.config=M required username = a password="\\"\\\\\u00e9";`),
    { login: { username: 'a' } },
    ['"\\é'],
  ],
  [
    'a password from the environment',
    kafkaWith('sasl.mechanism=PLAIN', 'sasl.jaas.config=M required username="a" password="${env:PASS}";'),
    { login: { password: { kind: 'env', name: 'PASS' } } },
    [],
  ],
  [
    'a Windows path',
    'brokerServiceUrl=pulsar+ssl://one\ntlsTrustCertsFilePath=C:\\tls\\root.pem',
    { tls: { caFile: 'C:\\tls\\root.pem' } },
    [],
  ],
  [
    'a NATS password',
    '\uFEFF{"url": "nats://one:4222, nats://two", "user": "ana", "password": "s", "token": "", "ca": "/ca.pem"}\r\n',
    { url: 'tls://one:4222,two', login: { username: 'ana', password: imported }, tls: { caFile: '/ca.pem' } },
    ['s'],
  ],
  ['a NATS context with comments', '// prod\n{\n  # old\n  "url": "one",\r\n}', { url: 'nats://one' }, []],
  ['a NATS token in the URL', '{"url": "nats://s@one"}', { url: 'nats://one', token: imported }, ['s']],
  [
    'NATS creds and a proxy',
    '{"url": "one", "creds": "/a.creds", "socks_proxy": "socks5://ana:s@proxy"}',
    { login: { kind: 'creds', contents: { kind: 'file', path: '/a.creds' } }, tunnel: { host: 'proxy', port: 1080 } },
    ['s'],
  ],
  [
    "librdkafka's OAuth extensions",
    'bootstrap.servers=one\nsecurity.protocol=SASL_SSL\nsasl.mechanisms=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=file:/token\nsasl.oauthbearer.extensions=logicalCluster=lkc-1, identityPoolId=pool-a,pool-b',
    { token: { kind: 'file' }, saslExtensions: { logicalCluster: 'lkc-1', identityPoolId: 'pool-a,pool-b' } },
    [],
  ],
  [
    'MSK by OAUTHBEARER, with a role',
    `bootstrap.servers=one
security.protocol=SASL_SSL
sasl.mechanism=OAUTHBEARER
sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler
sasl.jaas.config=OAuthBearerLoginModule required awsRoleArn="arn:aws:iam::1:role/a" awsRoleAccessKeyId="ID" awsRoleSecretAccessKey="s/+";`,
    { login: { kind: 'aws-iam', roleArn: 'arn:aws:iam::1:role/a', accessKeyId: 'ID' } },
    ['s/+'],
  ],
  [
    'store passwords from a variable and from another config provider',
    'bootstrap.servers=one\nsecurity.protocol=SSL\nssl.keystore.location=/k.jks\nssl.keystore.password=${env:STORE}\nssl.key.password=${file:/secrets:key}',
    { tls: { keyStorePassword: { kind: 'env', name: 'STORE' }, keyPassphrase: { kind: 'held' } } },
    [],
  ],
])('%s is imported', async (_what, text, profile, secrets) => {
  expect(await importOf(text)).toMatchObject({ profile, secrets });
});

test.each([
  ['Kerberos', kafkaWith(), /GSSAPI/],
  ['an unknown plugin', pulsarWith('AuthenticationAthenz', ''), /Athenz/],
  ['a misspelt protocol', 'bootstrap.servers=one\nsecurity.protocol=SASL-SSL', /security\.protocol/],
  ['an empty file', '', /no brokerServiceUrl or bootstrap\.servers/],
  ['a newer export', '{"weirConnections": 2}', /another version/],
])('%s is refused with its cause', async (_what, text, words) => {
  await expect(importOf(text)).rejects.toSatisfy(
    (error: { code: string; message: string; hint?: string }) =>
      error.code === 'INVALID_INPUT' && words.test(`${error.message} ${error.hint}`),
  );
});

test('a secret follows its file, and is missed by name when it is gone', async () => {
  await importOf(PULSAR);
  writeFileSync(file, PULSAR.replace('a.b.c', 'renewed'));
  expect(await importedSecret(file, 'token')).toBe('renewed');
  writeFileSync(file, 'brokerServiceUrl=pulsar://one');
  await expect(importedSecret(file, 'token')).rejects.toMatchObject({
    code: 'SECRET_UNAVAILABLE',
    message: expect.stringContaining(file),
  });
});

test("a connection that release 0.1.0 imported still finds its key store's password", async () => {
  await importOf('bootstrap.servers=one\nsecurity.protocol=SSL\nssl.keystore.location=k.p12\nssl.keystore.password=pw');
  expect(await importedSecret(file, 'keyPassphrase')).toBe('pw');
});

describe('MSK signs in as Java would', () => {
  const role = 'awsRoleArn="arn:aws:iam::1:role/a"';
  const key = 'awsRoleAccessKeyId="ID" awsRoleSecretAccessKey="s"';
  const mskWith = (options: string) =>
    kafkaWith('sasl.mechanism=AWS_MSK_IAM', `sasl.jaas.config=IAMLoginModule required ${options};`);

  test.each([
    [`awsProfileName="ana" ${role}`, { profile: 'ana' }],
    [`awsProfileName="ana" ${role} ${key}`, { profile: 'ana' }],
    ['awsProfileName="ana" awsRoleSessionName="job"', { profile: 'ana' }],
    [key, {}],
  ])('with %s, and says what it left out', async (options, login) => {
    const { profile, notes } = await importOf(mskWith(options));
    expect(profile.login).toEqual({ kind: 'aws-iam', ...login });
    expect(notes[0]).toContain('awsRole options were left out');
  });

  test("and an export says that it sends a token made from this computer's credentials", async () => {
    const login = { kind: 'aws-iam', roleArn: 'arn:aws:iam::1:role/a' };
    const connections = [{ name: 'msk', url: 'kafka+ssl://one', login }];
    expect((await importOf(JSON.stringify({ weirConnections: 1, connections }))).notes).toEqual([
      "The AWS credentials come from the environment, or AWS's default profile.",
      'It assumes the role arn:aws:iam::1:role/a.',
    ]);
  });
});

test('stores that the protocol does not use are said to be left out', async () => {
  const { profile, notes } = await importOf('bootstrap.servers=one\nssl.truststore.location=trust.jks');
  expect(profile.tls).toBeUndefined();
  expect(notes).toEqual(['The TLS settings were left out, since security.protocol is PLAINTEXT.']);
});
