// The least that any search must do: receive every frame of a topic, and nothing else. Prints how many messages came.

import { createDialer } from '../../electron/net/dialer.ts';
import { EntryReader } from '../../electron/pulsar-client/core/entry-reader.ts';
import type { RawEntry } from '../../electron/pulsar-client/core/entry-reader.ts';
import { PulsarSession } from '../../electron/pulsar-client/core/session.ts';
import { fetchLayout } from '../../electron/pulsar-client/core/watches.ts';
import { peekEntry } from '../../electron/pulsar-client/wire/entry.ts';

const ALL_PERMITS = 2 ** 30;
const [serviceUrl = '', topic = ''] = process.argv.slice(2);
const session = new PulsarSession({ serviceUrl, dialer: createDialer({}) });
let messages = 0;

async function receive(segment: string): Promise<void> {
  const { promise, resolve, reject } = Promise.withResolvers<void>();
  const onEntry = ({ bytes }: RawEntry): void => {
    messages += peekEntry(bytes).messageCount;
    if (--left === 0) resolve();
  };
  const reader = await EntryReader.open(session, { topic: segment, start: 'earliest', onEntry, onClosed: reject });
  let left = await reader.backlog();
  reader.flow(ALL_PERMITS);
  if (left > 0) await promise;
}

await Promise.all((await fetchLayout(session, topic)).segments.map((segment) => receive(segment.topic)));
console.log(messages);
await session.close();
