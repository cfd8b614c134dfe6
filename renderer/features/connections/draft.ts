import type { InputOf } from '../../../shared/contract/api.ts';
import { parseCount } from '../../../shared/input/number.ts';
import { formatSaslExtensions, parseSaslExtensions } from '../../../shared/input/sasl-extensions.ts';
import { loginKindOf } from '../../../shared/model/connection.ts';
import type { BrokerKind, LoginKind, MECHANISMS, Profile, SecretSource } from '../../../shared/model/connection.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { heldSlots, SECRET_NAMES, SECRET_SLOTS, sourcesOf, tlsSecrets } from '../../../shared/model/secrets.ts';
import type { SecretSlot, Secrets, TlsOwner } from '../../../shared/model/secrets.ts';
import { splitCredentials } from '../../../shared/model/url-credentials.ts';

export interface SecretField {
  kind: SecretSource['kind'];
  /** The secret itself, or the variable, file or command that gives it. */
  text: string;
  /** Whether the engine holds one already, which stays unless another is typed. */
  kept: boolean;
}

function textsOf(profile: Partial<Profile>): Record<TextName, string | undefined> {
  const { login, tls, tunnel, schemaRegistry } = profile;
  const oauth2 = login?.kind === 'oauth2' ? login : undefined;
  const aws = login?.kind === 'aws-iam' ? login : undefined;
  const ssh = tunnel?.kind === 'ssh' ? tunnel : undefined;
  const ofRegistry = schemaRegistry?.bearer?.kind === 'oauth2' ? schemaRegistry.bearer : undefined;
  return {
    name: profile.name,
    label: profile.label,
    url: profile.url,
    adminUrl: profile.adminUrl,
    listenerName: profile.listenerName,
    namespaces: profile.namespaces?.join(', '),
    readRate: profile.maxMessagesPerSecond?.toString(),
    username: login?.kind === 'password' ? login.username : undefined,
    issuer: oauth2?.tokenUrl ?? oauth2?.issuerUrl,
    clientId: oauth2?.clientId,
    audience: oauth2?.audience,
    scope: oauth2?.scope,
    saslExtensions: formatSaslExtensions(profile.saslExtensions),
    awsRegion: aws?.region,
    awsProfile: aws?.profile,
    awsAccessKeyId: aws?.accessKeyId,
    awsRole: aws?.roleArn,
    awsRoleSession: aws?.roleSessionName,
    awsExternalId: aws?.externalId,
    registryUrl: schemaRegistry?.url,
    registryUser: schemaRegistry?.username,
    registryTokenUrl: ofRegistry?.tokenUrl,
    registryClientId: ofRegistry?.clientId,
    registryScope: ofRegistry?.scope,
    registryCluster: schemaRegistry?.logicalCluster,
    registryPool: schemaRegistry?.identityPoolId,
    caFile: tls?.caFile,
    certFile: tls?.certFile,
    keyFile: tls?.keyFile,
    keyAlias: tls?.keyAlias,
    registryCaFile: schemaRegistry?.tls?.caFile,
    registryCertFile: schemaRegistry?.tls?.certFile,
    registryKeyFile: schemaRegistry?.tls?.keyFile,
    registryKeyAlias: schemaRegistry?.tls?.keyAlias,
    tunnelHost: tunnel?.host,
    tunnelPort: tunnel?.port.toString(),
    tunnelUser: tunnel?.username,
    sshKeyFile: ssh?.keyFile,
    hostKey: ssh?.fingerprint ?? ssh?.knownHostsFile,
  };
}

export type TextName =
  | 'name'
  | 'label'
  | 'url'
  | 'adminUrl'
  | 'listenerName'
  | 'namespaces'
  | 'readRate'
  | 'username'
  | 'issuer'
  | 'clientId'
  | 'audience'
  | 'scope'
  | 'saslExtensions'
  | 'awsRegion'
  | 'awsProfile'
  | 'awsAccessKeyId'
  | 'awsRole'
  | 'awsRoleSession'
  | 'awsExternalId'
  | 'registryUrl'
  | 'registryUser'
  | 'registryTokenUrl'
  | 'registryClientId'
  | 'registryScope'
  | 'registryCluster'
  | 'registryPool'
  | 'caFile'
  | 'certFile'
  | 'keyFile'
  | 'keyAlias'
  | 'registryCaFile'
  | 'registryCertFile'
  | 'registryKeyFile'
  | 'registryKeyAlias'
  | 'tunnelHost'
  | 'tunnelPort'
  | 'tunnelUser'
  | 'sshKeyFile'
  | 'hostKey';

