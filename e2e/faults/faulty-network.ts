// A proxy on loopback for every address that is dialled, advertised ones included, which can be made to misbehave.

import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { Notifier } from '../../electron/async/flow.ts';
import { type Address, createDialer, type Dialer, formatAddress } from '../../electron/net/dialer.ts';
import { LOOPBACK } from '../../electron/sandbox/ports.ts';

const LATE_BYTES_MS = 300;

interface Link {
  client: Socket;
  server: Socket;
  /** The server's side is gone, and the client has not been told. */
  isHalfOpen: boolean;
  /** What the client has sent since `holdSends`, and the server has not got. */
  held?: Buffer[];
}

export class FaultyNetwork implements AsyncDisposable {
  readonly dialer: Dialer;
  /** How many connections the client has closed while they were stalled or half-open. */
  abandoned = 0;
  /** How many connections were hung up on because the network was down. */
  refused = 0;
  /** How many times a fault set by `after` has struck. */
  strikes = 0;
  /** Until `heal`: nothing passes and nothing is lost; connections are hung up on; bytes pass one at a time. */
  mode: 'sound' | 'stalled' | 'down' | 'trickling' = 'sound';
  /** What clients have sent during the present stall. */
  held = Buffer.alloc(0);
  readonly #proxies = new Map<string, Promise<Server>>();
  readonly #links = new Set<Link>();
  readonly #holding = new Set<Link>();
  readonly #healed = new Notifier();
  readonly #serverLeft = Promise.withResolvers<void>();
  /** Resolves when a server first hangs up. In a stall that can go unnoticed behind what it sent before. */
  readonly serverLeft = this.#serverLeft.promise;
  #trap: { bytesLeft: number; strike: () => void } | undefined;

