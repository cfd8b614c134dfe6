import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';

export interface RecordingProxy {
  url: string;
  /** As `METHOD path`. */
  requests: string[];
  close(): Promise<void>;
}

/**
 * Passes HTTP on to a test server, and remembers what was asked. It refuses the paths that `isRefused` picks, and hangs
 * up in place of the server's answer to the requests that `losesAnswer` picks.
 */
export async function startRecordingProxy(
  target: string,
  isRefused = (_path: string) => false,
  losesAnswer = async (_request: string) => false,
): Promise<RecordingProxy> {
  const requests: string[] = [];
  const server = createServer((incoming, outgoing) => {
    const { method, url: path, headers } = incoming;
    requests.push(`${method} ${path}`);
    if (isRefused(path ?? '')) return void outgoing.writeHead(403).end();
    const onward = request(target, { method, path, headers, agent: false }, (answer) => {
      void losesAnswer(`${method} ${path}`).then((isLost) => {
        if (isLost) outgoing.destroy();
        else answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers));
      });
    });
    incoming.pipe(onward.on('error', () => outgoing.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    async close() {
      server.closeAllConnections();
      await server[Symbol.asyncDispose]();
    },
  };
}
