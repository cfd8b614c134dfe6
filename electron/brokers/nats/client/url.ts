import { WeirError } from '../../../../shared/model/errors.ts';
import { hostOf } from '../../../net/dialer.ts';
import type { Address } from '../../../net/dialer.ts';
import { isName, subjectObjection } from '../wire/subjects.ts';

const DEFAULT_PORT = 4222;
const PARAMETERS = ['domain', 'api_prefix', 'inbox_prefix', 'discover'];
const DOMAIN_PREFIX = /^\$JS\.([^.]+)\.API$/;

export const DEFAULT_API_PREFIX = '$JS.API';
export const DEFAULT_INBOX_PREFIX = '_INBOX';

export interface NatsTarget {
  addresses: Address[];
  /** What the subjects of JetStream's API begin with. */
  apiPrefix: string;
  inboxPrefix: string;
  /** Whether the servers that a cluster advertises may be used too. */
  discovers: boolean;
}

/** The JetStream domain that an API prefix leads to, if it is that of one. */
export function domainIn(apiPrefix: string): string | undefined {
  return DOMAIN_PREFIX.exec(apiPrefix)?.[1];
}

/** As in `in the domain hub`. */
export function describePrefix(apiPrefix: string): string {
  const domain = domainIn(apiPrefix);
  return domain === undefined ? `behind the API prefix ${apiPrefix}` : `in the domain ${domain}`;
}

/** Undefined for anything but `HOST` or `HOST:PORT`. */
export function parseServer(text: string, tls: boolean): Address | undefined {
  const parsed = URL.parse(`nats://${text}`);
  const extras = parsed && parsed.username + parsed.password + parsed.search + parsed.hash;
  if (!parsed?.hostname || extras || parsed.pathname.length > 1 || parsed.port === '0') return undefined;
  return { host: hostOf(parsed), port: Number(parsed.port || DEFAULT_PORT), tls };
}

function parseServers(list: string): Address[] {
  const schemes = [...list.matchAll(/(?:^|,)\s*([a-z+]+):\/\//gi)].map(([, scheme]) => scheme!.toLowerCase());
  const tls = schemes.some((scheme) => scheme !== 'nats');
  return list.split(',').map((item) => {
    const address = parseServer(item.trim().replace(/^(nats|nats\+tls|tls):\/\//i, ''), tls);
    if (address) return address;
    throw new WeirError('INVALID_INPUT', 'That is not the URL of a NATS server.', {
      hint: 'Write nats://HOST:PORT, or tls://HOST:PORT to insist on TLS. Separate several hosts with commas.',
    });
  });
}

function prefixIn(query: URLSearchParams, name: string): string | undefined {
  // The official clients take a prefix with or without its last dot.
  const prefix = query.get(name)?.replace(/\.$/, '');
  const objection = prefix === undefined ? undefined : subjectObjection(prefix, { name: `The URL's ${name}` });
  if (objection === undefined) return prefix;
  throw new WeirError('INVALID_INPUT', objection, { hint: 'A prefix is tokens with dots between them.' });
}

function apiPrefixIn(query: URLSearchParams): string {
  const domain = query.get('domain');
  if (domain === null) return prefixIn(query, 'api_prefix') ?? DEFAULT_API_PREFIX;
  if (query.has('api_prefix')) {
    throw new WeirError('INVALID_INPUT', 'The URL has both a domain and an api_prefix.', {
      hint: 'Keep one. A domain stands for the prefix $JS.DOMAIN.API.',
    });
  }
  if (isName(domain) && !domain.includes(',')) return `$JS.${domain}.API`;
  throw new WeirError('INVALID_INPUT', "The URL's domain is not the name of a JetStream domain.", {
    hint: 'A name has no white space, dot, comma, slash or wildcard. Put the parameters after the last host.',
  });
}

/** `nats://a,b:4223?domain=hub`, or as the official clients take it, with the scheme before each host. */
export function parseNatsUrl(url: string): NatsTarget {
  const [servers = '', ...rest] = url.split('?');
  const query = new URLSearchParams(rest.join('?'));
  const names = [...query.keys()];
  if (names.some((name) => !PARAMETERS.includes(name)) || new Set(names).size < names.length) {
    throw new WeirError('INVALID_INPUT', 'The URL has a parameter that is unknown, or given twice.', {
      hint: `A NATS URL takes ${PARAMETERS.join(', ')}, as in nats://HOST:4222?domain=hub.`,
    });
  }
  const discover = query.get('discover') ?? 'true';
  if (discover !== 'true' && discover !== 'false') {
    throw new WeirError('INVALID_INPUT', "The URL's discover is neither true nor false.");
  }
  return {
    addresses: parseServers(servers),
    apiPrefix: apiPrefixIn(query),
    inboxPrefix: prefixIn(query, 'inbox_prefix') ?? DEFAULT_INBOX_PREFIX,
    discovers: discover === 'true',
  };
}
