// The settings of Confluent's schema registry client, among those of a Kafka client.

import type { SecretSource } from '../../../../shared/model/connection.ts';
import type { SecretSlot } from '../../../../shared/model/secrets.ts';
import { splitCredentials } from '../../../../shared/model/url-credentials.ts';
import type { ImportedProfile, ImportedSettings } from './found.ts';
import { kafkaTlsOf } from './kafka-tls.ts';

type ImportedRegistry = NonNullable<ImportedProfile['schemaRegistry']>;
type BrokerSignIn = Pick<ImportedProfile, 'login' | 'token' | 'saslExtensions'>;
type Setting = (name: string) => string | undefined;

/** The source of one of the brokers' secrets, for a slot of the registry. */
function inherited(found: ImportedSettings, source: SecretSource, from: SecretSlot, to: SecretSlot): SecretSource {
  return source.kind === 'imported' ? found.secret(to, found.secrets[from]!) : source;
}

/** With SASL_OAUTHBEARER_INHERIT, whatever `bearer.auth.*` leaves out is as for the brokers. */
function bearerOf(found: ImportedSettings, get: Setting, { login, token }: BrokerSignIn): ImportedRegistry['bearer'] {
  const source = get('bearer.auth.credentials.source')?.toUpperCase();
  if (source === undefined) return undefined;
  const leftOut = (reason: string): undefined => {
    found.notes.push(
      `The schema registry's token was left out, since ${reason}. Give it a token, or a user and password.`,
    );
  };
  if (source === 'STATIC_TOKEN') {
    const own = found.secretOrVariable('registryToken', get('bearer.auth.token'));
    return own ? { kind: 'token', token: own } : leftOut('there is no bearer.auth.token');
  }
  const inherits = source === 'SASL_OAUTHBEARER_INHERIT';
  if (!inherits && source !== 'OAUTHBEARER') return leftOut(`Weir cannot get one by ${source}`);
  const own = ['issuer.endpoint.url', 'client.id', 'client.secret', 'scope'].map((name) => get(`bearer.auth.${name}`));
  const base = inherits && login?.kind === 'oauth2' ? login : undefined;
  if (inherits && (base ?? token) && !own.some(Boolean)) return { kind: 'shared' };
  const [tokenUrl = base?.tokenUrl, clientId = base?.clientId, secret, scope = base?.scope] = own;
  if (tokenUrl?.startsWith('file:')) return { kind: 'token', token: { kind: 'file', path: found.path(tokenUrl) } };
  const clientSecret =
    found.secretOrVariable('registryClientSecret', secret) ??
    (base && inherited(found, base.clientSecret, 'clientSecret', 'registryClientSecret'));
  if (!tokenUrl || !clientId || !clientSecret)
    return leftOut('it needs a token endpoint, a client id and a client secret');
  return { kind: 'oauth2', tokenUrl: found.plainUrl(tokenUrl), clientId, clientSecret, scope };
}

function signInOf(
  found: ImportedSettings,
  get: Setting,
  brokers: BrokerSignIn,
  inUrl: ReturnType<typeof splitCredentials>,
): Omit<ImportedRegistry, 'url'> {
  const bearer = bearerOf(found, get, brokers);
  if (bearer) {
    const inherits = get('bearer.auth.credentials.source')?.toUpperCase() === 'SASL_OAUTHBEARER_INHERIT';
    const pool = inherits ? brokers.saslExtensions?.identityPoolId : undefined;
    const logicalCluster = get('bearer.auth.logical.cluster');
    return { bearer, logicalCluster, identityPoolId: get('bearer.auth.identity.pool.id') ?? pool };
  }
  const { login } = brokers;
  if (get('basic.auth.credentials.source')?.toUpperCase() === 'SASL_INHERIT' && login?.kind === 'password') {
    return { username: login.username, password: inherited(found, login.password!, 'password', 'registryPassword') };
  }
  const userInfo = get('basic.auth.user.info') ?? '';
  // The colon of a config provider's ${env:NAME} does not end a user's name.
  const [, username = inUrl.username, password = inUrl.password] = /^((?!\$\{)[^:]+):(.*)$/s.exec(userInfo) ?? [];
  if (userInfo.startsWith('${')) {
    found.notes.push(
      "The schema registry's user comes from a config provider, which Weir does not run. Give it again.",
    );
  }
  return { username, password: found.secretOrVariable('registryPassword', password) };
}

export function registryOf(
  found: ImportedSettings,
  properties: Map<string, string>,
  brokers: BrokerSignIn,
): ImportedRegistry | undefined {
  const urls = (properties.get('schema.registry.url') ?? '').split(/\s*,\s*/).filter(Boolean);
  if (urls.length === 0) return undefined;
  // A user and password must not reach a server without TLS because another has failed.
  const isSecure = (url: string): boolean => /^https:/i.test(url);
  const kept = urls.filter((url) => isSecure(url) === isSecure(urls[0]!));
  if (kept.length < urls.length) found.notes.push("Only the schema registries with the first one's scheme are used.");
  const inUrl = splitCredentials(kept.join(','));
  const get: Setting = (name) => [`schema.registry.${name}`, name].map((full) => properties.get(full)).find(Boolean);
  return { url: inUrl.url, ...signInOf(found, get, brokers, inUrl), tls: kafkaTlsOf(found, properties, 'registry') };
}
