import { resolve } from 'node:path';
import { Option } from 'commander';
import type { InputOf } from '../../shared/contract/api.ts';
import { parseSaslExtensions } from '../../shared/input/sasl-extensions.ts';
import { MECHANISMS } from '../../shared/model/connection.ts';
import type { SecretSource } from '../../shared/model/connection.ts';
import { WeirError } from '../../shared/model/errors.ts';
import { SECRET_NAMES, SECRET_SLOTS, tlsSecrets } from '../../shared/model/secrets.ts';
import type { SecretSlot, TlsOwner } from '../../shared/model/secrets.ts';

export type ProfileInput = InputOf<'connections.save'>['profile'];
type BaseProfile = Partial<ProfileInput>;
type RegistryInput = NonNullable<ProfileInput['schemaRegistry']>;

/** What each secret's flags start with. */
export const SECRET_FLAGS: Record<SecretSlot, string> = {
  token: 'token',
  password: 'password',
  seed: 'nkey',
  creds: 'creds',
  clientSecret: 'oauth-secret',
  awsSecretKey: 'aws-secret-key',
  awsSessionToken: 'aws-session-token',
  trustStorePassword: 'truststore-password',
  keyStorePassword: 'keystore-password',
  keyPassphrase: 'key-passphrase',
  registryPassword: 'registry-password',
  registryToken: 'registry-token',
  registryClientSecret: 'registry-oauth-secret',
  registryTrustStorePassword: 'registry-truststore-password',
  registryKeyStorePassword: 'registry-keystore-password',
  registryKeyPassphrase: 'registry-key-passphrase',
  sshPassphrase: 'ssh-passphrase',
  tunnelPassword: 'tunnel-password',
};

const FLAGS = {
  '--user <name>': 'sign in as this user, with a password',
  '--mechanism <name>': `Kafka's SASL mechanism for it: ${MECHANISMS.join(', ')} (default: plain)`,
  '--oauth-issuer <url>': 'get tokens from this OAuth2 issuer',
  '--oauth-token-url <url>': 'or from this token endpoint, without discovery',
  '--oauth-client-id <id>': 'as this client',
  '--oauth-audience <text>': 'for this audience',
  '--oauth-scope <text>': 'with this scope',
  '--oauth-extensions <list>': 'send Kafka these with the token: NAME=VALUE,...',
  '--aws-iam': "sign in to Amazon MSK, by default with the environment's credentials",
  '--aws-region <name>': "in this region (default: the one in the brokers' names)",
  '--aws-profile <name>': 'with this profile',
  '--aws-access-key-id <id>': 'or with this access key',
  '--aws-role <arn>': 'and assume this role',
  '--aws-role-session <name>': 'under this session name (default: weir)',
  '--aws-external-id <text>': 'with this external id',
  '--ca-file <path>': 'trust these authorities: PEM, or a JKS or PKCS #12 trust store',
  '--cert-file <path>': 'show this client certificate',
  '--key-file <path>': 'with this key: PEM, or a JKS or PKCS #12 key store',
  '--key-alias <name>': 'the key to use, if the store holds several',
  '--skip-hostname-check': 'accept a trusted certificate that is for another name',
  '--insecure': "do not verify the server's certificate",
  '--ssh <[user@]host[:port]>': 'connect through this SSH server',
  '--ssh-key <path>': 'sign in to it with this key (default: the SSH agent)',
  '--ssh-known-hosts <path>': 'find its host key here (default: ~/.ssh/known_hosts)',
  '--ssh-fingerprint <SHA256:...>': 'or accept only this host key',
  '--socks5 <[user@]host[:port]>': 'connect through this SOCKS5 proxy',
  '--registry <url>': 'decode messages with this schema registry; several go between commas',
  '--registry-user <name>': "the registry's user, for basic authentication",
  '--registry-shared-token': "or send it the connection's own token",
  '--registry-oauth-token-url <url>': 'or get tokens for it from this endpoint',
  '--registry-oauth-client-id <id>': 'as this client',
  '--registry-oauth-scope <text>': 'with this scope',
  '--registry-cluster <id>': "with a token, Confluent Cloud's id of the registry: lsrc-...",
  '--registry-identity-pool <id>': 'and the identity pool',
  '--registry-ca-file <path>': 'as --ca-file, for a registry with TLS files of its own',
  '--registry-cert-file <path>': 'as --cert-file',
  '--registry-key-file <path>': 'as --key-file',
  '--registry-key-alias <name>': 'as --key-alias',
};

