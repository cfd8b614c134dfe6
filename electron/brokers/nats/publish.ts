import { randomUUID } from 'node:crypto';
import { refusedFence } from '../publish.ts';
import type { FenceOutcome, Objection, Outgoing, Publish, TransactionalPublish } from '../publish.ts';
import { acknowledgementIn } from './acknowledgement.ts';
import type { StreamContext } from './context.ts';
import { describeDuration } from './facts.ts';
import { MAX_HEADER_BYTES, MESSAGE_ID, objectionTo, remarksOn, sizeLimit, toRequest } from './outgoing.ts';
import { duplicateWindowMs, NatsPublisher, SEND_TIMEOUT_MS, serverIn } from './publisher.ts';
import type { Headers } from './wire/headers.ts';

/** The server's default, which it does not tell. */
const MAX_IN_BATCH = 1000;
const SHARED_SUBJECTS =
  'A subject belongs to no domain, so any other stream that takes it, on either side of a leaf node, stores the messages too.';

/** Only the system account can close another client's connection, so a writer has nothing but the duplicate window. */
async function deduplication({ stream }: StreamContext, token: string, signal: AbortSignal): Promise<FenceOutcome> {
  const info = await stream.info(signal);
  const windowMs = duplicateWindowMs(info);
  const cannot = 'NATS cannot fence the earlier producer';
  if (windowMs <= 0) return { outcome: 'unfenced', reason: `${cannot}, and the stream has no duplicate window.` };
  const window = describeDuration(info.config.duplicate_window!);
  const caveat = `${cannot}. The stream drops a late send by its ${MESSAGE_ID} only within the duplicate window, which is ${window}.`;
  // A server that starts again remembers only the ids of the messages that it still has. In a cluster, any may have.
  const { server_id: serverId } = (await stream.client.connection(signal)).greeting;
  const forgetsRemoved = Boolean(info.cluster?.name) || stream.client.hasOwnPrefix || serverIn(token) !== serverId;
  return { outcome: 'deduplicated', windowMs, caveat, forgetsRemoved };
}

export function natsPublish(opened: StreamContext): Publish {
  let context = opened;
  const objection: Objection = (message) => objectionTo(context, message, toRequest(context, message));
  return {
    caveats: opened.stream.client.hasOwnPrefix && !opened.keyPrefix ? [SHARED_SUBJECTS] : [],
    deduplicates: { header: MESSAGE_ID },
    objection,
    async limits(signal) {
      const { config } = await opened.stream.info(signal);
      // The server has answered a request, so it has told the limit of this account and user.
      const { maxPayload } = await opened.stream.client.connection(signal);
      context = { ...opened, config, maxPayload };
      return { objection, maxBytes: Math.min(sizeLimit(context), MAX_HEADER_BYTES) };
    },
    remarks: (message) => remarksOn(context, message),
    open: (options = {}) => new NatsPublisher(context, options),
    fence: (token, signal) =>
      deduplication(context, token, signal).catch((error: unknown) => refusedFence(error, signal)),
  };
}

function batchHeaders(id: string, sequence: number, commits: boolean): Headers {
  const headers = { 'Nats-Batch-Id': id, 'Nats-Batch-Sequence': sequence, ...(commits && { 'Nats-Batch-Commit': 1 }) };
  return Object.entries(headers).map(([name, value]) => [name, Buffer.from(String(value))]);
}

async function commitBatch(context: StreamContext, id: string, messages: Outgoing[]): Promise<void> {
  const connection = await context.stream.client.connection();
  const send = async (message: Outgoing, index: number): Promise<void> => {
    const commits = index === messages.length - 1;
    const request = toRequest(context, message, batchHeaders(id, index + 1, commits));
    // Until the commit, the stream's answer is an empty message.
    await connection.exchange({ ...request, timeoutMs: SEND_TIMEOUT_MS }, ({ body }) =>
      body.length === 0 && !commits ? true : acknowledgementIn(body, request.subject, context),
    );
  };
  const last = messages.at(-1);
  if (!last) return;
  await Promise.all(messages.slice(0, -1).map(send));
  await send(last, messages.length - 1);
}

/** Nothing is sent before the commit: the server abandons a batch that pauses, and plain subscribers would see it. */
export function natsBatches(context: StreamContext): TransactionalPublish {
  return {
    maxMessages: MAX_IN_BATCH,
    refusalIsFinal: true,
    begin() {
      const id = randomUUID();
      const messages: Outgoing[] = [];
      return Promise.resolve({
        id,
        send(message) {
          const request = toRequest(context, message, batchHeaders(id, messages.length + 1, true));
          const objection = objectionTo(context, message, request);
          if (objection)
            return Promise.resolve({ outcome: 'failed', error: { code: 'INVALID_INPUT', message: objection } });
          messages.push(message);
          return Promise.resolve({ outcome: 'sent' });
        },
        commit: () => commitBatch(context, id, messages),
        [Symbol.asyncDispose]: () => Promise.resolve(),
      });
    },
  };
}
