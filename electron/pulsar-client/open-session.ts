import { WeirError } from '../../shared/model/errors.ts';
import type { TokenProvider } from '../net/credentials.ts';
import { createDialer, type Dialer, type DialerOptions, type TlsPolicy } from '../net/dialer.ts';
import { type OAuth2Options, oauth2Tokens } from '../net/oauth2.ts';
import { wholeNumber } from './context.ts';
import type { Authentication } from './core/authentication.ts';
import type { LookupLimits } from './core/lookup-limiter.ts';
import { parseServiceUrl } from './core/service-url.ts';
import { PulsarSession } from './core/session.ts';

export interface ConnectionPolicy extends LookupLimits {
  /** 8 s by default. */
  connectTimeoutMs?: number | undefined;
  /** For each request to a broker. 30 s by default. */
  operationTimeoutMs?: number | undefined;
  /** How often an idle connection is tested. 10 s by default. */
  keepAliveMs?: number | undefined;
  /** Chooses among a broker's advertised listeners. */
  listenerName?: string | undefined;
  /** Segments and partitions are spread over them. One by default. */
  connectionsPerBroker?: number | undefined;
  /** Closes a connection that has had no producer, consumer or request for so long. Never by default. */
  maxIdleMs?: number | undefined;
  /** True by default. */
  tcpNoDelay?: boolean | undefined;
  /** `pulsar+ssl://host:port` of a proxy that passes TLS on to the broker which the handshake names. */
  sniProxyUrl?: string | undefined;
}

export interface ClusterAccess {
  /** `pulsar://host:6650` or `pulsar+ssl://host:6651`. Several hosts are divided by commas. */
  serviceUrl: string;
  /** Needed for `admin`, and for a Queue subscription that outlasts splits made while it has no consumer. */
  adminUrl?: string | undefined;
  /** A function is asked again whenever the broker wants a fresh token. */
  token?: string | TokenProvider | undefined;
  /** Instead of `token`: gets tokens from an issuer, and renews them. */
  oauth2?: OAuth2Options | undefined;
  /** Instead of `token`: any other way to sign in. */
  authentication?: Authentication | undefined;
  /** A client certificate authenticates when nothing else is given. */
  tls?: TlsPolicy | undefined;
  connection?: ConnectionPolicy | undefined;
  /** Follows the client's version in the topics' stats. At most 64 characters. */
  description?: string | undefined;
}

const MAX_DESCRIPTION = 64;

function sniDialer(proxyUrl: string, serviceUrl: string, dialing: DialerOptions): Dialer {
  if (!parseServiceUrl(serviceUrl)[0].tls) {
    throw new WeirError('INVALID_INPUT', 'sniProxyUrl needs a pulsar+ssl:// serviceUrl, since the proxy routes by TLS');
  }
  const proxy = { ...parseServiceUrl(proxyUrl)[0], tls: false };
  const direct = createDialer(dialing);
  return createDialer({
    ...dialing,
    tunnel: {
      ready: () => Promise.resolve(),
      open: (_broker, signal) => direct.dial(proxy, signal),
      close: () => undefined,
    },
  });
}

export function openSession(access: ClusterAccess): PulsarSession {
  const { serviceUrl, adminUrl, token, oauth2, authentication, tls, description, connection = {} } = access;
  type Count = Exclude<keyof ConnectionPolicy, 'listenerName' | 'tcpNoDelay' | 'sniProxyUrl'>;
  const positive = (name: Count): number | undefined => wholeNumber(name, connection[name], 0) || undefined;
  const ways = Object.entries({ token, oauth2, authentication }).filter(([, way]) => way !== undefined);
  if (ways.length > 1) throw new WeirError('INVALID_INPUT', `Give ${ways[0]![0]} or ${ways[1]![0]}, not both`);
  if (authentication && (!authentication.method || typeof authentication.data !== 'function')) {
    throw new WeirError('INVALID_INPUT', 'authentication needs the name of its method, and a data function');
  }
  if (description !== undefined && description.length > MAX_DESCRIPTION) {
    throw new WeirError('INVALID_INPUT', `description may have at most ${MAX_DESCRIPTION} characters`);
  }
  const dialing = { tls, timeoutMs: positive('connectTimeoutMs') };
  const given = oauth2 ? oauth2Tokens(oauth2, createDialer({ ...dialing, alsoTrustSystem: true })) : token;
  const { listenerName, tcpNoDelay, sniProxyUrl } = connection;
  return new PulsarSession({
    serviceUrl,
    adminUrl,
    dialer: createDialer(dialing),
    brokerDialer: sniProxyUrl === undefined ? undefined : sniDialer(sniProxyUrl, serviceUrl, dialing),
    token: typeof given === 'string' ? () => Promise.resolve(given) : given,
    authentication,
    certificateAuthentication: (tls?.certFile ?? tls?.keyFile) !== undefined,
    description,
    listenerName,
    tcpNoDelay,
    operationTimeoutMs: positive('operationTimeoutMs'),
    keepAliveMs: positive('keepAliveMs'),
    connectionsPerBroker: positive('connectionsPerBroker'),
    maxIdleMs: positive('maxIdleMs'),
    maxConcurrentLookups: positive('maxConcurrentLookups'),
    maxLookups: positive('maxLookups'),
    maxLookupRedirects: positive('maxLookupRedirects'),
  });
}
