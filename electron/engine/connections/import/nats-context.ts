import { splitCredentials } from '../../../../shared/model/url-credentials.ts';
import { textsOf, unlessEmpty } from './found.ts';
import type { ImportedSettings, ImportedProfile } from './found.ts';

const LEFT_OUT = ['nsc', 'user_jwt', 'windows_cert_store'];

type ContextFields = Record<string, string | undefined>;

/** In the order in which the `nats` tool prefers them. A user without a password is a token. */
function signInOf(
  found: ImportedSettings,
  { user, password, creds, nkey, token }: ContextFields,
): Pick<ImportedProfile, 'login' | 'token'> {
  if (user && password)
    return { login: { kind: 'password', username: user, password: found.secret('password', password) } };
  if (creds) return { login: { kind: 'creds', contents: { kind: 'file', path: found.path(creds) } } };
  if (nkey) {
    const seed = /^S[A-Z2-7]{57}$/.test(nkey)
      ? found.secret('seed', nkey)
      : { kind: 'file' as const, path: found.path(nkey) };
    return { login: { kind: 'nkey', seed } };
  }
  return { token: found.optionalSecret('token', token ?? user) };
}

function proxyOf(found: ImportedSettings, address: string | undefined): ImportedProfile['tunnel'] {
  if (!address) return undefined;
  const { url, username, password } = splitCredentials(address);
  const parsed = URL.parse(url.includes('://') ? url : `socks5://${url}`);
  if (!parsed?.hostname) throw found.refuse('socks_proxy is not an address');
  const [host, port] = [parsed.hostname.replace(/^\[|\]$/g, ''), Number(parsed.port || 1080)];
  return { kind: 'socks5', host, port, username, password: found.optionalSecret('tunnelPassword', password) };
}

/** The `nats` tool takes a domain before an API prefix. */
function queryOf(found: ImportedSettings, fields: ContextFields): string {
  const { jetstream_domain: domain, jetstream_api_prefix: apiPrefix, inbox_prefix: inboxPrefix } = fields;
  if (domain && apiPrefix) found.notes.push('jetstream_api_prefix was left out, since there is a jetstream_domain.');
  const given = Object.entries({ domain, api_prefix: domain ? undefined : apiPrefix, inbox_prefix: inboxPrefix });
  const query = given.flatMap(([name, value]) => (value ? [`${name}=${encodeURIComponent(value)}`] : [])).join('&');
  return query && `?${query}`;
}

/** A context of the `nats` tool. */
export function fromNatsContext(found: ImportedSettings, json: Record<string, unknown>): ImportedProfile {
  const fields = textsOf(json);
  const servers = (fields.url ?? '127.0.0.1:4222')
    .split(/[\s,]+/)
    .filter(Boolean)
    .map(splitCredentials);
  if (servers.some(({ url }) => /^wss?:/i.test(url))) throw found.refuse('Weir does not reach NATS over WebSocket');
  const tls = unlessEmpty({
    caFile: found.optionalPath(fields.ca),
    certFile: found.optionalPath(fields.cert),
    keyFile: found.optionalPath(fields.key),
  });
  const secure = tls !== undefined || json.tls_first === true || servers.some(({ url }) => /^tls:/i.test(url));
  const hosts = servers.map(({ url }) => url.replace(/^\w+:\/\/|\/$/g, ''));
  for (const name of LEFT_OUT) if (fields[name]) found.notes.push(`${name} was left out.`);
  const inUrl = servers.find(({ username }) => username);
  return {
    name: found.name,
    url: `${secure ? 'tls' : 'nats'}://${hosts.join(',')}${queryOf(found, fields)}`,
    ...signInOf(found, { ...(inUrl && { user: inUrl.username, password: inUrl.password }), ...fields }),
    tls,
    tunnel: proxyOf(found, fields.socks_proxy),
  };
}
