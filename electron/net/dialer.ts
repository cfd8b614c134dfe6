import { connect as connectTcp, isIP, type OnReadOpts, type Socket } from 'node:net';
import { connect as connectTls, type ConnectionOptions, type SecureContext, TLSSocket } from 'node:tls';
import { WeirError } from '../../shared/model/errors.ts';
import { Log } from '../log/log.ts';
import { abortable, cancelled } from './abort.ts';
import { loadSecureContext, type TlsPolicy, type TlsSources } from './tls-files.ts';
import { readInto } from './tunnel-socket.ts';

const log = new Log('net');

export type { TlsPolicy };

export interface Address {
  host: string;
  port: number;
  tls: boolean;
}

/** Reaches an address from another computer, which is also the one that resolves its name. */
export interface Tunnel {
  /** Reaches that computer, and nothing beyond it. */
  ready(signal?: AbortSignal): Promise<void>;
  open(address: Pick<Address, 'host' | 'port'>, signal?: AbortSignal): Promise<Socket>;
  close(): void;
}

export interface DialerOptions extends TlsSources {
  tls?: TlsPolicy | undefined;
  tunnel?: Tunnel | undefined;
  timeoutMs?: number | undefined;
  silenceMs?: number | undefined;
}

/** `ca` checks who signed the certificate, but not the name on it. */
export type Verification = 'full' | 'ca' | 'none';

/** Opens every socket, so that a tunnel or a proxy has one place to go. */
export interface Dialer {
  /** How long a server on this network may stay silent before it is given up. Without it, each client has its own. */
  readonly silenceMs?: number | undefined;
  /** With `onread` the socket reads into the caller's memory, and the caller must not listen for `data`. */
  dial(address: Address, signal?: AbortSignal, onread?: OnReadOpts): Promise<Socket>;
  /** Starts TLS on an open socket, which is destroyed if that fails. Without `verify` the TLS policy decides. */
  secure(
    socket: Socket,
    address: Pick<Address, 'host' | 'port'>,
    signal?: AbortSignal,
    options?: { verify?: Verification },
  ): Promise<Socket>;
}

const DEFAULT_TIMEOUT_MS = 8000;
/** So that a renewed certificate is picked up. */
const TLS_FILES_KEPT_MS = 60_000;

const NETWORK_CAUSES: Record<string, string> = {
  ENOTFOUND: 'DNS does not know that host name',
  EAI_AGAIN: 'the DNS lookup failed',
  ECONNREFUSED: 'the connection was refused',
  ECONNRESET: 'the server closed the connection',
  EPIPE: 'the server closed the connection',
  ETIMEDOUT: 'the connection timed out',
  EHOSTUNREACH: 'there is no route to that host',
  ENETUNREACH: 'there is no route to that network',
};

export function formatAddress({ host, port }: Pick<Address, 'host' | 'port'>): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