/** Every command takes them, but only `weir connection` lists them. */
export function accessOptions(): Option[] {
  const sources = Object.values(SECRET_FLAGS).flatMap((flag) =>
    ['env', 'file', 'command'].map((from) => `--${flag}-${from} <text>`),
  );
  return [...Object.keys(FLAGS), ...sources].map((flag) => new Option(flag).hideHelp());
}

export function accessHelp(): string {
  const row = (flag: string, meaning: string): string => `  ${flag.padEnd(34)} ${meaning}`;
  return [
    '\nSigning in, TLS and tunnels (any command takes these for one run):',
    ...Object.entries(FLAGS).map(([flag, meaning]) => row(flag, meaning)),
    '\nSecrets: end the flag with -env NAME, -file PATH or -command COMMAND. When saving,',
    '-stdin reads the secret once and keeps it in the OS keychain.',
    ...SECRET_SLOTS.map((slot) => row(`--${SECRET_FLAGS[slot]}-...`, `the ${SECRET_NAMES[slot]}`)),
  ].join('\n');
}

function wrong(message: string): WeirError {
  return new WeirError('INVALID_INPUT', message);
}

function defined<T extends object>(fields: T): { [Name in keyof T]?: Exclude<T[Name], undefined> } {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as never;
}

function isEmpty(fields: object): boolean {
  return Object.keys(fields).length === 0;
}

/** Reads commander's values by the flags' own names. */
export class Flags {
  readonly #values: Record<string, unknown>;

  constructor(values: object) {
    this.#values = { ...values };
  }

  text(flag: string): string | undefined {
    return this.#values[flag.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase())] as string | undefined;
  }

  isSet(flag: string): true | undefined {
    return this.text(flag) === undefined ? undefined : true;
  }

  path(flag: string): string | undefined {
    return this.isSet(flag) && resolve(this.text(flag)!);
  }

  secret(slot: SecretSlot): SecretSource | undefined {
    const flag = SECRET_FLAGS[slot];
    const [name, path, command] = [this.text(`${flag}-env`), this.path(`${flag}-file`), this.text(`${flag}-command`)];
    const sources: SecretSource[] = [];
    if (name !== undefined) sources.push({ kind: 'env', name });
    if (path !== undefined) sources.push({ kind: 'file', path });
    if (command !== undefined) sources.push({ kind: 'command', command });
    if (this.isSet(`${flag}-stdin`)) sources.push({ kind: 'held' });
    if (sources.length > 1) throw wrong(`Give one source for the ${SECRET_NAMES[slot]}, not several.`);
    return sources[0];
  }
}

function passwordLogin(flags: Flags, { login }: BaseProfile): BaseProfile['login'] {
  const named = flags.text('mechanism')?.toLowerCase();
  const mechanism = MECHANISMS.find((known) => known === named);
  if (named !== undefined && !mechanism) throw wrong(`--mechanism is one of ${MECHANISMS.join(', ')}.`);
  const given = defined({ username: flags.text('user'), password: flags.secret('password'), mechanism });
  // The user may yet come from the URL.
  return isEmpty(given)
    ? undefined
    : { ...(login?.kind === 'password' ? login : { kind: 'password', username: '' }), ...given };
}