type Verify = 'full' | 'ca' | 'none';

/** The connection form's fields, as typed. */
export interface ConnectionFields extends Record<TextName, string>, Record<SecretSlot, SecretField> {
  login: LoginKind | 'none';
  mechanism: (typeof MECHANISMS)[number];
  issuerKind: 'issuerUrl' | 'tokenUrl';
  awsSource: 'environment' | 'profile' | 'key';
  verify: Verify;
  registryLogin: 'password' | 'shared' | 'token' | 'oauth2';
  registryVerify: Verify;
  tunnel: 'none' | 'ssh' | 'socks5';
  sshLogin: 'agent' | 'key' | 'password';
  readOnly: boolean;
  allowUnsupportedWrites: boolean;
  colour: NonNullable<Profile['colour']> | 'none';
}

export const TUNNEL_PORTS = { ssh: 22, socks5: 1080 };

/** The fields that hold the TLS settings of the connection, and those of its schema registry. */
export const TLS_FIELDS = {
  connection: { caFile: 'caFile', certFile: 'certFile', keyFile: 'keyFile', keyAlias: 'keyAlias', verify: 'verify' },
  registry: {
    caFile: 'registryCaFile',
    certFile: 'registryCertFile',
    keyFile: 'registryKeyFile',
    keyAlias: 'registryKeyAlias',
    verify: 'registryVerify',
  },
} as const;

function verifyOf(tls: Profile['tls']): Verify {
  return tls?.allowInsecure ? 'none' : tls?.skipHostnameCheck ? 'ca' : 'full';
}

function toSecretField(source: SecretSource | undefined, slot: SecretSlot): SecretField {
  if (!source) return { kind: slot === 'creds' ? 'file' : 'held', text: '', kept: false };
  if (source.kind === 'held') return { kind: 'held', text: '', kept: true };
  const text = 'path' in source ? source.path : source.kind === 'env' ? source.name : source.command;
  return { kind: source.kind, text, kept: false };
}

export function toFields(profile: Profile | undefined): ConnectionFields {
  const { login, tls, tunnel } = profile ?? {};
  const aws = login?.kind === 'aws-iam' ? login : undefined;
  const sources = profile && sourcesOf(profile);
  const texts = Object.entries(textsOf(profile ?? {})).map(([name, text]) => [name, text ?? '']);
  const secrets = SECRET_SLOTS.map((slot) => [slot, toSecretField(sources?.get(slot), slot)]);
  return {
    ...(Object.fromEntries([...texts, ...secrets]) as Pick<ConnectionFields, TextName | SecretSlot>),
    login: (profile && loginKindOf(profile)) ?? 'none',
    mechanism: (login?.kind === 'password' ? login.mechanism : undefined) ?? 'plain',
    issuerKind: login?.kind === 'oauth2' && login.tokenUrl ? 'tokenUrl' : 'issuerUrl',
    awsSource: aws?.accessKeyId ? 'key' : aws?.profile ? 'profile' : 'environment',
    verify: verifyOf(tls),
    registryLogin: profile?.schemaRegistry?.bearer?.kind ?? 'password',
    registryVerify: verifyOf(profile?.schemaRegistry?.tls),
    tunnel: tunnel?.kind ?? 'none',
    sshLogin: tunnel?.kind === 'ssh' && tunnel.keyFile ? 'key' : tunnel?.password ? 'password' : 'agent',
    colour: profile?.colour ?? 'none',
    readOnly: profile?.readOnly ?? true,
    allowUnsupportedWrites: profile?.allowUnsupportedWrites ?? false,
  };
}

/** The fields of a connection as it is `now`, with whatever the operator has changed since it was `opened`. */
export function withTypedFields(typed: ConnectionFields, opened: Profile, now: Profile): ConnectionFields {
  const untouched = toFields(opened);
  const edited = Object.entries(typed).filter(
    ([name, value]) => JSON.stringify(value) !== JSON.stringify(untouched[name as keyof ConnectionFields]),
  );
  return { ...toFields(now), ...Object.fromEntries(edited) };
}

