import type { Socket } from 'node:net';
import { Client } from 'pg';
import type { Profile } from '../../../../shared/model/connection.ts';
import { hasCode, WeirError } from '../../../../shared/model/errors.ts';
import { Log } from '../../../log/log.ts';
import { abortable } from '../../../net/abort.ts';
import { formatAddress } from '../../../net/dialer.ts';
import type { Verification } from '../../../net/dialer.ts';
import type { Network } from '../../adapter.ts';
import { demandBinding } from './channel-binding.ts';
import { explain, STATE } from './errors.ts';
import type { DatabaseAddress } from './url.ts';

const log = new Log('sqlstreams');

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

async function signIn(
  socket: Socket,
  { target, network: { login } }: DatabaseRoute,
  isSecured: boolean,
): Promise<Client> {
  // The driver insists on connecting its socket itself.
  const connect = (): Socket => (process.nextTick(() => socket.emit('connect')), socket);
  const client = new Client({
    stream: () => Object.assign(socket, { connect }),
    host: target.host,
    port: target.port,
    user: target.user,
    database: target.database,
    ssl: false,
    enableChannelBinding: isSecured && target.channelBinding !== 'disable',
    application_name: 'weir',
    types: { getTypeParser: (type: number) => PARSERS[type] ?? String },
    async password() {
      binding.beforePassword();
      const password = login?.kind === 'password' ? await login.password() : '';
      if (password !== '') return password;
      throw new WeirError('AUTHENTICATION_FAILED', `The server asks for the password of "${target.user}".`, {
        remedy: { kind: 'givePassword' },
      });
    },
  });
  // Given no options, the driver would take PGOPTIONS, which is meant for other programs.
  Object.assign(Reflect.get(client, 'connectionParameters') as object, { options: target.options });
  const binding = demandBinding(client, target, isSecured);
  // `connect` rejects with an error during the handshake, and the database listens for later ones.
  await client.on('error', () => undefined).connect();
  binding.afterSignIn();
  return client;
}

async function attempt(
  route: DatabaseRoute,
  tls: 'never' | 'if offered' | 'always',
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
    const fields = { address: server, method: network.login?.kind ?? 'none', kind: verified ? 'tls' : 'plain' };
    log.debug('Signing in', fields);
    const client = await abortable(signIn(socket, route, verified !== null), signal);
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
export async function openSession(route: DatabaseRoute, signal: AbortSignal): Promise<DatabaseSession> {
  const { sslMode } = route.target;
  if (sslMode === 'disable') return attempt(route, 'never', signal);
  if (sslMode !== 'allow' && sslMode !== 'prefer') return attempt(route, 'always', signal);
  const [first, second] = sslMode === 'allow' ? (['never', 'always'] as const) : (['if offered', 'never'] as const);
  const hasNoRule = (error: unknown): boolean => error instanceof WeirError && error.brokerCode === STATE.noRule;
  try {
    return await attempt(route, first, signal);
  } catch (error) {
    if (!hasNoRule(error)) throw error;
    return attempt(route, second, signal).catch((again: unknown) => {
      throw hasNoRule(again) || hasCode(again, 'TLS_FAILED') ? error : again;
    });
  }
}