function oauth2Login(flags: Flags, { login }: BaseProfile): BaseProfile['login'] {
  const issuer = defined({ issuerUrl: flags.text('oauth-issuer'), tokenUrl: flags.text('oauth-token-url') });
  const given = defined({
    ...issuer,
    clientId: flags.text('oauth-client-id'),
    clientSecret: flags.secret('clientSecret'),
    audience: flags.text('oauth-audience'),
    scope: flags.text('oauth-scope'),
  });
  if (isEmpty(given)) return undefined;
  if (issuer.issuerUrl && issuer.tokenUrl) throw wrong('Give --oauth-issuer or --oauth-token-url, not both.');
  const replaced = isEmpty(issuer) ? {} : { issuerUrl: undefined, tokenUrl: undefined };
  const { clientId, clientSecret, ...rest } = { ...(login?.kind === 'oauth2' ? login : {}), ...replaced, ...given };
  if (clientId && clientSecret) return { ...rest, kind: 'oauth2', clientId, clientSecret };
  throw wrong('OAuth2 needs --oauth-client-id, and --oauth-secret-env, -file or -command.');
}

function awsLogin(flags: Flags, { login }: BaseProfile): BaseProfile['login'] {
  const given = defined({
    region: flags.text('aws-region'),
    profile: flags.text('aws-profile'),
    accessKeyId: flags.text('aws-access-key-id'),
    secretAccessKey: flags.secret('awsSecretKey'),
    sessionToken: flags.secret('awsSessionToken'),
    roleArn: flags.text('aws-role'),
    roleSessionName: flags.text('aws-role-session'),
    externalId: flags.text('aws-external-id'),
  });
  // With --aws-iam the login starts afresh, which is the way back to the environment's credentials.
  if (flags.isSet('aws-iam')) return { kind: 'aws-iam', ...given };
  if (isEmpty(given)) return undefined;
  const replaced = (given.profile ?? given.accessKeyId) !== undefined && {
    profile: undefined,
    accessKeyId: undefined,
    secretAccessKey: undefined,
    sessionToken: undefined,
  };
  return { ...(login?.kind === 'aws-iam' && login), ...replaced, ...given, kind: 'aws-iam' };
}

function signIn(flags: Flags, base: BaseProfile): BaseProfile {
  const [token, seed, contents] = [flags.secret('token'), flags.secret('seed'), flags.secret('creds')];
  const logins: BaseProfile['login'][] = [
    passwordLogin(flags, base),
    oauth2Login(flags, base),
    awsLogin(flags, base),
    seed && { kind: 'nkey', seed },
    contents && { kind: 'creds', contents },
  ];
  const ways = [token, ...logins].filter(Boolean).length;
  if (ways > 1) throw wrong('Give the flags of one way to sign in, not several.');
  const login = logins.find(Boolean);
  const extensions = flags.text('oauth-extensions');
  return {
    ...(ways > 0 && { token, login }),
    ...(login && login.kind !== 'oauth2' && { saslExtensions: undefined }),
    ...(extensions !== undefined && { saslExtensions: parseSaslExtensions(extensions) }),
  };
}

function tlsFiles(flags: Flags, owner: TlsOwner): NonNullable<BaseProfile['tls']> {
  const prefix = owner === 'registry' ? 'registry-' : '';
  return defined({
    caFile: flags.path(`${prefix}ca-file`),
    certFile: flags.path(`${prefix}cert-file`),
    keyFile: flags.path(`${prefix}key-file`),
    keyAlias: flags.text(`${prefix}key-alias`),
    ...tlsSecrets(owner, (slot) => flags.secret(slot)),
  });
}

function tls(flags: Flags, base: BaseProfile): BaseProfile {
  const given = defined({
    ...tlsFiles(flags, 'connection'),
    skipHostnameCheck: flags.isSet('skip-hostname-check'),
    allowInsecure: flags.isSet('insecure'),
  });
  return isEmpty(given) ? {} : { tls: { ...base.tls, ...given } };
}

function server(flag: string, text: string, defaultPort: number): { host: string; port: number; username?: string } {
  const [, username, bracketed, named, port] =
    /^(?:([^:\s]+)@)?(?:\[([\da-f:.]+)\]|([^\s:@/]+))(?::(\d+))?$/i.exec(text) ?? [];
  const host = bracketed ?? named;
  if (!host)
    throw wrong(
      `Write ${flag} as [USER@]HOST[:PORT], and give a password with --tunnel-password-env, -file or -command.`,
    );
  return { host, port: Number(port ?? defaultPort), ...defined({ username }) };
}

