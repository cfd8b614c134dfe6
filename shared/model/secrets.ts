import type { Profile, SecretSource } from './connection.ts';

/** Every secret that a profile can name, and what a sentence calls it. */
export const SECRET_NAMES = {
  token: 'token',
  password: 'password',
  seed: 'NKey seed',
  creds: 'creds file',
  clientSecret: 'client secret',
  awsSecretKey: 'AWS secret access key',
  awsSessionToken: 'AWS session token',
  trustStorePassword: 'trust store password',
  keyStorePassword: 'key store password',
  keyPassphrase: 'TLS key passphrase',
  registryPassword: 'registry password',
  registryToken: "registry's token",
  registryClientSecret: "registry's client secret",
  registryTrustStorePassword: "registry's trust store password",
  registryKeyStorePassword: "registry's key store password",
  registryKeyPassphrase: "registry's TLS key passphrase",
  sshPassphrase: 'SSH key passphrase',
  tunnelPassword: 'tunnel password',
} as const;

export type SecretSlot = keyof typeof SECRET_NAMES;
export const SECRET_SLOTS = Object.keys(SECRET_NAMES) as SecretSlot[];

/** The slot of each secret in the TLS settings of a connection, and in those of its schema registry. */
export const TLS_SLOTS = {
  connection: {
    trustStorePassword: 'trustStorePassword',
    keyStorePassword: 'keyStorePassword',
    keyPassphrase: 'keyPassphrase',
  },
  registry: {
    trustStorePassword: 'registryTrustStorePassword',
    keyStorePassword: 'registryKeyStorePassword',
    keyPassphrase: 'registryKeyPassphrase',
  },
} as const;
export type TlsOwner = keyof typeof TLS_SLOTS;
type TlsSecret = keyof typeof TLS_SLOTS.connection;

/** A value for each secret of that owner's TLS settings, by the name of its field. */
export function tlsSecrets<T>(
  owner: TlsOwner,
  valueOf: (slot: SecretSlot, field: TlsSecret) => T,
): Record<TlsSecret, T> {
  const entries = Object.entries(TLS_SLOTS[owner]).map(([field, slot]) => [field, valueOf(slot, field as TlsSecret)]);
  return Object.fromEntries(entries) as Record<TlsSecret, T>;
}

/** The secrets themselves. They only ever travel towards the engine. */
export type Secrets = Partial<Record<SecretSlot, string>>;

/** A copy of the profile with each secret's source replaced. */
export function mapSecrets(
  profile: Profile,
  change: (source: SecretSource, slot: SecretSlot) => SecretSource,
): Profile {
  const copy = JSON.parse(JSON.stringify(profile)) as Profile;
  const { token, login, tls, schemaRegistry, tunnel } = copy;
  if (token) copy.token = change(token, 'token');
  if (login?.kind === 'password' && login.password) login.password = change(login.password, 'password');
  if (login?.kind === 'nkey') login.seed = change(login.seed, 'seed');
  if (login?.kind === 'creds') login.contents = change(login.contents, 'creds');
  if (login?.kind === 'oauth2') login.clientSecret = change(login.clientSecret, 'clientSecret');
  if (login?.kind === 'aws-iam') {
    login.secretAccessKey &&= change(login.secretAccessKey, 'awsSecretKey');
    login.sessionToken &&= change(login.sessionToken, 'awsSessionToken');
  }
  if (tls) tlsSecrets('connection', (slot, field) => (tls[field] &&= change(tls[field], slot)));
  if (schemaRegistry?.password) schemaRegistry.password = change(schemaRegistry.password, 'registryPassword');
  const bearer = schemaRegistry?.bearer;
  if (bearer?.kind === 'token') bearer.token = change(bearer.token, 'registryToken');
  if (bearer?.kind === 'oauth2') bearer.clientSecret = change(bearer.clientSecret, 'registryClientSecret');
  const ofRegistry = schemaRegistry?.tls;
  if (ofRegistry) tlsSecrets('registry', (slot, field) => (ofRegistry[field] &&= change(ofRegistry[field], slot)));
  if (tunnel?.kind === 'ssh' && tunnel.passphrase) tunnel.passphrase = change(tunnel.passphrase, 'sshPassphrase');
  if (tunnel?.password) tunnel.password = change(tunnel.password, 'tunnelPassword');
  return copy;
}

export function sourcesOf(profile: Profile): Map<SecretSlot, SecretSource> {
  const sources = new Map<SecretSlot, SecretSource>();
  mapSecrets(profile, (source, slot) => {
    sources.set(slot, source);
    return source;
  });
  return sources;
}

export function heldSlots(profile: Profile): SecretSlot[] {
  return [...sourcesOf(profile)].filter(([, { kind }]) => kind === 'held').map(([slot]) => slot);
}
