// An SSH server and a SOCKS5 proxy. Each forwards only to loopback, and knows names that no DNS does.

import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import type { AddressInfo, Server, Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import ssh2 from 'ssh2';
import type { AuthContext, ParsedKey } from 'ssh2';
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

export interface SshServer extends TunnelServer {
  /** As lines of a .pub file: an Ed25519 key, then an ECDSA one. */
  hostKeys: [string, string];
  /** The methods with which clients tried to sign in. */
  attempts: string[];
}

export function farUrl(url: string, name: string): string {
  return url.replace(LOOPBACK, `${name}.${FAR_DOMAIN}`);
}

/** The library drops a leading zero byte from an Ed25519 key, and cannot then read it. */
export function sshKeyPair(passphrase?: string): { private: string; public: string } {
  for (;;) {
    const encryption = passphrase === undefined ? undefined : { passphrase, cipher: 'aes256-ctr', rounds: 1 };
    const pair = ssh2.utils.generateKeyPairSync('ed25519', encryption);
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

async function listen(server: Server, destinations: string[]): Promise<TunnelServer> {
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

/** Lets in the user `operator`. */
export async function startSshServer(allowed: { publicKey?: string; password?: string }): Promise<SshServer> {
  const pairs = [sshKeyPair(), ssh2.utils.generateKeyPairSync('ecdsa', { bits: 256 })] as const;
  const key = allowed.publicKey === undefined ? undefined : (ssh2.utils.parseKey(allowed.publicKey) as ParsedKey);
  const [destinations, attempts]: [string[], string[]] = [[], []];
  const admits = (context: AuthContext): boolean => {
    attempts.push(context.method);
    if (context.username !== 'operator') return false;
    if (context.method === 'password') return context.password === allowed.password;
    if (context.method !== 'publickey' || !key?.getPublicSSH().equals(context.key.data)) return false;
    return !context.signature || key.verify(context.blob!, context.signature, context.hashAlgo);
  };
  const ssh = new ssh2.Server({ hostKeys: pairs.map((pair) => pair.private) }, (client) => {
    client.on('error', () => undefined);
    client.on('authentication', (context) => (admits(context) ? context.accept() : context.reject()));
    client.on('tcpip', (accept, refuse, { destIP, destPort }) => {
      destinations.push(`${destIP}:${destPort}`);
      forward(destIP, destPort, accept, refuse);
    });
  });
  const server = await listen(
    createServer((socket) => ssh.injectSocket(socket)),
    destinations,
  );
  return { ...server, hostKeys: [pairs[0].public, pairs[1].public], attempts };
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
