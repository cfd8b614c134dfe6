import { parseJsonObject, textsOf, unlessEmpty } from './found.ts';
import type { ImportedSettings, ImportedProfile } from './found.ts';
import { readSettingsFile } from './settings-file.ts';

type Parameters = Record<string, string | undefined>;
type SignIn = Pick<ImportedProfile, 'token' | 'login' | 'tls'>;

/** JSON, or `name:value` pairs divided by commas. */
function parseParameters(text: string): Parameters {
  const pairs = text.split(',').map((pair) =>
    /^([^:]*):?(.*)$/s
      .exec(pair.trim())!
      .slice(1, 3)
      .map((part) => part.trim()),
  );
  return textsOf(parseJsonObject(text) ?? (Object.fromEntries(pairs) as Parameters));
}

function tokenOf(found: ImportedSettings, parameters: string): SignIn {
  const text = textsOf(parseJsonObject(parameters) ?? {}).token ?? parameters.replace(/\s+#.*$/, '');
  if (text === '') throw found.refuse('authParams holds no token');
  if (text.startsWith('file:')) return { token: { kind: 'file', path: found.path(text) } };
  return { token: found.secret('token', text.replace(/^token:\s*/, '')) };
}

/** The key is JSON with the client's id and secret, in a file or a `data:` URL. */
async function readOAuth2Key(found: ImportedSettings, privateKey: string): Promise<Parameters> {
  const [, base64, data] = /^data:[^,]*?(;base64)?,(.*)$/s.exec(privateKey) ?? [];
  const inline = base64 ? Buffer.from(data!, 'base64').toString() : data;
  return textsOf(parseJsonObject(inline ?? (await readSettingsFile(found.path(privateKey)))) ?? {});
}

async function oauth2Of(
  found: ImportedSettings,
  { privateKey, issuerUrl, audience, scope }: Parameters,
): Promise<SignIn> {
  if (!privateKey) throw found.refuse('authParams has no privateKey');
  const { client_id: clientId, client_secret: secret, issuer_url: ownIssuer } = await readOAuth2Key(found, privateKey);
  if (!clientId || !secret) throw found.refuse('its OAuth2 key is not JSON with a client_id and a client_secret');
  const issuer = issuerUrl ?? ownIssuer;
  if (!issuer) throw found.refuse('authParams has no issuerUrl');
  const clientSecret = found.secret('clientSecret', secret);
  return { login: { kind: 'oauth2', issuerUrl: found.plainUrl(issuer), clientId, clientSecret, audience, scope } };
}

async function signInOf(found: ImportedSettings, plugin: string, text: string): Promise<SignIn> {
  const parameters = parseParameters(text.replace(/\s+#[^"]*$/, ''));
  const name = plugin.split('.').at(-1);
  if (name === '' || name === 'AuthenticationDisabled') return {};
  if (name === 'AuthenticationToken') return tokenOf(found, text);
  if (name === 'AuthenticationOAuth2') return oauth2Of(found, parameters);
  if (name === 'AuthenticationTls') {
    return {
      tls: { certFile: found.optionalPath(parameters.tlsCertFile), keyFile: found.optionalPath(parameters.tlsKeyFile) },
    };
  }
  if (name === 'AuthenticationKeyStoreTls') {
    const keyFile = found.optionalPath(parameters.keyStorePath);
    return {
      tls: { keyFile, keyStorePassword: found.optionalSecret('keyStorePassword', parameters.keyStorePassword) },
    };
  }
  throw found.refuse(`Weir cannot sign in with ${name}`, 'It knows tokens, OAuth2 and client certificates.');
}

/** Pulsar's client.conf. */
export async function fromPulsarConf(
  found: ImportedSettings,
  properties: Map<string, string>,
): Promise<ImportedProfile> {
  const get = (name: string): string | undefined => properties.get(name) || undefined;
  const isOn = (name: string): boolean => get(name)?.toLowerCase() === 'true';
  const url = [get('brokerServiceUrl'), get('serviceUrl')].find((given) => /^pulsar/i.test(given ?? ''));
  if (!url) throw found.refuse('it has no brokerServiceUrl that starts with pulsar:// or pulsar+ssl://');
  const web = [get('webServiceUrl'), get('serviceUrl')].find((given) => /^http/i.test(given ?? ''));
  const adminUrl = web && found.plainUrl(web);
  if (get('proxyServiceUrl')) found.notes.push('proxyServiceUrl was left out: Weir does not route by SNI.');

  const { tls: own, ...signIn } = await signInOf(found, get('authPlugin') ?? '', get('authParams') ?? '');
  const stores = isOn('useKeyStoreTls');
  const keyStore = stores ? found.optionalPath(get('tlsKeyStorePath')) : undefined;
  const identity = (): ImportedProfile['tls'] =>
    keyStore
      ? { keyFile: keyStore, keyStorePassword: found.optionalSecret('keyStorePassword', get('tlsKeyStorePassword')) }
      : {
          certFile: found.optionalPath(get('tlsCertificateFilePath')),
          keyFile: found.optionalPath(get('tlsKeyFilePath')),
        };
  const trustStore = stores ? found.optionalPath(get('tlsTrustStorePath')) : undefined;
  const usesTls = /^pulsar\+ssl/i.test(url) || /^https/i.test(adminUrl ?? '');
  const tls = {
    caFile: trustStore ?? found.optionalPath(get('tlsTrustCertsFilePath')),
    trustStorePassword: trustStore
      ? found.optionalSecret('trustStorePassword', get('tlsTrustStorePassword'))
      : undefined,
    ...(own ?? identity()),
    allowInsecure: isOn('tlsAllowInsecureConnection') || undefined,
    skipHostnameCheck: (usesTls && get('tlsEnableHostnameVerification')?.toLowerCase() === 'false') || undefined,
  };
  return {
    name: found.name,
    url: found.plainUrl(url).replace(/\/$/, ''),
    adminUrl: adminUrl?.replace(/\/$/, ''),
    listenerName: get('listenerName'),
    ...signIn,
    tls: unlessEmpty(tls),
  };
}
