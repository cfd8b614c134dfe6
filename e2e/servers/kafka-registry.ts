// A stand-in for Confluent's schema registry, with only the routes that read. It has not been compared with a real one.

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
}

export async function startRegistry(credentials?: { username: string; password: string }): Promise<StandInRegistry> {
  const versions: (NewSchema & { subject: string; version: number; id: number })[] = [];
  const requests: string[] = [];
  const versionsOf = (subject: string | undefined): typeof versions =>
    versions.filter((one) => one.subject === subject);
  const missing = (code: number, message: string): [number, unknown] => [404, { error_code: code, message }];

  function answer(path: string): [status: number, body: unknown] {
    const [root, name, leaf, number] = path.split('/').slice(1).map(decodeURIComponent);
    if (root === 'schemas' && name === 'ids') {
      const { schema, schemaType, references } = versions.find(({ id }) => String(id) === leaf) ?? {};
      return schema === undefined ? missing(40403, 'Schema not found') : [200, { schema, schemaType, references }];
    }
    if (root !== 'subjects') return missing(404, 'HTTP 404 Not Found');
    if (name === undefined) return [200, [...new Set(versions.map(({ subject }) => subject))]];
    if (versionsOf(name).length === 0) return missing(40401, 'Subject not found');
    if (number === undefined) return [200, versionsOf(name).map(({ version }) => version)];
    const found = versionsOf(name).find(({ version }) => String(version) === number);
    return found ? [200, found] : missing(40402, 'Version not found');
  }

  const expected =
    credentials && `Basic ${Buffer.from(`${credentials.username}:${credentials.password}`).toString('base64')}`;
  const server = createServer((request, response) => {
    const [path = ''] = (request.url ?? '').split('?');
    requests.push(path);
    const refused = expected !== undefined && request.headers.authorization !== expected;
    const [status, body] = refused ? [401, { error_code: 401, message: 'Unauthorized' }] : answer(path);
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
    async [Symbol.asyncDispose]() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
