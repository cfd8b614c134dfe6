import { MECHANISMS } from '../../../../shared/model/connection.ts';
import { splitCredentials } from '../../../../shared/model/url-credentials.ts';
import { unlessEmpty } from './found.ts';
import type { ImportedSettings, ImportedProfile, TlsRole } from './found.ts';
import { storePath } from './key-stores.ts';

type Get = (...names: string[]) => string | undefined;

const PROTOCOLS = ['PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL'];
const JAAS_OPTION = /([\w.$-]+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|([^\s;"']+))/gs;
const PEM_BLOCK = /-----BEGIN ([A-Z\d ]+)-----(.*?)-----END \1-----/gs;

/** The options of a line such as `PlainLoginModule required username="a" password="b";`. */
function jaasOptions(line: string): Record<string, string | undefined> {
  const options = [...line.matchAll(JAAS_OPTION)].map(([, name, double, single, bare]) => [
    name,
    (double ?? single)?.replace(/\\(.)/gs, '$1') ?? bare,
  ]);
  return Object.fromEntries(options) as Record<string, string>;
}

/** A property's value has lost its line breaks, which OpenSSL needs. */
function restorePem(text: string): string {
  const blocks = [...text.matchAll(PEM_BLOCK)].map(([, label, body]) => {
    const lines = body!.replace(/\s/g, '').match(/.{1,64}/g) ?? [];
    return `-----BEGIN ${label}-----\n${lines.join('\n')}\n-----END ${label}-----\n`;
  });
  return blocks.join('');
}

function oauth2Of(
  found: ImportedSettings,
  get: Get,
  jaas: Record<string, string | undefined>,
): ImportedProfile['login'] {
  const own = (name: string): string | undefined =>
    get(`sasl.oauthbearer.client.credentials.${name}`, `sasl.oauthbearer.${name}`);
  const tokenUrl = own('token.endpoint.url') ?? jaas['oauth.token.endpoint.uri'];
  const clientId = own('client.id') ?? jaas.clientId ?? jaas['oauth.client.id'];
  const secret = own('client.secret') ?? jaas.clientSecret ?? jaas['oauth.client.secret'];
  if (!tokenUrl || !clientId || !secret) {
    throw found.refuse('OAUTHBEARER needs a token endpoint, a client id and a client secret', { kind: 'giveToken' });
  }
  if (own('extensions') ?? Object.keys(jaas).some((name) => name.startsWith('extension_'))) {
    found.notes.push('The SASL extensions were left out: Weir sends none.');
  }
  return {
    kind: 'oauth2',
    tokenUrl: found.plainUrl(tokenUrl),
    clientId,
    clientSecret: found.secret('clientSecret', secret),
    scope: own('scope') ?? jaas.scope ?? jaas['oauth.scope'],
    audience: jaas['oauth.audience'],
  };
}

function signInOf(found: ImportedSettings, get: Get): Pick<ImportedProfile, 'login' | 'token'> {
  const named = get('sasl.mechanism', 'sasl.mechanisms')?.toUpperCase() ?? 'GSSAPI';
  const jaas = jaasOptions(get('sasl.jaas.config') ?? '');
  if (named === 'OAUTHBEARER') {
    const endpoint = get('sasl.oauthbearer.token.endpoint.url');
    if (endpoint?.startsWith('file:')) return { token: { kind: 'file', path: found.path(endpoint) } };
    return { login: oauth2Of(found, get, jaas) };
  }
  const mechanism = MECHANISMS.find((known) => known === named.toLowerCase());
  if (!mechanism) {
    throw found.refuse(
      `Weir cannot sign in with ${named}`,
      'sasl.mechanism can be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER.',
    );
  }
  if (jaas.tokenauth === 'true') throw found.refuse('Weir cannot sign in with a delegation token');
  const username = jaas.username ?? get('sasl.username');
  const password = jaas.password ?? get('sasl.password');
  if (!username || !password) throw found.refuse('sasl.jaas.config does not give a username and a password');
  const [, variable] = /^\$\{(?:env:)?(\w+)\}$/.exec(password) ?? [];
  const source = variable ? { kind: 'env' as const, name: variable } : found.secret('password', password);
  return { login: { kind: 'password', mechanism, username, password: source } };
}

async function tlsOf(
  found: ImportedSettings,
  get: Get,
  properties: Map<string, string>,
): Promise<ImportedProfile['tls']> {
  const inline = (role: TlsRole, name: string): string | undefined => {
    const text = get(name);
    if (text === undefined) return undefined;
    found.pem[role] = restorePem(text);
    if (found.pem[role] === '')
      throw found.refuse(`${name} holds no PEM text`, 'End each of its lines but the last with \\.');
    return found.file;
  };
  const store = (role: 'trust' | 'key'): Promise<string | undefined> =>
    storePath(found, role, get(`ssl.${role}store.location`), get(`ssl.${role}store.type`));
  const keyFile =
    inline('key', 'ssl.keystore.key') ?? (await store('key')) ?? found.optionalPath(get('ssl.key.location'));
  const hostCheck = properties.get('ssl.endpoint.identification.algorithm')?.toLowerCase();
  return unlessEmpty({
    caFile:
      inline('ca', 'ssl.truststore.certificates') ??
      (await store('trust')) ??
      found.optionalPath(get('ssl.ca.location')),
    certFile: inline('cert', 'ssl.keystore.certificate.chain') ?? found.optionalPath(get('ssl.certificate.location')),
    keyFile,
    keyPassphrase: keyFile
      ? found.optionalSecret('keyPassphrase', get('ssl.key.password', 'ssl.keystore.password'))
      : undefined,
    skipHostnameCheck: hostCheck === '' || hostCheck === 'none' || undefined,
    allowInsecure: get('enable.ssl.certificate.verification')?.toLowerCase() === 'false' || undefined,
  });
}

function registryOf(found: ImportedSettings, get: Get): ImportedProfile['schemaRegistry'] {
  const [first, ...others] = get('schema.registry.url')?.split(/\s*,\s*/) ?? [];
  if (!first) return undefined;
  if (others.length > 0) found.notes.push('Only the first schema registry is used.');
  const inUrl = splitCredentials(first);
  const [, username = inUrl.username, password = inUrl.password] =
    /^([^:]+):(.*)$/s.exec(get('basic.auth.user.info', 'schema.registry.basic.auth.user.info') ?? '') ?? [];
  return { url: inUrl.url, username, password: found.optionalSecret('registryPassword', password) };
}

/** The properties of Kafka's Java client, or of librdkafka. */
export async function fromKafkaProperties(
  found: ImportedSettings,
  properties: Map<string, string>,
): Promise<ImportedProfile> {
  const get: Get = (...names) => names.map((name) => properties.get(name)).find(Boolean);
  const protocol = get('security.protocol')?.toUpperCase() ?? 'PLAINTEXT';
  if (!PROTOCOLS.includes(protocol)) throw found.refuse(`security.protocol is none of ${PROTOCOLS.join(', ')}`);
  const servers =
    get('bootstrap.servers', 'metadata.broker.list')
      ?.split(/[\s,]+/)
      .filter(Boolean) ?? [];
  const secure = protocol.endsWith('SSL');
  if (!protocol.startsWith('SASL') && get('sasl.jaas.config', 'sasl.username')) {
    found.notes.push(`The SASL settings were left out, since security.protocol is ${protocol}.`);
  }
  return {
    name: found.name,
    url: found.plainUrl(
      `kafka${secure ? '+ssl' : ''}://${servers.map((server) => server.replace(/^\w+:\/\//, '')).join(',')}`,
    ),
    ...(protocol.startsWith('SASL') && signInOf(found, get)),
    tls: secure ? await tlsOf(found, get, properties) : undefined,
    schemaRegistry: registryOf(found, get),
  };
}
