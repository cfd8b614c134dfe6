import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import type { AddressInfo, Socket } from 'node:net';
import { LOOPBACK } from '../../electron/sandbox/ports.ts';

export interface PortForward extends Disposable {
  /** The URL that it was started with, with its own port. */
  url: string;
  /** Hangs up on every client, and forwards to another server from now on, or with null to none. */
  switchTo(url: string | null): void;
}

/** One local address that can lead to different servers, as that of `kubectl port-forward` does. */
export async function forwardPort(first: string): Promise<PortForward> {
  let target: string | null = first;
  const sockets = new Set<Socket>();
  const listener = createServer({ noDelay: true }, (client) => {
    if (target === null) return void client.destroy();
    const server = connect({ host: LOOPBACK, port: Number(new URL(target).port), noDelay: true });
    for (const [from, to] of [
      [client, server],
      [server, client],
    ] as const) {
      sockets.add(from);
      from
        .on('error', () => to.destroy())
        .on('close', () => sockets.delete(from))
        .pipe(to);
    }
  }).listen(0, LOOPBACK);
  await once(listener, 'listening');
  const url = new URL(first);
  url.port = String((listener.address() as AddressInfo).port);
  function switchTo(next: string | null): void {
    target = next;
    for (const socket of sockets) socket.destroy();
  }
  return {
    url: url.href.replace(/\/$/, ''),
    switchTo,
    [Symbol.dispose]() {
      switchTo(null);
      listener.close();
    },
  };
}
