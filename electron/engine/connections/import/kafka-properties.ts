import { parseSaslExtensions } from '../../../../shared/input/sasl-extensions.ts';
import { MECHANISMS } from '../../../../shared/model/connection.ts';
import { unlessEmpty } from './found.ts';
import type { ImportedSettings, ImportedProfile } from './found.ts';
import { registryOf } from './kafka-registry.ts';
import { kafkaTlsOf } from './kafka-tls.ts';

type Get = (...names: string[]) => string | undefined;
type JaasOptions = Record<string, string | undefined>;

const PROTOCOLS = ['PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL'];
const KNOWN_MECHANISMS = 'sasl.mechanism can be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM.';
const JAAS_OPTION = /([\w.$-]+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|([^\s;"']+))/gs;

/** The options of a line such as `PlainLoginModule required username="a" password="b";`. */
function jaasOptions(line: string): JaasOptions {
  const options = [...line.matchAll(JAAS_OPTION)].map(([, name, double, single, bare]) => [
    name,
    (double ?? single)?.replace(/\\(.)/gs, '$1') ?? bare,
  ]);
  return Object.fromEntries(options) as Record<string, string>;
}

function oauth2Of(found: ImportedSettings, get: Get, jaas: JaasOptions): ImportedProfile['login'] {
  const own = (name: string): string | undefined =>
    get(`sasl.oauthbearer.client.credentials.${name}`, `sasl.oauthbearer.${name}`);
  const tokenUrl = own('token.endpoint.url') ?? jaas['oauth.token.endpoint.uri'];
  const clientId = own('client.id') ?? jaas.clientId ?? jaas['oauth.client.id'];
  const secret = own('client.secret') ?? jaas.clientSecret ?? jaas['oauth.client.secret'];
  if (!tokenUrl || !clientId || !secret) {
    throw found.refuse('OAUTHBEARER needs a token endpoint, a client id and a client secret', { kind: 'giveToken' });
  }
  return {
    kind: 'oauth2',
    tokenUrl: found.plainUrl(tokenUrl),
    clientId,
    clientSecret: found.secretOrVariable('clientSecret', secret)!,
    scope: own('scope') ?? jaas.scope ?? jaas['oauth.scope'],
    audience: jaas['oauth.audience'],
  };
}

function extensionsOf(get: Get, jaas: JaasOptions): ImportedProfile['saslExtensions'] {
  const named = Object.entries(jaas).flatMap(([option, value]) => {
    const [, name] = /^(?:extension_|oauth\.sasl\.extension\.)(.+)$/.exec(option) ?? [];
    return name && value ? [[name, value] as const] : [];
  });
  return unlessEmpty({
    ...parseSaslExtensions(get('sasl.oauthbearer.extensions') ?? ''),
    ...Object.fromEntries(named),
  });
}

/** The options of AWS's login module. It takes a profile before a role, and an access key only to assume a role with. */
function awsIamOf(found: ImportedSettings, jaas: JaasOptions): ImportedProfile['login'] {
  const { awsProfileName: profile, awsRoleArn: roleArn } = jaas;
  if (profile || !roleArn) {
    if (Object.keys(jaas).some((option) => option.startsWith('awsRole'))) {
      const reason = profile ? "AWS's login module takes awsProfileName before them" : 'there is no awsRoleArn';
      found.notes.push(`The awsRole options were left out, since ${reason}.`);
    }
    return { kind: 'aws-iam', profile: profile || undefined };
  }
  return {
    kind: 'aws-iam',
    accessKeyId: jaas.awsRoleAccessKeyId,
    secretAccessKey: found.secretOrVariable('awsSecretKey', jaas.awsRoleSecretAccessKey),
    sessionToken: found.secretOrVariable('awsSessionToken', jaas.awsRoleSessionToken),
    roleArn,
    roleSessionName: jaas.awsRoleSessionName,
    externalId: jaas.awsRoleExternalId,
  };
}

function signInOf(found: ImportedSettings, get: Get): Pick<ImportedProfile, 'login' | 'token' | 'saslExtensions'> {
  const named = get('sasl.mechanism', 'sasl.mechanisms')?.toUpperCase();
  if (!named)
    throw found.refuse('it has no sasl.mechanism, and Weir cannot sign in with the default, GSSAPI', KNOWN_MECHANISMS);
  const jaas = jaasOptions(get('sasl.jaas.config') ?? '');
  const handler = get('sasl.login.callback.handler.class', 'sasl.client.callback.handler.class');
  // MSK takes both mechanisms on the same port.
  if (named === 'AWS_MSK_IAM' || (named === 'OAUTHBEARER' && handler?.startsWith('software.amazon.msk.'))) {
    return { login: awsIamOf(found, jaas) };
  }
  if (named === 'OAUTHBEARER') {
    const saslExtensions = extensionsOf(get, jaas);
    const endpoint = get('sasl.oauthbearer.token.endpoint.url');
    if (endpoint?.startsWith('file:')) return { token: { kind: 'file', path: found.path(endpoint) }, saslExtensions };
    return { login: oauth2Of(found, get, jaas), saslExtensions };
  }
  const mechanism = MECHANISMS.find((known) => known === named.toLowerCase());
  if (!mechanism) {
    throw found.refuse(`Weir cannot sign in with ${named}`, KNOWN_MECHANISMS);
  }
  if (jaas.tokenauth === 'true') throw found.refuse('Weir cannot sign in with a delegation token');
  const username = jaas.username ?? get('sasl.username');
  const password = jaas.password ?? get('sasl.password');
  if (!username || !password) throw found.refuse('sasl.jaas.config does not give a username and a password');
  return { login: { kind: 'password', mechanism, username, password: found.secretOrVariable('password', password) } };
}

/** The properties of Kafka's Java client, or of librdkafka. */
export function fromKafkaProperties(found: ImportedSettings, properties: Map<string, string>): ImportedProfile {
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
  if (!secure && get('ssl.truststore.location', 'ssl.keystore.location', 'ssl.ca.location')) {
    found.notes.push(`The TLS settings were left out, since security.protocol is ${protocol}.`);
  }
  const signIn = protocol.startsWith('SASL') ? signInOf(found, get) : {};
  return {
    name: found.name,
    url: found.plainUrl(
      `kafka${secure ? '+ssl' : ''}://${servers.map((server) => server.replace(/^\w+:\/\//, '')).join(',')}`,
    ),
    ...signIn,
    tls: secure ? kafkaTlsOf(found, properties, 'connection') : undefined,
    schemaRegistry: registryOf(found, properties, signIn),
  };
}
