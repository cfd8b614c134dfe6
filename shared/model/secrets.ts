import type { Profile, SecretSource } from './connection.ts';

/** Every secret that a profile can name, and what a sentence calls it. */
export const SECRET_NAMES = {
  token: 'token',
  password: 'password',
  seed: 'NKey seed',
  creds: 'creds file',
  clientSecret: 'client secret',
  keyPassphrase: 'TLS key passphrase',
  registryPassword: 'registry password',
  sshPassphrase: 'SSH key passphrase',
  tunnelPassword: 'tunnel password',
} as const;

export type SecretSlot = keyof typeof SECRET_NAMES;
export const SECRET_SLOTS = Object.keys(SECRET_NAMES) as SecretSlot[];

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
  if (tls?.keyPassphrase) tls.keyPassphrase = change(tls.keyPassphrase, 'keyPassphrase');
  if (schemaRegistry?.password) schemaRegistry.password = change(schemaRegistry.password, 'registryPassword');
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
