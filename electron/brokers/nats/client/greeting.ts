import type { Socket } from 'node:net';
import { z } from 'zod';
import { hasCode, messageOf, WeirError } from '../../../../shared/model/errors.ts';
import { abortable } from '../../../net/abort.ts';
import { formatAddress } from '../../../net/dialer.ts';
import type { Address, Dialer } from '../../../net/dialer.ts';

export const SETUP_STEP_MS = 6000;
/** A server that is set to `handshake_first` says nothing until TLS has begun. */
const TLS_FIRST_AFTER_MS = 1000;
const MAX_GREETING_BYTES = 1024 * 1024;

const greetingSchema = z.object({
  /** New each time that the server starts. */
  server_id: z.string().optional(),
  version: z.string(),
  max_payload: z.number(),
  tls_required: z.boolean().optional(),
  tls_available: z.boolean().optional(),
  port: z.number().optional(),
  cluster: z.string().optional(),
  connect_urls: z.array(z.string()).optional(),
});
export type Greeting = z.infer<typeof greetingSchema>;

/** One that a cluster has advertised also says what the server there must prove to be. */
export interface ServerAddress extends Address {
  cluster?: string;
  /** The name that its certificate must list. */
  certifiedAs?: string;
}

export interface GreetedSocket {
  /** Paused. */
  socket: Socket;
  greeting: Greeting;
  /** What has been read from the socket, from the start of the greeting. */
  received: Buffer;
  secure: boolean;
}

/** Reads until a line has ended. Null after `ms` without one. */
async function readLine(socket: Socket, ms: number, signal: AbortSignal): Promise<Buffer | null> {
  const { promise, resolve, reject } = Promise.withResolvers<Buffer | null>();
  let received = Buffer.alloc(0);
  const onData = (chunk: Buffer): void => {
    received = Buffer.concat([received, chunk]);
    if (!chunk.includes('\n') && received.length <= MAX_GREETING_BYTES) return;
    socket.pause();
    resolve(received);
  };
  const onClose = (): void => reject(closedAtOnce());
  const onError = (error: Error): void => reject(brokenDuringSetup(error));
  const timer = setTimeout(() => resolve(null), ms);
  socket.on('data', onData).on('close', onClose).on('error', onError).resume();
  if (socket.destroyed) onError(socket.errored ?? new Error('the server closed it'));
  try {
    return await abortable(promise, signal);
  } finally {
    clearTimeout(timer);
    socket.off('data', onData).off('close', onClose).off('error', onError);
  }
}

export function closedAtOnce(): WeirError {
  return new WeirError('CONNECT_FAILED', 'The server closed the connection at once.');
}

/** TLS 1.3 turns a client's certificate down only after the client has finished its handshake. */
export function brokenDuringSetup(error: NodeJS.ErrnoException): WeirError {
  if (!/ALERT/.test(error.code ?? '')) {
    return new WeirError('CONNECT_FAILED', `The connection broke while it was set up: ${messageOf(error)}.`);
  }
  return new WeirError('TLS_FAILED', 'The server did not accept a certificate from this client.', {
    hint: 'Give the connection a client certificate and key that the server trusts.',
    cause: error,
  });
}

export function silentServer(address: Address): WeirError {
  return new WeirError('CONNECT_FAILED', `${formatAddress(address)} does not answer as a NATS server does.`, {
    hint: 'Check the port. If the server starts with the TLS handshake, write the URL with tls://.',
  });
}

export function notNats(address: Address, cause?: unknown): WeirError {
  return new WeirError('WRONG_PROTOCOL', `${formatAddress(address)} is not a NATS server.`, {
    hint: 'Check the port. NATS listens for clients on 4222 by default.',
    cause,
  });
}

function firstLineOf(received: Buffer): Buffer {
  return received.subarray(0, received.indexOf('\n') + 1);
}

export function parseGreeting(received: Buffer, address: Address): Greeting {
  const [, json = ''] = /^INFO (.*)\r\n$/s.exec(firstLineOf(received).toString()) ?? [];
  try {
    return greetingSchema.parse(JSON.parse(json));
  } catch (cause) {
    throw notNats(address, cause);
  }
}

/** The greeting alone and without its list of servers, so that nothing more from before TLS passes for secure. */
function carriedOver(received: Buffer): Buffer {
  const fields = JSON.parse(firstLineOf(received).toString().slice('INFO '.length)) as object;
  return Buffer.from(`INFO ${JSON.stringify({ ...fields, connect_urls: undefined })}\r\n`);
}

async function attempt(
  address: ServerAddress,
  dialer: Dialer,
  waitMs: number,
  signal: AbortSignal,
): Promise<GreetedSocket> {
  const certified = { ...address, host: address.certifiedAs ?? address.host };
  let socket = await dialer.dial({ ...address, tls: false }, signal);
  try {
    let received = await readLine(socket, waitMs, signal);
    const isTlsFirst = received === null && address.tls;
    if (isTlsFirst) {
      socket = await dialer.secure(socket, certified, signal);
      received = await readLine(socket, SETUP_STEP_MS, signal);
    }
    if (received === null) throw silentServer(address);
    const greeting = parseGreeting(received, address);
    if (address.cluster !== undefined && greeting.cluster !== address.cluster) {
      throw new WeirError(
        'CONNECT_FAILED',
        `${formatAddress(address)} is not a server of the cluster ${address.cluster}.`,
      );
    }
    if (isTlsFirst || !(address.tls || greeting.tls_required))
      return { socket, greeting, received, secure: isTlsFirst };
    if (!greeting.tls_required && !greeting.tls_available) {
      throw new WeirError('WRONG_PROTOCOL', `${formatAddress(address)} does not offer TLS.`, {
        hint: 'To connect without it, write the URL with nats://, and give no TLS files.',
      });
    }
    socket = await dialer.secure(socket, certified, signal);
    return { socket: socket.pause(), greeting, received: carriedOver(received), secure: true };
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** Dials, and starts TLS if either side wants it. The greeting says whether the server does. Nothing else is sent. */
export async function dialAndGreet(
  address: ServerAddress,
  dialer: Dialer,
  signal: AbortSignal,
): Promise<GreetedSocket> {
  try {
    return await attempt(address, dialer, address.tls ? TLS_FIRST_AFTER_MS : SETUP_STEP_MS, signal);
  } catch (error) {
    // A greeting that was only slow arrives in the middle of the TLS handshake.
    if (!address.tls || !hasCode(error, 'WRONG_PROTOCOL')) throw error;
    return attempt(address, dialer, SETUP_STEP_MS, signal);
  }
}
