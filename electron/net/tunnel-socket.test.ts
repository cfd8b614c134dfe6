import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { asSocket } from './tunnel-socket.ts';

test("a timeout of zero removes its listener, as on Node's own sockets", () => {
  const onIdle = (): void => undefined;
  const socket = asSocket(new PassThrough()).setTimeout(60_000, onIdle);
  expect(socket.listenerCount('timeout')).toBe(1);
  expect(socket.setTimeout(0, onIdle).listenerCount('timeout')).toBe(0);
});
