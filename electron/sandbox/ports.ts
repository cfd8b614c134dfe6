import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';
import { WeirError } from '../../shared/model/errors.ts';

export const LOOPBACK = '127.0.0.1';

// Below every system's range for outgoing connections, so that none takes a port while its server restarts.
const LOWEST_PORT = 15_000;
const HIGHEST_PORT = 32_000;
const ATTEMPTS = 200;

const handedOut = new Set<number>();

function canListen(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    // The failure is the answer: the port is taken.
    const server = createServer().on('error', () => resolve(false));
    server.listen(port, LOOPBACK, () => server.close(() => resolve(true)));
  });
}

/** A loopback port that is free now, and that this process has not been given before. */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const port = randomInt(LOWEST_PORT, HIGHEST_PORT);
    if (handedOut.has(port)) continue;
    handedOut.add(port);
    if (await canListen(port)) return port;
  }
  throw new WeirError('SETUP_FAILED', `No port between ${LOWEST_PORT} and ${HIGHEST_PORT} is free on ${LOOPBACK}.`);
}
