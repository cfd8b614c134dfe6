// A stand-in for Confluent's schema registry: the routes that read, with the fields and error codes of its API reference.

import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { LOOPBACK } from '../../electron/sandbox/ports.ts';

export interface NewSchema {
  schema: string;
  /** The registry leaves it out for Avro. */
  schemaType?: 'PROTOBUF' | 'JSON';
  references?: { name: string; subject: string; version: number }[];
}

export interface StandInRegistry extends AsyncDisposable {
  url: string;
  /** The paths that were asked for. */
  requests: string[];
  /** Gives the five bytes with which a serialiser begins data of this schema. */
  register(subject: string, schema: NewSchema): Buffer;
  /** As DELETE does by default: the subject is hidden, and its schemas can still be had by id. */
  softDelete(subject: string): void;
}

export async function startRegistry(credentials?: { username: string; password: string }): Promise<StandInRegistry> {
  const versions: (NewSchema & { subject: string; version: number; id: number })[] = [];
  const requests: string[] = [];
  const deleted = new Set<string>();
  const versionsOf = (subject: string | undefined): typeof versions =>
    versions.filter((one) => one.subject === subject);
  const missing = (code: number, message: string): [number, unknown] => [404, { error_code: code, message }];

  function answer(path: string, withDeleted: boolean): [status: number, body: unknown] {
    const [root, name, leaf, number] = path.split('/').slice(1).map(decodeURIComponent);
    if (root === 'schemas' && name === 'ids') {
      const { schema, schemaType, references } = versions.find(({ id }) => String(id) === leaf) ?? {};
      return schema === undefined ? missing(40403, 'Schema not found') : [200, { schema, schemaType, references }];
    }
    if (root !== 'subjects') return missing(404, 'HTTP 404 Not Found');
    const subjects = versions.map(({ subject }) => subject).filter((subject) => withDeleted || !deleted.has(subject));
    if (name === undefined) return [200, [...new Set(subjects)]];
    if (!subjects.includes(name)) return missing(40401, 'Subject not found');
    if (number === undefined) return [200, versionsOf(name).map(({ version }) => version)];
    if (!/^(latest|[1-9]\d*)$/.test(number)) return [422, { error_code: 42202, message: 'Invalid version' }];
    const found = versionsOf(name).findLast(({ version }) => number === 'latest' || String(version) === number);
    return found ? [200, found] : missing(40402, 'Version not found');
  }

  const expected =
    credentials && `Basic ${Buffer.from(`${credentials.username}:${credentials.password}`).toString('base64')}`;
  const server = createServer((request, response) => {
    const [path = '', query] = (request.url ?? '').split('?');
    requests.push(path);
    const refused = expected !== undefined && request.headers.authorization !== expected;
    const [status, body] = refused
      ? [401, { error_code: 401, message: 'Unauthorized' }]
      : answer(path, new URLSearchParams(query).get('deleted') === 'true');
    response.writeHead(status, { 'content-type': 'application/vnd.schemaregistry.v1+json' }).end(JSON.stringify(body));
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  return {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`,
    requests,
    register(subject, schema) {
      const id = 100 + versions.length;
      versions.push({ ...schema, subject, id, version: versionsOf(subject).length + 1 });
      const prefix = Buffer.alloc(5);
      prefix.writeInt32BE(id, 1);
      return prefix;
    },
    softDelete: (subject) => void deleted.add(subject),
    async [Symbol.asyncDispose]() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
