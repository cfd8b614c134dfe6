import type { Socket } from 'node:net';
import { userInfo } from 'node:os';
import ssh2 from 'ssh2';
import type { AnyAuthMethod, Client, ServerHostKeyAlgorithm } from 'ssh2';
import { hasCode, messageOf, WeirError } from '../../shared/model/errors.ts';
import { Log } from '../log/log.ts';
import { abortable, cancelled } from './abort.ts';
import type { TokenProvider } from './credentials.ts';
import { formatAddress, type Tunnel } from './dialer.ts';
import { typeOfKey } from './known-hosts.ts';
import { type HostKeySettings, hostKeyPolicy } from './ssh-host-key.ts';
import { readSshKey } from './ssh-key.ts';
import { dialTunnelServer, TUNNEL_TIMEOUT_MS, unreachableThrough } from './tunnel-server.ts';
import { asSocket } from './tunnel-socket.ts';

const log = new Log('net');

export interface SshSettings extends HostKeySettings {
  username?: string | undefined;
  keyFile?: string | undefined;
  passphrase?: TokenProvider | undefined;
  password?: TokenProvider | undefined;
}

const KEEP_ALIVE_MS = 10_000;
const WINDOWS_AGENT = String.raw`\\.\pipe\openssh-ssh-agent`;
const ALGORITHMS_BY_KEY_TYPE: Record<string, ServerHostKeyAlgorithm[]> = {
  'ssh-ed25519': ['ssh-ed25519'],
  'ecdsa-sha2-nistp256': ['ecdsa-sha2-nistp256'],
  'ecdsa-sha2-nistp384': ['ecdsa-sha2-nistp384'],
  'ecdsa-sha2-nistp521': ['ecdsa-sha2-nistp521'],
  'ssh-rsa': ['rsa-sha2-512', 'rsa-sha2-256'],
};

async function methodsOf(settings: SshSettings, username: string): Promise<AnyAuthMethod[]> {
  const methods: AnyAuthMethod[] = [];
  if (settings.keyFile) {
    methods.push({
      type: 'publickey',
      username,
      key: await readSshKey(settings.keyFile, await settings.passphrase?.()),
    });
  }
  const password = await settings.password?.();
  if (password !== undefined) {
    // Servers that leave passwords to PAM offer only the second.
    methods.push(
      { type: 'password', username, password },
      {
        type: 'keyboard-interactive',
        username,
        prompt: (_name, _instructions, _language, prompts, finish) =>
          finish(prompts.map(({ echo }) => (echo ? '' : password))),
      },
    );
  }
  if (methods.length > 0) return methods;
  const agent = process.env.SSH_AUTH_SOCK || (process.platform === 'win32' ? WINDOWS_AGENT : undefined);
  if (agent) return [{ type: 'agent', username, agent }];
  throw new WeirError(
    'SECRET_UNAVAILABLE',
    'The SSH tunnel has no key or password, and SSH_AUTH_SOCK names no agent.',
    {
      hint: 'Give a key file or a password, or start ssh-agent.',
    },
  );
}

async function signIn(settings: SshSettings, signal: AbortSignal): Promise<Client> {
  const { username = userInfo().username } = settings;
  const server = `The SSH server ${formatAddress(settings)}`;
  const [policy, methods] = await Promise.all([hostKeyPolicy(settings), methodsOf(settings, username)]);
  const method = methods.map(({ type }) => type).join('+');
  log.info('Signing in to the SSH server', { address: formatAddress(settings), method });
  const isKnown = (type: string): number => Number(policy.knownTypes.includes(type));
  let types = Object.keys(ALGORITHMS_BY_KEY_TYPE).sort((one, other) => isKnown(other) - isKnown(one));

  const attempt = (socket: Socket): Promise<Client> =>
    new Promise((resolve, reject) => {
      const client = new ssh2.Client();
      let agentTrouble = '';
      const fail = (error: WeirError): void => {
        reject(error);
        socket.destroy();
      };
      const onAbort = (): void => fail(cancelled(signal));
      signal.addEventListener('abort', onAbort);
      client.on('ready', () => resolve(client));
      client.on('close', () => {
        signal.removeEventListener('abort', onAbort);
        fail(
          new WeirError('CONNECT_FAILED', `${server} closed the connection`, {
            hint: 'Check that this is an SSH port.',
          }),
        );
      });
      client.on('error', ({ level, message }) => {
        if (level === 'agent') agentTrouble = ` The agent failed: ${message}.`;
        else if (level !== 'client-authentication')
          fail(new WeirError('CONNECT_FAILED', `${server} failed: ${message}`));
        else {
          const hint = `Check the tunnel's user, and its key, agent or password.${agentTrouble}`;
          fail(new WeirError('AUTHENTICATION_FAILED', `${server} refused the user ${username}.`, { hint }));
        }
      });
      client.connect({
        sock: socket,
        username,
        authHandler: [...methods],
        readyTimeout: TUNNEL_TIMEOUT_MS,
        keepaliveInterval: KEEP_ALIVE_MS,
        algorithms: { serverHostKey: types.flatMap((type) => ALGORITHMS_BY_KEY_TYPE[type]!) },
        hostVerifier(key: Buffer): boolean {
          const refusal = policy.refusalOf(key);
          if (!refusal) return true;
          types = types.filter((type) => type !== typeOfKey(key));
          reject(refusal);
          return false;
        },
      });
      if (signal.aborted) onAbort();
    });

  let firstRefusal: unknown;
  for (let left = types.length; ; left--) {
    try {
      return await attempt(await dialTunnelServer('SSH server', settings, signal));
    } catch (error) {
      if (!hasCode(error, 'HOST_KEY_REFUSED')) throw hasCode(error, 'CONNECT_FAILED') ? (firstRefusal ?? error) : error;
      firstRefusal ??= error;
      // A fingerprint does not say which of the server's keys it is of.
      if (settings.fingerprint === undefined || left === 1) throw firstRefusal;
    }
  }
}

/** One SSH connection with a channel for each socket. It signs in again after it is lost. */
export function sshTunnel(settings: SshSettings): Tunnel {
  const closing = new AbortController();
  const via = `the SSH server ${formatAddress(settings)}`;
  let signedIn: Promise<Client> | undefined;

  function client(): Promise<Client> {
    if (!signedIn) {
      const forget = (): void => (signedIn = undefined);
      signedIn = signIn(settings, closing.signal);
      // The callers get the failure. This only lets the next one sign in again.
      signedIn.then((opened) => opened.once('close', forget), forget);
    }
    return signedIn;
  }

  return {
    ready: (signal) => abortable(client(), signal).then(() => undefined),
    async open(address, signal) {
      const carrier = await abortable(client(), signal);
      const opening = new Promise<Socket>((resolve, reject) => {
        carrier.forwardOut('127.0.0.1', 0, address.host, address.port, (error, channel) =>
          error ? reject(error) : resolve(asSocket(channel)),
        );
      });
      try {
        return await abortable(abortable(opening, AbortSignal.timeout(TUNNEL_TIMEOUT_MS)), signal);
      } catch (error) {
        // The caller gets the first failure. This only closes a channel that opens too late.
        opening.then((late) => late.destroy()).catch(() => undefined);
        if (signal?.aborted) throw error;
        const { reason } = error as { reason?: number };
        if (reason === 1) throw unreachableThrough(address, via, 'it does not allow forwarding there', 'NOT_ALLOWED');
        throw unreachableThrough(address, via, messageOf(error).replace(/^\(SSH\) Channel open failure: */, ''));
      }
    },
    close: () => closing.abort(new WeirError('CLOSED', 'The connection was closed')),
  };
}
