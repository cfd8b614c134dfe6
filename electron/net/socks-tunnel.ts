import { setImmediate as nextTurn } from 'node:timers/promises';
import { SocksClient } from 'socks';
import { messageOf, WeirError } from '../../shared/model/errors.ts';
import { Log } from '../log/log.ts';
import { abortable } from './abort.ts';
import type { TokenProvider } from './credentials.ts';
import { formatAddress, type Tunnel } from './dialer.ts';
import { dialTunnelServer, TUNNEL_TIMEOUT_MS, unreachableThrough } from './tunnel-server.ts';
import { asSocket } from './tunnel-socket.ts';

const log = new Log('net');

export interface SocksSettings {
  host: string;
  port: number;
  username?: string | undefined;
  password?: TokenProvider | undefined;
}

export function socksTunnel({ host, port, username, password }: SocksSettings): Tunnel {
  const closing = new AbortController();
  const via = `the SOCKS5 proxy ${formatAddress({ host, port })}`;
  const lifetime = (signal: AbortSignal | undefined): AbortSignal =>
    AbortSignal.any(signal ? [signal, closing.signal] : [closing.signal]);

  return {
    ready: async (signal) => void (await dialTunnelServer('SOCKS5 proxy', { host, port }, lifetime(signal))).destroy(),
    async open(address, signal) {
      const running = lifetime(signal);
      const login = username === undefined ? {} : { userId: username, password: (await password?.()) ?? '' };
      const method = username === undefined ? 'none' : 'password';
      log.debug('Asking the SOCKS5 proxy', {
        address: formatAddress(address),
        via: formatAddress({ host, port }),
        method,
      });
      const socket = await dialTunnelServer('SOCKS5 proxy', { host, port }, running);
      try {
        const request = SocksClient.createConnection({
          command: 'connect',
          proxy: { type: 5, host, port, ...login },
          destination: { host: address.host, port: address.port },
          existing_socket: socket,
          timeout: TUNNEL_TIMEOUT_MS,
        });
        await abortable(request, running);
        // On its next turn the library emits what the server has sent already. Reading sooner would overtake that.
        return await nextTurn(asSocket(socket));
      } catch (error) {
        socket.destroy();
        if (running.aborted) throw error;
        // The library's error holds the password, so only its text is kept.
        const reason = messageOf(error).replace(/^Socks5 proxy rejected connection - /, '');
        if (/authentication/i.test(reason)) {
          const cause = username === undefined ? 'wants a user and password' : `refused the user ${username}`;
          throw new WeirError('AUTHENTICATION_FAILED', `Cannot sign in: ${via} ${cause}.`);
        }
        throw unreachableThrough(address, via, reason, reason === 'NotAllowed' ? 'NOT_ALLOWED' : 'CONNECT_FAILED');
      }
    },
    close: () => closing.abort(new WeirError('CLOSED', 'The connection was closed')),
  };
}
