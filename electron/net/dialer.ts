import { readFileSync } from 'node:fs';
import { connect as connectTcp, isIP, type OnReadOpts, type Socket } from 'node:net';
import { connect as connectTls, createSecureContext, type SecureContext } from 'node:tls';
import { messageOf, WeirError } from '../../shared/model/errors.ts';
import { cancelled } from './abort.ts';

export interface Address {
  host: string;
  port: number;
  tls: boolean;
}

export interface TlsPolicy {
  /** Trusted instead of the system's authorities. */
  caFile?: string | undefined;
  certFile?: string | undefined;
  keyFile?: string | undefined;
  /** Accepts any certificate. */
  allowInsecure?: boolean | undefined;
}

export interface DialerOptions {
  tls?: TlsPolicy | undefined;
  timeoutMs?: number | undefined;
}

/** Opens every socket, so that a tunnel or a proxy has one place to go. */
export interface Dialer {
  /** With `onread` the socket reads into the caller's memory and emits no `data` events. */
  dial(address: Address, signal?: AbortSignal, onread?: OnReadOpts): Promise<Socket>;
}

const DEFAULT_TIMEOUT_MS = 8000;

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

export function createDialer({ tls = {}, timeoutMs = DEFAULT_TIMEOUT_MS }: DialerOptions = {}): Dialer {
  let secureContext: SecureContext | undefined;

  function open({ host, port, tls: secure }: Address, onread: OnReadOpts | undefined): Socket {
    const target = { host, port, ...(onread && { onread }) };
    if (!secure) return connectTcp(target);
    secureContext ??= loadSecureContext(tls);
    const serverName = isIP(host) ? {} : { servername: host };
    return connectTls({ ...target, ...serverName, secureContext, rejectUnauthorized: !tls.allowInsecure });
  }

  return {
    dial: (address, signal, onread) =>
      new Promise((resolve, reject) => {
        if (signal?.aborted) throw cancelled(signal);
        const socket = open(address, onread);
        let reached = false;
        const settle = (error?: WeirError): void => {
          clearTimeout(timer);
          signal?.removeEventListener('abort', onAbort);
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
      }),
  };
}

function loadSecureContext({ caFile, certFile, keyFile }: TlsPolicy): SecureContext {
  try {
    const [ca, cert, key] = [caFile, certFile, keyFile].map((file) => (file ? readFileSync(file) : undefined));
    if (ca && !ca.includes('-----BEGIN')) throw new Error(`${caFile} holds no PEM certificate`);
    return createSecureContext({ ca, cert, key });
  } catch (error) {
    throw new WeirError('TLS_FAILED', `Cannot load the TLS files: ${messageOf(error)}`, {
      hint: 'Give the paths of readable PEM files.',
      cause: error,
    });
  }
}

function unreachable(address: Address, reason: string, cause?: unknown): WeirError {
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
  return new WeirError('TLS_FAILED', `TLS with ${name} failed: ${error.message.trim()}`, {
    hint: "Give the CA file that signed the server's certificate, and use a host name that the certificate lists.",
    cause: error,
  });
}