  constructor(silenceMs?: number) {
    const direct = createDialer({ silenceMs });
    this.dialer = {
      ...direct,
      dial: async (address, signal, onread) => {
        const { port } = (await this.#proxyFor(address)).address() as AddressInfo;
        return direct.dial({ ...address, host: LOOPBACK, port }, signal, onread);
      },
    };
  }

  /** Strikes when the servers have sent this many more bytes, which is most likely inside a frame. */
  after(bytes: number, strike: () => void): void {
    this.#trap = { bytesLeft: bytes, strike };
  }

  readonly cut = (): void => {
    for (const { client, server } of this.#links) {
      // Unlike destroy, this delivers the part of a frame that has been written.
      client.destroySoon();
      server.destroy();
    }
  };

  readonly stall = (): void => {
    this.mode = 'stalled';
  };

  /** As when a firewall forgets its connections. New ones work. */
  readonly halfOpen = (): void => {
    for (const link of this.#links) {
      link.isHalfOpen = true;
      link.server.destroy();
    }
  };

  readonly goDown = (): void => {
    this.mode = 'down';
    this.cut();
    this.#healed.notify();
  };

  /** The way in for a client that cannot be given `dialer`, such as the command line. It speaks SOCKS5. */
  async socksPort(): Promise<number> {
    const server = createServer({ noDelay: true }, (client) => {
      client.on('error', () => undefined);
      this.#acceptSocks(client).catch(() => client.destroy());
    }).listen(0, LOOPBACK);
    const listening = once(server, 'listening').then(() => server);
    this.#proxies.set(`socks ${this.#proxies.size}`, listening);
    return ((await listening).address() as AddressInfo).port;
  }

  /** Keeps what the present connections send from now on, even after their clients have gone. New ones work. */
  holdSends(): void {
    for (const link of this.#links) {
      link.held = [];
      this.#holding.add(link);
    }
  }

  isHolding(text: string): boolean {
    return [...this.#holding].some(({ held }) => Buffer.concat(held!).includes(text));
  }

  /** The servers do not notice. */
  hangUpOnHeldClients(): void {
    for (const { client } of this.#holding) client.destroy();
  }

  /** Resolves once the servers have read it all and hung up. */
  async deliverHeld(): Promise<void> {
    const open = [...this.#holding].filter(({ server }) => !server.destroyed);
    const closing = open.map(({ server }) => new Promise((resolve) => server.once('close', resolve)));
    for (const { server, held } of open) server.write(Buffer.concat(held!));
    // A broker may drop the requests that it has not begun when their connection ends.
    await sleep(LATE_BYTES_MS);
    for (const { server } of open) server.end();
    await Promise.all(closing);
    this.#holding.clear();
  }

  heal(): void {
    this.mode = 'sound';
    this.held = Buffer.alloc(0);
    this.#trap = undefined;
    this.#healed.notify();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.heal();
    this.goDown();
    for (const { server } of this.#holding) server.destroy();
    for (const proxy of this.#proxies.values()) (await proxy).close();
  }

  #proxyFor(target: Address): Promise<Server> {
    const name = formatAddress(target);
    if (!this.#proxies.has(name)) {
      const proxy = createServer({ noDelay: true }, (client) => this.#accept(client, target)).listen(0, LOOPBACK);
      this.#proxies.set(
        name,
        once(proxy, 'listening').then(() => proxy),
      );
    }
    return this.#proxies.get(name)!;
  }

  /** Every server of a test is on loopback, so only the port of a request counts. */
  async #acceptSocks(client: Socket): Promise<void> {
    await once(client, 'data');
    client.write(Buffer.from([5, 0]));
    const [request] = (await once(client, 'data')) as [Buffer];
    client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    this.#accept(client, { host: LOOPBACK, port: request.readUInt16BE(request.length - 2), tls: false });
  }

  #accept(client: Socket, { host, port }: Address): void {
    client.on('error', () => undefined);
    if (this.mode === 'down') {
      this.refused++;
      client.destroy();
      return;
    }
    const server = connect({ host, port, noDelay: true }).on('error', () => undefined);
    server.on('end', this.#serverLeft.resolve).on('error', () => this.#serverLeft.resolve());
    const link: Link = { client, server, isHalfOpen: false };
    this.#links.add(link);
    client.on('close', () => {
      this.#links.delete(link);
      if (link.isHalfOpen || this.mode === 'stalled') this.abandoned++;
    });
    // Read at once, so that a client's leaving is noticed in a stall too.
    let upstream = Promise.resolve();
    client.on('data', (bytes: Buffer) => {
      if (this.mode === 'stalled') this.held = Buffer.concat([this.held, bytes]);
      if (link.held) link.held.push(bytes);
      else upstream = upstream.then(() => this.#pass(bytes, server));
    });
    client.on('close', () => void upstream.then(() => link.held ?? server.destroySoon()));
    void this.#passDownstream(link)
      .catch(() => undefined)
      .then(() => link.isHalfOpen || client.destroySoon());
  }

  async #passDownstream({ client, server }: Link): Promise<void> {
    for await (let bytes of server as AsyncIterable<Buffer>) {
      for (let trap; (trap = this.#trap) && (trap.bytesLeft -= bytes.length) <= 0;) {
        const spared = bytes.length + trap.bytesLeft;
        this.#trap = undefined;
        client.write(bytes.subarray(0, spared));
        bytes = bytes.subarray(spared);
        this.strikes++;
        trap.strike();
        if (server.destroyed && !server.readableEnded) return;
      }
      await this.#pass(bytes, client);
    }
  }

  async #pass(bytes: Buffer, to: Socket): Promise<void> {
    while (this.mode === 'stalled') await this.#healed.wait();
    let at = 0;
    for (; this.mode === 'trickling' && at < bytes.length && to.writable; await nextTurn()) {
      to.write(bytes.subarray(at, ++at));
    }
    if (to.writable) await new Promise((resolve) => to.write(bytes.subarray(at), resolve));
  }
}
