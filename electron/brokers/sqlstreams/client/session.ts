import type { Socket } from 'node:net';
import { Client } from 'pg';
import type { Profile } from '../../../../shared/model/connection.ts';
import { hasCode, WeirError } from '../../../../shared/model/errors.ts';
import { Log } from '../../../log/log.ts';
import { abortable } from '../../../net/abort.ts';
import { formatAddress } from '../../../net/dialer.ts';
import type { Verification } from '../../../net/dialer.ts';
import type { Network } from '../../adapter.ts';
import { explain, STATE } from './errors.ts';
import type { DatabaseAddress } from './url.ts';

const log = new Log('sqlstreams');

/** A producer waits two seconds for the lock that a new partition needs, and a reader of the log holds that up. */
export const STATEMENT_TIMEOUT_MS = 1500;
const HANDSHAKE_MS = 8000;
const SSL_REQUEST = Buffer.from([0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f]);
const [BOOL, INT4, FLOAT8, JSON_TYPE] = [16, 23, 701, 114];
/** The rest stay text, `bigint` and `jsonb` above all. `json` is only what Weir's own statements build. */
const PARSERS: Record<number, (text: string) => unknown> = {
  [BOOL]: (text) => text === 't',
  [INT4]: Number,
  [FLOAT8]: Number,
  [JSON_TYPE]: JSON.parse,
};

export interface DatabaseRoute {
  target: DatabaseAddress;
  tls: Profile['tls'];
  network: Network;
}

export interface DatabaseSession {
  client: Client;
  socket: Socket;
  /** Whether the server's certificate was checked, and how far. Null without TLS. */
  verified: Verification | null;
}

function verificationOf({ target: { sslMode }, tls }: DatabaseRoute): Verification {
  if (tls?.allowInsecure) return 'none';
  if (sslMode === 'verify-full') return tls?.skipHostnameCheck ? 'ca' : 'full';
  return sslMode === 'verify-ca' || tls?.caFile ? 'ca' : 'none';
}

async function offersTls(socket: Socket, target: DatabaseAddress, signal: AbortSignal): Promise<boolean> {
  const server = formatAddress(target);
  const answering = new Promise<Buffer>((resolve, reject) => {
    socket.once('data', resolve).once('close', () => {
      const hint = 'Check that this port is that of PostgreSQL.';
      reject(new WeirError('CONNECT_FAILED', `Cannot connect to ${server}: it closed the connection`, { hint }));
    });
  });
  socket.write(SSL_REQUEST);
  // Anything after the one byte would be plain text, taken later for part of the secured conversation.
  const answer = (await abortable(answering, signal)).toString('latin1');
  if (answer === 'S' || answer === 'N') return answer === 'S';
  throw new WeirError('WRONG_PROTOCOL', `${server} does not speak PostgreSQL's protocol.`);
}

function clientOn(socket: Socket, { target, network: { login } }: DatabaseRoute, writable: boolean): Client {
  const settings = {
    statement_timeout: STATEMENT_TIMEOUT_MS,
    default_transaction_read_only: writable ? 'off' : 'on',
    // Compiling takes longer than these statements run, and helpers would be taken from the application.
    jit: 'off',
    max_parallel_workers_per_gather: 0,
    // A server that cannot send its answer keeps its locks, whatever the statement's timeout.
    tcp_user_timeout: 10_000,
  };
  // The driver insists on connecting its socket itself.
  const connect = (): Socket => (process.nextTick(() => socket.emit('connect')), socket);
  return new Client({
    stream: () => Object.assign(socket, { connect }),
    host: target.host,
    port: target.port,
    user: target.user,
    database: target.database,
    ssl: false,
    application_name: 'weir',
    options: Object.entries(settings)
      .map(([name, value]) => `-c ${name}=${value}`)
      .join(' '),
    types: { getTypeParser: (type: number) => PARSERS[type] ?? String },
    async password() {
      const password = login?.kind === 'password' ? await login.password() : '';
      if (password !== '') return password;
      throw new WeirError('AUTHENTICATION_FAILED', `The server asks for the password of "${target.user}".`, {
        remedy: { kind: 'givePassword' },
      });
    },
  });
}

async function attempt(
  route: DatabaseRoute,
  tls: 'never' | 'if offered' | 'always',
  writable: boolean,
  closing: AbortSignal,
): Promise<DatabaseSession> {
  const { target, network } = route;
  const server = formatAddress(target);
  let socket = await network.dialer.dial({ ...target, tls: false }, closing);
  const late = AbortSignal.timeout(network.dialer.silenceMs ?? HANDSHAKE_MS);
  const signal = AbortSignal.any([closing, late]);
  try {
    const verified = tls !== 'never' && (await offersTls(socket, target, signal)) ? verificationOf(route) : null;
    if (verified) socket = await network.dialer.secure(socket, target, signal, { verify: verified });
    else if (tls === 'always') {
      const hint = 'Switch TLS on at the server, or add ?sslmode=disable to the URL.';
      throw new WeirError('TLS_FAILED', `${server} does not offer TLS, which sslmode=${target.sslMode} needs.`, {
        hint,
      });
    }
    // `connect` rejects with an error during the handshake, and the database listens for later ones.
    const client = clientOn(socket, route, writable).on('error', () => undefined);
    const fields = { address: server, method: network.login?.kind ?? 'none', kind: verified ? 'tls' : 'plain' };
    log.debug('Signing in', fields);
    await abortable(client.connect(), signal);
    log.info('Signed in', fields);
    return { client, socket, verified };
  } catch (error) {
    socket.destroy();
    log.info('Could not open a session', { address: server, error });
    if (!late.aborted) throw explain(error, target);
    throw new WeirError('CONNECT_FAILED', `Cannot connect to ${server}: it does not answer as PostgreSQL does`);
  }
}

/** `allow` and `prefer` try the other way when pg_hba.conf has no rule for the first, as libpq does. */
export async function openSession(
  route: DatabaseRoute,
  writable: boolean,
  signal: AbortSignal,
): Promise<DatabaseSession> {
  const { sslMode } = route.target;
  if (sslMode === 'disable') return attempt(route, 'never', writable, signal);
  if (sslMode !== 'allow' && sslMode !== 'prefer') return attempt(route, 'always', writable, signal);
  const [first, second] = sslMode === 'allow' ? (['never', 'always'] as const) : (['if offered', 'never'] as const);
  const hasNoRule = (error: unknown): boolean => error instanceof WeirError && error.brokerCode === STATE.noRule;
  try {
    return await attempt(route, first, writable, signal);
  } catch (error) {
    if (!hasNoRule(error)) throw error;
    return attempt(route, second, writable, signal).catch((again: unknown) => {
      throw hasNoRule(again) || hasCode(again, 'TLS_FAILED') ? error : again;
    });
  }
}
