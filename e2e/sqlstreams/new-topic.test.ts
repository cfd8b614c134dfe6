import { attachedEngine } from '../support/engine.ts';
import { testNewTopic } from '../support/new-topic.ts';
import { Installation } from '../witnesses/sqlstreams.ts';
import type { WitnessedStream } from '../witnesses/sqlstreams.ts';
import { ownServer } from './support.ts';

const { server, sql } = await ownServer();
const home = await Installation.create(sql, 'released');
const streams = new Map<string, WitnessedStream>();

async function create(name?: string): Promise<string> {
  const stream = await home.stream(name === undefined ? {} : { name: name.slice(home.schema.length + 1) });
  streams.set(stream.name, stream);
  return stream.name;
}

testNewTopic('sqlstreams', {
  api: await attachedEngine({ url: server.url, readOnly: false, allowUnsupportedWrites: true }),
  create,
  write: (topic, prefix, count) =>
    streams.get(topic)!.produce(Array.from({ length: count }, () => ({ key: 'same', payload: `"${prefix}"` }))),
  async recreate(topic) {
    await streams.get(topic)!.drop();
    await create(topic);
  },
});
