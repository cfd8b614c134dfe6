// What Apicurio 2.3 will not give: a password, tokens, contexts, GUIDs and soft deletion, as in Confluent's API reference.

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, STATUS_CODES } from 'node:http';
import type { IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { LOOPBACK } from '../../electron/sandbox/ports.ts';
import type { NewSchema } from './apicurio.ts';

export interface RegistryMock extends AsyncDisposable {
  url: string;
  /** Gives the schema's id. Each context counts from 1, and is named as in `:.name:subject`. */
  register(subject: string, schema: NewSchema): number;
  /** As DELETE does by default: the subject is hidden, and its schemas can still be had by id. */
  softDelete(subject: string): void;
  /** Gives the status with which to refuse a request, if any. */
  refusal?: (request: IncomingMessage) => number | undefined;
}

type Answer = [status: number, body: unknown];

const MISSING: Answer = [404, { error_code: 40401, message: 'Not found' }];
const contextOf = (subject: string | null): string => /^:([^:]+):/.exec(subject ?? '')?.[1] ?? '.';

export async function startRegistryMock(credentials?: { username: string; password: string }): Promise<RegistryMock> {
  const versions: (NewSchema & { subject: string; version: number; id: number; guid: string })[] = [];
  const deleted = new Set<string>();

  function register(subject: string, schema: NewSchema): (typeof versions)[number] {
    const id = versions.filter((one) => contextOf(one.subject) === contextOf(subject)).length + 1;
    const version = versions.filter((one) => one.subject === subject).length + 1;
    versions.push({ ...schema, subject, id, version, guid: randomUUID() });
    return versions.at(-1)!;
  }

  function answer({ pathname, searchParams }: URL, posted: NewSchema | undefined): Answer {
    const [, base, path = ''] = /^(?:\/contexts\/([^/]+))?\/(.*)$/.exec(pathname) ?? [];
    const [root, name, leaf, number] = path.split('/').map(decodeURIComponent);
    const found = (body: unknown): Answer => (body === undefined ? MISSING : [200, body]);
    if (root === 'contexts') return found([...new Set(['.', ...versions.map(({ subject }) => contextOf(subject))])]);
    if (root === 'schemas' && name === 'guids') return found(versions.find(({ guid }) => guid === leaf));
    if (root === 'schemas') {
      const context = base ?? contextOf(searchParams.get('subject'));
      const own = versions.filter(({ id, subject }) => String(id) === leaf && contextOf(subject) === context);
      return found(number === 'versions' ? own : own[0]);
    }
    if (root !== 'subjects') return MISSING;
    const visible = versions.filter(({ subject }) => searchParams.has('deleted') || !deleted.has(subject));
    if (name === undefined) return found([...new Set(visible.map(({ subject }) => subject))]);
    const subject = base && contextOf(name) === '.' ? `:${base}:${name}` : name;
    if (posted) return found(register(subject, posted));
    const own = visible.filter((one) => one.subject === subject);
    if (own.length === 0) return MISSING;
    return found(number === undefined ? own.map(({ version }) => version) : own[Number(number) - 1]);
  }

  const expected =
    credentials && `Basic ${Buffer.from(`${credentials.username}:${credentials.password}`).toString('base64')}`;
  const server = createServer((request, response) => {
    void Promise.resolve(request.method === 'POST' ? json(request) : undefined).then((posted) => {
      const refused =
        expected !== undefined && request.headers.authorization !== expected ? 401 : mock.refusal?.(request);
      const [status, body] = refused
        ? [refused, { error_code: refused, message: STATUS_CODES[refused] }]
        : answer(new URL(request.url ?? '', `http://${LOOPBACK}`), posted as NewSchema | undefined);
      response.writeHead(status, { 'content-type': 'application/vnd.schemaregistry.v1+json' });
      response.end(JSON.stringify(body));
    });
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  const mock: RegistryMock = {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`,
    register: (subject, schema) => register(subject, schema).id,
    softDelete: (subject) => void deleted.add(subject),
    async [Symbol.asyncDispose]() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
  return mock;
}
