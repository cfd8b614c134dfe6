import { errors, NatsConnectionImpl, setTransportFactory } from '@nats-io/transport-node';
import type { Authenticator, NatsConnection } from '@nats-io/transport-node';
import { WeirError } from '../../../../shared/model/errors.ts';
import { abortable } from '../../../net/abort.ts';
import type { Address } from '../../../net/dialer.ts';
import type { Network } from '../../adapter.ts';
import { ANSWER_MS, NatsSocket, SILENT_PINGS_ALLOWED } from './connection.ts';
import { brokenDuringSetup, closedAtOnce, dialAndGreet, notNats, SETUP_STEP_MS, silentServer } from './greeting.ts';
import type { ServerAddress } from './greeting.ts';
import { authenticatorsOf } from './sign-in.ts';
import { DialedTransport, UnreadableFrameError } from './transport.ts';
import { DEFAULT_INBOX_PREFIX } from './url.ts';

function signIn(
  transport: DialedTransport,
  authenticator: Authenticator[],
  silenceMs: number,
): Promise<NatsConnection> {
  // The factory is global, but `connect` takes it before it returns, so each connection has its own.
  setTransportFactory({ factory: () => transport });
  return NatsConnectionImpl.connect({
    name: 'weir',
    authenticator,
    timeout: SETUP_STEP_MS,
    tls: transport.isEncrypted() ? {} : null,
    // The transport has its socket already, so the library has no name to resolve and no server to choose.
    servers: 'dialed.invalid',
    resolve: false,
    ignoreClusterUpdates: true,
    // The library would reconnect behind a request's back, which then could only time out. `Client` does it.
    reconnect: false,
    pingInterval: silenceMs / SILENT_PINGS_ALLOWED,
    // On a slow link a pong waits behind whole batches, so `NatsSocket` judges by whether any bytes arrive.
    maxPingOut: Infinity,
  });
}

function explainRefusal(error: Error, address: Address): WeirError {
  if (error instanceof errors.TimeoutError) return silentServer(address);
  if (error instanceof UnreadableFrameError) return notNats(address, error);
  if (error instanceof errors.ConnectionError || error instanceof errors.ClosedConnectionError) return closedAtOnce();
  const serverSaid = [errors.AuthorizationError, errors.UserAuthenticationExpiredError, errors.ProtocolError];
  if (!serverSaid.some((kind) => error instanceof kind)) return brokenDuringSetup(error);
  if (!/auth/i.test(error.message)) {
    return new WeirError('CONNECT_FAILED', `The server refused the connection: ${error.message}.`);
  }
  return new WeirError('AUTHENTICATION_FAILED', `The server did not accept the credentials: ${error.message}.`, {
    hint: 'Give the connection the password, token, NKey or credentials file that the server expects.',
  });
}

/** Connects to one server and signs in. Nothing secret is sent before TLS, if either side wants that. */
export async function connect(
  address: ServerAddress,
  network: Network,
  signal: AbortSignal,
  inboxPrefix: string = DEFAULT_INBOX_PREFIX,
): Promise<NatsSocket> {
  const greeted = await dialAndGreet(address, network.dialer, signal);
  const transport = new DialedTransport(greeted);
  try {
    const authenticators = await abortable(authenticatorsOf(network), signal);
    const signedIn = signIn(transport, authenticators, network.dialer.silenceMs ?? ANSWER_MS)
      .then((connection) => new NatsSocket(connection, transport, greeted.greeting, inboxPrefix))
      .catch((error: Error) => {
        throw explainRefusal(error, address);
      });
    return await abortable(signedIn, signal);
  } catch (error) {
    transport.discard();
    throw error;
  }
}