function tunnel(flags: Flags, base: BaseProfile): BaseProfile {
  const [ssh, socks5] = [flags.text('ssh'), flags.text('socks5')];
  if (ssh !== undefined && socks5 !== undefined) throw wrong('Give --ssh or --socks5, not both.');
  // What was saved for one server is not for another.
  let chosen = base.tunnel;
  if (ssh !== undefined) chosen = { kind: 'ssh', ...server('--ssh', ssh, 22) };
  if (socks5 !== undefined) chosen = { kind: 'socks5', ...server('--socks5', socks5, 1080) };
  const password = defined({ password: flags.secret('tunnelPassword') });
  const ofSsh = defined({
    keyFile: flags.path('ssh-key'),
    passphrase: flags.secret('sshPassphrase'),
    knownHostsFile: flags.path('ssh-known-hosts'),
    fingerprint: flags.text('ssh-fingerprint'),
  });
  if (!isEmpty(ofSsh) && chosen?.kind !== 'ssh') throw wrong('Name the SSH server with --ssh.');
  if (!isEmpty(password) && !chosen) throw wrong('Name the tunnel with --ssh or --socks5.');
  return chosen ? { tunnel: { ...chosen, ...password, ...ofSsh } } : {};
}

function registryOauth2(flags: Flags, saved: RegistryInput['bearer']): RegistryInput['bearer'] {
  const given = defined({
    tokenUrl: flags.text('registry-oauth-token-url'),
    clientId: flags.text('registry-oauth-client-id'),
    clientSecret: flags.secret('registryClientSecret'),
    scope: flags.text('registry-oauth-scope'),
  });
  if (isEmpty(given)) return undefined;
  const { tokenUrl, clientId, clientSecret, scope } = { ...(saved?.kind === 'oauth2' ? saved : {}), ...given };
  if (tokenUrl && clientId && clientSecret) return { kind: 'oauth2', tokenUrl, clientId, clientSecret, scope };
  throw wrong(
    'OAuth2 for the registry needs --registry-oauth-token-url, --registry-oauth-client-id, and --registry-oauth-secret-env, -file or -command.',
  );
}

/** One way to sign in replaces another that was saved. */
function registrySignIn(flags: Flags, saved: RegistryInput | undefined): Partial<RegistryInput> {
  const basic = defined({ username: flags.text('registry-user'), password: flags.secret('registryPassword') });
  const token = flags.secret('registryToken');
  const [bearer, other] = [
    flags.isSet('registry-shared-token') && ({ kind: 'shared' } as const),
    token && ({ kind: 'token', token } as const),
    registryOauth2(flags, saved?.bearer),
  ].filter((way) => way !== undefined);
  if (other ?? (bearer && !isEmpty(basic))) throw wrong('Give the flags of one way to sign in to the registry.');
  return {
    ...(bearer && { bearer, username: undefined, password: undefined }),
    ...(!isEmpty(basic) && { ...basic, bearer: undefined }),
    ...defined({
      logicalCluster: flags.text('registry-cluster'),
      identityPoolId: flags.text('registry-identity-pool'),
    }),
  };
}

function registry(flags: Flags, { schemaRegistry: saved }: BaseProfile): BaseProfile {
  const named = flags.text('registry');
  if (named === '') return { schemaRegistry: undefined };
  // Credentials that were saved for one registry are not for another.
  const kept: BaseProfile['schemaRegistry'] = named === undefined || named === saved?.url ? saved : { url: named };
  const [given, files] = [registrySignIn(flags, kept), tlsFiles(flags, 'registry')];
  if (named === undefined && isEmpty(given) && isEmpty(files)) return {};
  if (!kept) throw wrong('Name the schema registry with --registry.');
  return { schemaRegistry: { ...kept, ...given, ...(!isEmpty(files) && { tls: { ...kept.tls, ...files } }) } };
}

/** The parts of a profile that these flags set, laid over `base`. */
export function accessFromFlags(flags: Flags, base: BaseProfile): BaseProfile {
  return { ...signIn(flags, base), ...tls(flags, base), ...tunnel(flags, base), ...registry(flags, base) };
}