/** What was chosen for one broker may mean nothing to the next. */
export function loginFor({ login }: ConnectionFields, kind: BrokerKind | undefined): ConnectionFields['login'] {
  return login !== 'none' && kind?.logins.includes(login) ? login : 'none';
}

export function takesExtensions(fields: ConnectionFields, kind: BrokerKind | undefined): boolean {
  return ['token', 'oauth2'].includes(loginFor(fields, kind)) && (kind?.fields.includes('saslExtensions') ?? false);
}

function optional(text: string): string | undefined {
  return text.trim() || undefined;
}

function required(text: string, what: string): string {
  if (text.trim() === '') throw new WeirError('INVALID_INPUT', `A connection needs ${what}`);
  return text.trim();
}

function wholeNumber(text: string, what: string): number | undefined {
  const count = parseCount(text);
  if (count !== undefined || text.trim() === '') return count;
  throw new WeirError('INVALID_INPUT', `${what} must be a whole number above zero, not "${text}"`);
}

function optionalSource({ kind, text, kept }: SecretField): SecretSource | undefined {
  if (kind === 'held') return text === '' && !kept ? undefined : { kind };
  const place = text.trim();
  if (place === '') return undefined;
  if (kind === 'env') return { kind, name: place };
  return kind === 'command' ? { kind, command: place } : { kind, path: place };
}

function requiredSource(fields: ConnectionFields, slot: SecretSlot): SecretSource {
  const source = optionalSource(fields[slot]);
  if (source) return source;
  throw new WeirError('INVALID_INPUT', `Give the ${SECRET_NAMES[slot]}, or say where it comes from`);
}

function toAwsLogin(fields: ConnectionFields): Profile['login'] {
  const roleArn = optional(fields.awsRole);
  return {
    kind: 'aws-iam',
    region: optional(fields.awsRegion),
    ...(fields.awsSource === 'profile' && { profile: required(fields.awsProfile, 'the name of the AWS profile') }),
    ...(fields.awsSource === 'key' && {
      accessKeyId: required(fields.awsAccessKeyId, 'the id of the access key'),
      secretAccessKey: requiredSource(fields, 'awsSecretKey'),
      sessionToken: optionalSource(fields.awsSessionToken),
    }),
    ...(roleArn && {
      roleArn,
      roleSessionName: optional(fields.awsRoleSession),
      externalId: optional(fields.awsExternalId),
    }),
  };
}

function toSignIn(fields: ConnectionFields, kind: BrokerKind | undefined): Pick<Profile, 'token' | 'login'> {
  const login = loginFor(fields, kind);
  if (login === 'none') return {};
  if (login === 'token') return { token: requiredSource(fields, 'token') };
  if (login === 'nkey') return { login: { kind: login, seed: requiredSource(fields, 'seed') } };
  if (login === 'creds') return { login: { kind: login, contents: requiredSource(fields, 'creds') } };
  if (login === 'aws-iam') return { login: toAwsLogin(fields) };
  if (login === 'password') {
    const mechanism = kind?.fields.includes('mechanism') ? fields.mechanism : undefined;
    return {
      login: { kind: login, username: fields.username.trim(), password: optionalSource(fields.password), mechanism },
    };
  }
  return {
    login: {
      kind: login,
      [fields.issuerKind]: required(fields.issuer, "the issuer's URL"),
      clientId: required(fields.clientId, 'a client id'),
      clientSecret: requiredSource(fields, 'clientSecret'),
      audience: optional(fields.audience),
      scope: optional(fields.scope),
    },
  };
}

function toTls(fields: ConnectionFields, owner: TlsOwner): Profile['tls'] {
  const names = TLS_FIELDS[owner];
  const [caFile, certFile, keyFile] = [names.caFile, names.certFile, names.keyFile].map((name) =>
    optional(fields[name]),
  );
  const { trustStorePassword, ...ofKey } = tlsSecrets(owner, (slot) => optionalSource(fields[slot]));
  const verify = fields[names.verify];
  const tls = {
    ...(caFile && { caFile, trustStorePassword }),
    ...((certFile ?? keyFile) && { certFile, keyFile, keyAlias: optional(fields[names.keyAlias]), ...ofKey }),
    skipHostnameCheck: verify === 'ca' || undefined,
    allowInsecure: verify === 'none' || undefined,
  };
  return Object.values(tls).some(Boolean) ? tls : undefined;
}

