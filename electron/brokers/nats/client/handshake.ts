import type { Socket } from 'node:net';
import { z } from 'zod';
import { hasCode, messageOf, WeirError } from '../../../../shared/model/errors.ts';
import { scope } from '../../../async/flow.ts';
import { abortable } from '../../../net/abort.ts';
import { formatAddress } from '../../../net/dialer.ts';
import type { Address } from '../../../net/dialer.ts';
import type { Network } from '../../adapter.ts';
import { FrameParser } from '../wire/parser.ts';
import { signIn } from './sign-in.ts';

const ANSWER_MS = 6000;
/** A server that is set to `handshake_first` says nothing until TLS has begun. */
const TLS_FIRST_AFTER_MS = 1000;

const greetingSchema = z.object({
  version: z.string(),
  max_payload: z.number(),
  nonce: z.string().optional(),
  tls_required: z.boolean().optional(),
  tls_available: z.boolean().optional(),
  connect_urls: z.array(z.string()).optional(),
});
export type Greeting = z.infer<typeof greetingSchema>;

export interface Greeted {
  socket: Socket;
  greeting: Greeting;
  secure: boolean;
}

/** The argument of the first line with this verb, or null after `ms` without one. */
async function hear(socket: Socket, verb: string, ms: number, signal: AbortSignal): Promise<string | null> {
  const { promise, resolve, reject } = Promise.withResolvers<string | null>();
  const parser = new FrameParser({
    message: () => undefined,
    control(said, argument) {
      if (said === verb) resolve(argument);
      else if (said === '-ERR') reject(refusal(argument));
      else if (said === 'PING') socket.write('PONG\r\n');
    },
  });
  const onData = (chunk: Buffer): void => {
    try {
      parser.push(chunk);
    } catch (error) {
      reject(error);
    }
  };
  const onClose = (): void => reject(new WeirError('CONNECT_FAILED', 'The server closed the connection at once.'));
  const onError = (error: Error): void => reject(broken(error));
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

function refusal(said: string): WeirError {
  const text = said.replace(/^'|'$/g, '');
  if (!/auth/i.test(text)) return new WeirError('CONNECT_FAILED', `The server refused the connection: ${text}.`);
  return new WeirError('AUTHENTICATION_FAILED', `The server did not accept the credentials: ${text}.`, {
    hint: 'Give the connection the password, token, NKey or credentials file that the server expects.',
  });
}

/** TLS 1.3 turns a client's certificate down only after the client has finished its handshake. */
function broken(error: NodeJS.ErrnoException): WeirError {
  if (!/ALERT/.test(error.code ?? '')) {
    return new WeirError('CONNECT_FAILED', `The connection broke while it was set up: ${messageOf(error)}.`);
  }
  return new WeirError('TLS_FAILED', 'The server did not accept a certificate from this client.', {
    hint: 'Give the connection a client certificate and key that the server trusts.',
    cause: error,
  });
}

function silent(address: Address): WeirError {
  return new WeirError('CONNECT_FAILED', `${formatAddress(address)} does not answer as a NATS server does.`, {
    hint: 'Check the port. If the server starts with the TLS handshake, write the URL with tls://.',
  });
}

function parseGreeting(text: string | null, address: Address): Greeting {
  if (text === null) throw silent(address);
  try {
    return greetingSchema.parse(JSON.parse(text));
  } catch (cause) {
    throw new WeirError('WRONG_PROTOCOL', `${formatAddress(address)} is not a NATS server.`, { cause });
  }
}

async function attempt(address: Address, network: Network, greetingMs: number, parent: AbortSignal): Promise<Greeted> {
  using setup = scope(parent);
  const { signal } = setup;
  let socket = await network.dialer.dial({ ...address, tls: false }, signal);
  try {
    const first = await hear(socket, 'INFO', greetingMs, signal);
    const early = first === null && address.tls ? undefined : parseGreeting(first, address);
    if (early && address.tls && !early.tls_required && !early.tls_available) {
      throw new WeirError('WRONG_PROTOCOL', `${formatAddress(address)} does not offer TLS.`, {
        hint: 'To connect without it, write the URL with nats://, and give no TLS files.',
      });
    }
    const secure = address.tls || early?.tls_required === true;
    if (secure) socket = await network.dialer.secure(socket, address, signal);
    const greeting = early ?? parseGreeting(await hear(socket, 'INFO', ANSWER_MS, signal), address);
    const options = { name: 'weir', lang: 'node', protocol: 1, verbose: false, headers: true, no_responders: true };
    const identity = await abortable(signIn(network, greeting.nonce), signal);
    socket.write(`CONNECT ${JSON.stringify({ ...options, tls_required: secure, ...identity })}\r\nPING\r\n`);
    if ((await hear(socket, 'PONG', ANSWER_MS, signal)) === null) throw silent(address);
    return { socket: socket.pause(), greeting, secure };
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** Gives a socket that is signed in. Nothing secret is sent before TLS, if either side wants that. */
export async function handshake(address: Address, network: Network, signal: AbortSignal): Promise<Greeted> {
  try {
    return await attempt(address, network, address.tls ? TLS_FIRST_AFTER_MS : ANSWER_MS, signal);
  } catch (error) {
    // A greeting that was only slow arrives in the middle of the TLS handshake.
    if (!address.tls || !hasCode(error, 'WRONG_PROTOCOL')) throw error;
    return attempt(address, network, ANSWER_MS, signal);
  }
}
