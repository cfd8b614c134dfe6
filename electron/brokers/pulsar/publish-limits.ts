import { Log } from '../../log/log.ts';
import { classicPath } from '../../pulsar-client/core/admin-paths.ts';
import { sizeObjection } from '../publish.ts';
import type { Objection, Outgoing, PublishLimits } from '../publish.ts';
import { newToken, producerNames } from './fence.ts';
import { toClientMessage } from './publish-target.ts';
import type { PublishTarget } from './publish-target.ts';

const log = new Log('pulsar');

const POLICY_TIMEOUT_MS = 3000;
/** An entry is measured with a sequence id that takes as many bytes as any that a job reaches. */
const LARGE_SEQUENCE_ID = 2 ** 27;
const SCHEMA_VERSION_BYTES = 8;
/** More than a header, or the rest of an entry's metadata, takes besides its own bytes. */
const FRAMING_BYTES = { header: 16, entry: 256 };

/** The topic's own maxMessageSize. A user who may not read it learns of it when a send fails. */
export async function topicSizeLimit({ session, summary }: PublishTarget, signal?: AbortSignal): Promise<number> {
  if (summary.kind === 'scalable' || !session.admin.available) return Infinity;
  const limit = await session.admin
    .request<number | undefined>('GET', `${classicPath(summary.name)}/maxMessageSize`, {
      signal,
      timeoutMs: POLICY_TIMEOUT_MS,
    })
    .catch(log.drop("Could not read the topic's maxMessageSize"));
  signal?.throwIfAborted();
  return limit || Infinity;
}

/** A proxy tells a broker's limit only on a connection that it passes on to one. */
async function brokerOf({ session, anyPart }: PublishTarget, signal: AbortSignal): Promise<{ maxMessageSize: number }> {
  const service = await session.serviceConnection(signal);
  return service.isProxy ? session.ownerConnection(anyPart, signal) : service;
}

/** At least what a message takes without its value. A binary key is stored as base64. */
function metadataBound({ key, orderingKey, headers }: Outgoing): number {
  let size = FRAMING_BYTES.entry + 2 * (key?.length ?? 0) + (orderingKey?.length ?? 0);
  for (const [name, value] of headers) size += FRAMING_BYTES.header + Buffer.byteLength(name) + (value?.length ?? 0);
  return size;
}

/** A value over the broker's limit is sent in chunks, but each of those carries the key and all the headers. */
export async function pulsarLimits(target: PublishTarget, signal: AbortSignal): Promise<PublishLimits> {
  const [topicLimit, { maxMessageSize }, { encodeEntry }, { toPending }] = await Promise.all([
    topicSizeLimit(target, signal),
    brokerOf(target, signal),
    import('../../pulsar-client/producer/entry-encoder.ts'),
    import('../../pulsar-client/producer/pending.ts'),
  ]);
  const producerName = producerNames(newToken()).at(-1)!;
  const unheard = { resolve: () => undefined, reject: () => undefined };
  const entrySize = (message: Outgoing): number =>
    encodeEntry([toPending(toClientMessage(message), undefined, 0, unheard)], () => LARGE_SEQUENCE_ID, {
      producerName,
      schemaVersion: message.schemaVersion === undefined ? undefined : Buffer.alloc(SCHEMA_VERSION_BYTES),
      codec: 'none',
      bucketed: target.summary.kind === 'scalable',
      maxMessageSize: Infinity,
      chunkSize: undefined,
    }).parts[0]!.length;
  const objection: Objection = (message) => {
    const bound = metadataBound(message);
    if (bound > maxMessageSize && entrySize({ ...message, value: null }) > maxMessageSize)
      return `Its key and headers alone are over the broker's maxMessageSize, which is ${maxMessageSize.toLocaleString('en')}.`;
    if (bound + (message.value?.length ?? 0) <= topicLimit) return undefined;
    return sizeObjection(entrySize(message), topicLimit, "the topic's maxMessageSize");
  };
  return { objection, maxBytes: Math.min(topicLimit, maxMessageSize) };
}
