// A SOCKS5 proxy, and what it shares with the SSH server. Each forwards only to loopback, and knows names that no DNS does.

import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import type { AddressInfo, Server, Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import ssh2 from 'ssh2';
import { LOOPBACK } from '../../electron/sandbox/ports.ts';

/** Every name under it is this computer, at the far end of a tunnel. */
export const FAR_DOMAIN = 'far.invalid';

export interface TunnelServer extends AsyncDisposable {
  host: string;
  port: number;
  /** Each `host:port` that was asked for, as it arrived. */
  destinations: string[];
  /** Cuts every connection, and goes on listening. */
  cut(): void;
}

export function farUrl(url: string, name: string): string {
  return url.replace(LOOPBACK, `${name}.${FAR_DOMAIN}`);
}

/** The library drops a leading zero byte from an Ed25519 key, and cannot then read it. */
export function sshKeyPair(
  passphrase?: string,
  type: 'ed25519' | 'ecdsa' = 'ed25519',
): { private: string; public: string } {
  for (;;) {
    const encryption = passphrase === undefined ? undefined : { passphrase, cipher: 'aes256-ctr', rounds: 1 };
    const pair = ssh2.utils.generateKeyPairSync(type, { bits: 256, ...encryption });
    if (!(ssh2.utils.parseKey(pair.private, passphrase) instanceof Error)) return pair;
  }
}

function forward(host: string, port: number, accept: () => Duplex, refuse: () => void): void {
  if (host !== LOOPBACK && !host.endsWith(`.${FAR_DOMAIN}`)) return refuse();
  const onward = connect({ host: LOOPBACK, port, noDelay: true }).once('error', refuse);
  onward.once('connect', () => {
    const client = accept();
    onward.off('error', refuse).on('error', () => client.destroy());
    client.on('error', () => onward.destroy()).on('close', () => onward.destroy());
    client.pipe(onward).pipe(client);
  });
}

export async function listen(server: Server, destinations: string[]): Promise<TunnelServer> {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => {
    sockets.add(socket.setNoDelay(true));
    socket.on('error', () => socket.destroy()).on('close', () => sockets.delete(socket));
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  const cut = (): void => {
    for (const socket of sockets) socket.destroy();
  };
  return {
    host: LOOPBACK,
    port: (server.address() as AddressInfo).port,
    destinations,
    cut,
    async [Symbol.asyncDispose]() {
      cut();
      await server[Symbol.asyncDispose]();
    },
  };
}

/** RFC 1928, and with a password RFC 1929 for the user `operator`. Each message of a client arrives alone. */
export function startSocksProxy(password?: string): Promise<TunnelServer> {
  const destinations: string[] = [];
  async function serve(socket: Socket): Promise<void> {
    const next = async (): Promise<Buffer> => ((await once(socket, 'data')) as [Buffer])[0];
    const method = password === undefined ? 0 : 2;
    if (!(await next()).subarray(2).includes(method)) return void socket.end(Buffer.of(5, 0xff));
    socket.write(Buffer.of(5, method));
    if (password !== undefined) {
      const expected = ['operator', password].flatMap((text) => [Buffer.byteLength(text), ...Buffer.from(text)]);
      if (!(await next()).equals(Buffer.of(1, ...expected))) return void socket.end(Buffer.of(1, 1));
      socket.write(Buffer.of(1, 0));
    }
    const request = await next();
    const host =
      request[3] === 3 ? request.toString('latin1', 5, request.length - 2) : request.subarray(4, -2).join('.');
    const port = request.readUInt16BE(request.length - 2);
    destinations.push(`${host}:${port}`);
    const reply = (status: number): Buffer => Buffer.of(5, status, 0, 1, 0, 0, 0, 0, 0, 0);
    const accept = (): Socket => {
      // Held back for a moment, so that it can leave together with a server's greeting.
      socket.cork();
      socket.write(reply(0));
      setTimeout(() => socket.uncork(), 5);
      return socket;
    };
    forward(host, port, accept, () => socket.end(reply(5)));
  }
  return listen(
    createServer({ allowHalfOpen: true }, (socket) => void serve(socket).catch(() => socket.destroy())),
    destinations,
  );
}