function toTunnel(fields: ConnectionFields): Profile['tunnel'] {
  const { tunnel: kind, sshLogin } = fields;
  if (kind === 'none') return undefined;
  const server = {
    host: required(fields.tunnelHost, "the tunnel's host"),
    port: wholeNumber(fields.tunnelPort, "The tunnel's port") ?? TUNNEL_PORTS[kind],
    username: optional(fields.tunnelUser),
  };
  if (kind === 'socks5')
    return { kind, ...server, password: server.username ? optionalSource(fields.tunnelPassword) : undefined };
  const hostKey = optional(fields.hostKey);
  return {
    kind,
    ...server,
    ...(sshLogin === 'key' && {
      keyFile: required(fields.sshKeyFile, 'the SSH key'),
      passphrase: optionalSource(fields.sshPassphrase),
    }),
    ...(sshLogin === 'password' && { password: requiredSource(fields, 'tunnelPassword') }),
    [/^(SHA256|MD5):/.test(hostKey ?? '') ? 'fingerprint' : 'knownHostsFile']: hostKey,
  };
}

function toRegistryBearer(fields: ConnectionFields): NonNullable<Profile['schemaRegistry']>['bearer'] {
  const { registryLogin: kind } = fields;
  if (kind === 'password') return undefined;
  if (kind === 'shared') return { kind };
  if (kind === 'token') return { kind, token: requiredSource(fields, 'registryToken') };
  return {
    kind,
    tokenUrl: required(fields.registryTokenUrl, 'a token endpoint for its registry'),
    clientId: required(fields.registryClientId, 'a client id for its registry'),
    clientSecret: requiredSource(fields, 'registryClientSecret'),
    scope: optional(fields.registryScope),
  };
}

function toRegistry(fields: ConnectionFields): Profile['schemaRegistry'] {
  const [url, username] = [optional(fields.registryUrl), optional(fields.registryUser)];
  if (url === undefined) return undefined;
  const bearer = toRegistryBearer(fields);
  const signIn = bearer
    ? { bearer, logicalCluster: optional(fields.registryCluster), identityPoolId: optional(fields.registryPool) }
    : { username, password: username ? optionalSource(fields.registryPassword) : undefined };
  return { url, ...signIn, tls: toTls(fields, 'registry') };
}

/** Leaves out whatever the form does not show for this kind of broker. */
export function toDraft(
  fields: ConnectionFields,
  kind: BrokerKind | undefined,
  replaces: string | undefined,
): InputOf<'connections.save'> {
  const url = required(fields.url, 'the URL of a broker');
  const has = (field: BrokerKind['fields'][number]): boolean => kind?.fields.includes(field) ?? false;
  const plainUrl = splitCredentials(url).url;
  const profile: Profile = {
    name: optional(fields.name) ?? optional(URL.parse(plainUrl)?.host ?? '') ?? plainUrl,
    url,
    adminUrl: has('adminUrl') ? optional(fields.adminUrl) : undefined,
    listenerName: has('listenerName') ? optional(fields.listenerName) : undefined,
    ...toSignIn(fields, kind),
    saslExtensions: takesExtensions(fields, kind) ? parseSaslExtensions(fields.saslExtensions) : undefined,
    schemaRegistry: has('schemaRegistry') ? toRegistry(fields) : undefined,
    tls: toTls(fields, 'connection'),
    tunnel: toTunnel(fields),
    namespaces: has('namespaces') ? fields.namespaces.split(/[\s,]+/).filter(Boolean) : [],
    label: optional(fields.label),
    colour: fields.colour === 'none' ? undefined : fields.colour,
    readOnly: fields.readOnly,
    allowUnsupportedWrites: (has('allowUnsupportedWrites') && fields.allowUnsupportedWrites) || undefined,
    maxMessagesPerSecond: wholeNumber(fields.readRate, 'The read rate'),
  };
  const secrets: Secrets = {};
  for (const slot of heldSlots(profile)) {
    // A pasted token often brings a space along, but a password may end in one.
    const typed = ['token', 'registryToken', 'seed', 'awsSecretKey', 'awsSessionToken'].includes(slot)
      ? fields[slot].text.trim()
      : fields[slot].text;
    if (typed !== '') secrets[slot] = typed;
  }
  return { profile, secrets, replaces };
}
