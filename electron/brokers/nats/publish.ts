import { randomUUID } from 'node:crypto';
import { hasCode, toFailure, WeirError } from '../../../shared/model/errors.ts';
import { formatPosition } from '../../../shared/model/offset.ts';
import { strictUtf8 } from '../../codecs/decoding/text.ts';
import { headerText } from '../dead-letters.ts';
import type { Outgoing, Publish, Publisher, SendOutcome, TransactionalPublish } from '../publish.ts';
import { parseReply } from './client/client.ts';
import type { NatsSocket, Request } from './client/connection.ts';
import { PART } from './context.ts';
import type { StreamContext } from './context.ts';
import { effectOf, isBatchHeader } from './control-headers.ts';
import { sizeObjection } from './requests.ts';
import { encodeHeaders, headerObjection } from './wire/headers.ts';
import type { Headers } from './wire/headers.ts';
import { covers, isLiteral, subjectObjection } from './wire/subjects.ts';

const SEND_TIMEOUT_MS = 30_000;
/** The server's default, which it does not tell. */
const MAX_IN_BATCH = 1000;
/** A stream drops what it cannot queue, and by default queues 10,000. */
const MAX_UNCONFIRMED = 2000;

interface Acknowledgement {
  stream: string;
  seq: number;
  duplicate?: boolean;
}

/** In a bucket the key names the subject. Elsewhere the key is the subject, unless one is given or there is just one. */
function subjectFor({ config, keyPrefix }: StreamContext, { key, subject }: Outgoing): string | undefined {
  const subjects = config.subjects ?? [];
  const keyed = key ? keyPrefix + (strictUtf8(key) ?? '') : undefined;
  if (keyPrefix) return keyed ?? subject;
  const named = subject ?? keyed;
  const only = subjects.length === 1 && isLiteral(subjects[0]!) ? subjects[0] : undefined;
  return subject !== undefined && subject !== keyed ? subject : (only ?? named);
}

function toRequest(context: StreamContext, message: Outgoing, more: Headers = []): Request & { headers: Buffer } {
  const { headers, value } = message;
  const deletes = value === null && headerText(message, 'KV-Operation') === null;
  const marker: Headers = deletes ? [['KV-Operation', Buffer.from('DEL')]] : [];
  return {
    subject: subjectFor(context, message) ?? '',
    headers: encodeHeaders([...headers.filter(([name]) => !isBatchHeader(name)), ...marker, ...more]),
    body: value ?? '',
  };
}

function objectionTo(context: StreamContext, message: Outgoing, more?: Headers): string | undefined {
  const { config, keyPrefix, maxPayload } = context;
  const subjects = config.subjects ?? [];
  const subject = subjectFor(context, message);
  const takes = `${config.name} takes ${subjects.join(', ')}`;
  if (subject === undefined) return keyPrefix ? 'A bucket needs a key.' : `It needs a subject as its key. ${takes}.`;
  const invalid = subjectObjection(subject) ?? headerObjection(message.headers);
  if (invalid) return invalid;
  if (!subjects.some((filter) => covers(filter, subject))) return `Its subject is ${subject}, but ${takes}.`;
  if (message.value === null && !keyPrefix) return 'NATS has no null value. Send an empty one.';
  const { headers, body } = toRequest(context, message, more);
  const { max_msg_size: own = -1 } = config;
  return sizeObjection(headers.length + body.length, own > 0 ? Math.min(own, maxPayload) : maxPayload);
}

function remarksOn(context: StreamContext, message: Outgoing): string[] {
  const subject = subjectFor(context, message);
  const losesKey = message.key !== null && context.keyPrefix + message.key.toString() !== subject;
  return [
    losesKey && `sent to ${subject}, which takes the place of the key`,
    message.value === null && 'null, and so stored as a delete marker',
    message.eventAt !== null && 'NATS does not store the event time',
    message.orderingKey !== undefined && 'NATS does not store the ordering key',
    ...message.headers.map(([name]) => effectOf(name) !== undefined && `the header ${name} ${effectOf(name)}`),
  ].filter((remark) => remark !== false);
}

function failed(error: unknown): SendOutcome {
  const doubtful = hasCode(error, 'TIMEOUT', 'CONNECTION_LOST', 'CLOSED', 'CORRUPT_DATA');
  return { outcome: doubtful ? 'unknown' : 'failed', error: toFailure(error) };
}

/** Any subscriber of the subject may reply too, so only what names a stream counts. */
function acknowledgementIn(body: Buffer, subject: string): Acknowledgement | undefined {
  return /^\{(?:"error":\{.*\},)?"stream":"/s.test(body.toString()) ? parseReply(body, subject) : undefined;
}

async function deliver({ config }: StreamContext, connection: NatsSocket, request: Request): Promise<SendOutcome> {
  const { subject } = request;
  const { stream, seq, duplicate } = await connection.exchange(request, ({ body }) => acknowledgementIn(body, subject));
  if (duplicate) {
    throw new WeirError('ALREADY_EXISTS', `The stream took it for a duplicate of ${seq}, and did not store it.`, {
      hint: 'Remove or change its Nats-Msg-Id header.',
    });
  }
  if (stream === config.name) return { outcome: 'sent', position: formatPosition(PART, String(seq)) };
  throw new WeirError('CORRUPT_DATA', `The stream ${stream} stored it, and not ${config.name}.`);
}

function openPublisher(context: StreamContext, timeoutMs: number): Publisher {
  // Each send waits for the one that used its slot before, and starts after the send before it.
  const slots: Promise<unknown>[] = [];
  let started: Promise<unknown> = Promise.resolve();
  let sends = 0;
  return {
    token: () => Promise.resolve(''),
    send(message) {
      const objection = objectionTo(context, message);
      if (objection) return Promise.resolve(failed(new WeirError('INVALID_INPUT', objection)));
      const slot = sends++ % MAX_UNCONFIRMED;
      const ready = Promise.all([started, slots[slot]]).then(() => context.stream.client.connection());
      const outcome = ready.then(
        (connection) => deliver(context, connection, { ...toRequest(context, message), timeoutMs }).catch(failed),
        (error: unknown): SendOutcome => ({ outcome: 'failed', error: toFailure(error) }),
      );
      // Once connecting has failed, those that wait behind it fail too, rather than each take its own time.
      started = ready;
      // The send gets the failure through `outcome`.
      ready.catch(() => {
        if (started === ready) started = Promise.resolve();
      });
      slots[slot] = outcome;
      return outcome;
    },
    async [Symbol.asyncDispose]() {
      await Promise.all(slots);
    },
  };
}

export function natsPublish(context: StreamContext): Publish {
  return {
    caveats: [],
    objection: (message) => objectionTo(context, message),
    remarks: (message) => remarksOn(context, message),
    fence: () => Promise.resolve({ outcome: 'unfenced', reason: 'Weir cannot fence a producer on this broker.' }),
    open: ({ sendTimeoutMs = SEND_TIMEOUT_MS } = {}) => openPublisher(context, sendTimeoutMs),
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
      body.length === 0 && !commits ? true : acknowledgementIn(body, request.subject),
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
          const objection = objectionTo(context, message, batchHeaders(id, messages.length + 1, true));
          if (objection) return Promise.resolve(failed(new WeirError('INVALID_INPUT', objection)));
          messages.push(message);
          return Promise.resolve({ outcome: 'sent' });
        },
        commit: () => commitBatch(context, id, messages),
        [Symbol.asyncDispose]: () => Promise.resolve(),
      });
    },
  };
}