/** A URL's host without the brackets of an IPv6 address. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

function logOutcome(socket: Socket, target: Address, ms: number, error: WeirError | undefined): void {
  const address = formatAddress(target);
  if (error) return log[error.code === 'CANCELLED' ? 'debug' : 'info']('Could not connect', { address, ms, error });
  const tls = socket instanceof TLSSocket && {
    version: socket.getProtocol() ?? undefined,
    kind: socket.getCipher().name,
    outcome: socket.authorized ? 'verified' : 'unverified',
  };
  log.debug(tls ? 'Connected with TLS' : 'Connected', { address, ip: socket.remoteAddress, ...tls, ms });
}

async function openThrough(tunnel: Tunnel, target: Address, signal: AbortSignal | undefined): Promise<Socket> {
  const [address, began] = [formatAddress(target), performance.now()];
  try {
    const socket = await tunnel.open(target, signal);
    log.debug('Connected through the tunnel', { address, ms: performance.now() - began });
    return socket;
  } catch (error) {
    log.info('Could not connect through the tunnel', { address, ms: performance.now() - began, error });
    throw error;
  }
}

export function createDialer(options: DialerOptions = {}): Dialer {
  const { tls = {}, tunnel, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const byPolicy = tls.allowInsecure ? 'none' : tls.skipHostnameCheck ? 'ca' : 'full';
  let loaded: { context: Promise<SecureContext>; at: number } | undefined;

  async function tlsOptions(host: string, verify: Verification, signal?: AbortSignal): Promise<ConnectionOptions> {
    if (!loaded || Date.now() - loaded.at > TLS_FILES_KEPT_MS) {
      loaded = { context: loadSecureContext(tls, options), at: Date.now() };
      // The callers get the failure. This only lets the next one read the files again.
      loaded.context.catch(() => (loaded = undefined));
    }
    const method = (tls.certFile ?? tls.keyFile) ? 'client-certificate' : undefined;
    log.debug('Starting TLS', { address: host, kind: `verify-${verify}`, method });
    return {
      host,
      ...(!isIP(host) && { servername: host }),
      secureContext: await abortable(loaded.context, signal),
      rejectUnauthorized: verify !== 'none',
      ...(verify === 'ca' && { checkServerIdentity: () => undefined }),
    };
  }

  function established(
    socket: Socket,
    address: Address,
    signal: AbortSignal | undefined,
    reached = false,
  ): Promise<Socket> {
    return new Promise((resolve, reject) => {
      const began = performance.now();
      let settled = false;
      const settle = (error?: WeirError): void => {
        if (settled) return;
        settled = true;
        clearTimeout(timer);
        signal?.removeEventListener('abort', onAbort);
        logOutcome(socket, address, performance.now() - began, error);
        if (!error) return resolve(socket.setNoDelay(true));
        socket.destroy();
        reject(error);
      };
      const onAbort = (): void => settle(cancelled(signal));
      const timer = setTimeout(() => settle(unreachable(address, `no answer within ${timeoutMs} ms`)), timeoutMs);
      signal?.addEventListener('abort', onAbort);
      socket.once('connect', () => (reached = true));
      socket.once(address.tls ? 'secureConnect' : 'connect', () => settle());
      // Stays attached, so that an error before the caller has added its own listener cannot end the process.
      socket.on('error', (error) => settle(explain(address, error, reached)));
      if (signal?.aborted) onAbort();
    });
  }

  const secure: Dialer['secure'] = async (socket, { host, port }, signal, { verify = byPolicy } = {}) => {
    try {
      const settings = await tlsOptions(host, verify, signal);
      if (socket.destroyed) throw unreachable({ host, port }, 'the server closed the connection');
      return await established(connectTls({ ...settings, socket }), { host, port, tls: true }, signal, true);
    } catch (error) {
      socket.destroy();
      throw error;
    }
  };

  const dial: Dialer['dial'] = async (address, signal, onread) => {
    if (signal?.aborted) throw cancelled(signal);
    log.debug('Connecting', { address: formatAddress(address), kind: address.tls ? 'tls' : 'plain' });
    if (tunnel) {
      const carried = await openThrough(tunnel, address, signal);
      if (carried.destroyed) throw unreachable(address, 'the server closed the connection');
      const socket = address.tls ? await secure(carried, address, signal) : carried;
      if (onread) readInto(socket, onread);
      return socket;
    }
    const target = { host: address.host, port: address.port, ...(onread && { onread }) };
    if (!address.tls) return established(connectTcp(target), address, signal);
    return established(
      connectTls({ ...target, ...(await tlsOptions(address.host, byPolicy, signal)) }),
      address,
      signal,
    );
  };

  return { dial, secure, silenceMs: options.silenceMs };
}

/** The error for a server that ended TLS over the client's certificate, which TLS 1.3 does only after the handshake. */
export function refusedCertificate(server: string, error: NodeJS.ErrnoException): WeirError | undefined {
  const alert = /ALERT_(CERTIFICATE_\w+|BAD_CERTIFICATE|UNKNOWN_CA|UNSUPPORTED_CERTIFICATE)/.exec(
    error.code ?? '',
  )?.[1];
  if (!alert) return undefined;
  const cause =
    alert === 'CERTIFICATE_REQUIRED' ? 'requires a client certificate' : 'wants a client certificate that it trusts';
  return new WeirError('TLS_FAILED', `${server} ${cause} (${alert})`, {
    hint: 'Give a certificate and key from an authority that the server trusts. If the key store holds several keys, give the alias of that one.',
    cause: error,
  });
}

function unreachable(address: Pick<Address, 'host' | 'port'>, reason: string, cause?: unknown): WeirError {
  return new WeirError('CONNECT_FAILED', `Cannot connect to ${formatAddress(address)}: ${reason}`, {
    hint: 'Check the host and port, and that the server is running.',
    cause,
  });
}

function explain(address: Address, error: NodeJS.ErrnoException, reached: boolean): WeirError {
  const code = error.code ?? '';
  const name = formatAddress(address);
  if (!reached || !address.tls) return unreachable(address, NETWORK_CAUSES[code] ?? (error.message || code), error);
  const hint = 'If that port does not use TLS, choose the URL scheme without it.';
  if (code in NETWORK_CAUSES) {
    const message = `Cannot connect to ${name}: the server closed the connection during the TLS handshake`;
    return new WeirError('CONNECT_FAILED', message, { hint, cause: error });
  }
  if (/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/.test(code)) {
    return new WeirError('WRONG_PROTOCOL', `${name} does not speak TLS`, { hint, cause: error });
  }
  return (
    refusedCertificate(name, error) ??
    new WeirError('TLS_FAILED', `TLS with ${name} failed: ${error.message.trim()}`, {
      hint: "Give the CA file that signed the server's certificate, and use a host name that the certificate lists.",
      cause: error,
    })
  );
}
