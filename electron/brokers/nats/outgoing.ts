import { strictUtf8 } from '../../codecs/decoding/text.ts';
import { headerText } from '../dead-letters.ts';
import { sizeObjection } from '../publish.ts';
import type { Outgoing } from '../publish.ts';
import type { Request } from './client/connection.ts';
import type { StreamConfig } from './client/stream.ts';
import type { StreamContext } from './context.ts';
import { effectOf, isBatchHeader } from './control-headers.ts';
import { encodeHeaders, headerObjection } from './wire/headers.ts';
import type { Headers } from './wire/headers.ts';
import { covers, isLiteral, subjectObjection } from './wire/subjects.ts';
import { transformed, untransformed } from './wire/transform.ts';

export const MESSAGE_ID = 'Nats-Msg-Id';
/** A stream keeps the length of the headers in 16 bits. */
export const MAX_HEADER_BYTES = 65_535;
/** The server stores any subject. It is the clients that insist on this. */
const BUCKET_KEY = /^[-/_=.a-zA-Z0-9]+$/;

export type PublishRequest = Request & {
  headers: Buffer;
  /** The subject that the stream will give it, with `*` for a token that is chosen at random. */
  storedAs: string;
};

function takes({ subjects = [] }: StreamConfig, subject: string): boolean {
  return subjects.some((filter) => covers(filter, subject));
}

/** The subject to publish on for the stream's transform to store a message as `stored`, if there is one. */
export function publishedAs(config: StreamConfig, stored: string): string | undefined {
  const subject = config.subject_transform && untransformed(config.subject_transform, stored);
  return subject !== undefined && takes(config, subject) ? subject : undefined;
}

/** In a bucket the key names the subject. Elsewhere the key is the subject, unless one is given or there is just one. */
function namedSubject({ config, keyPrefix }: StreamContext, { key, subject }: Outgoing): string | undefined {
  const subjects = config.subjects ?? [];
  const keyed = key ? keyPrefix + (strictUtf8(key) ?? '') : undefined;
  if (keyPrefix) return keyed ?? subject;
  const named = subject ?? keyed;
  const only = subjects.length === 1 && isLiteral(subjects[0]!) ? subjects[0] : undefined;
  return subject !== undefined && subject !== keyed ? subject : (only ?? named);
}

/** A copy of a stored message has the subject that the transform made, which must not be transformed again. */
function subjectFor(context: StreamContext, message: Outgoing): string | undefined {
  const { config, keyPrefix } = context;
  const named = namedSubject(context, message);
  if (named === undefined || !config.subject_transform || subjectObjection(named)) return named;
  const isCopy = message.details?.storedAt !== undefined && named === keyPrefix + String(message.key);
  return isCopy || !takes(config, named) ? (publishedAs(config, named) ?? named) : named;
}

/** A leaf node or an account lets the subjects of buckets and object stores through only under the API's prefix. */
function routed({ stream: { client } }: StreamContext, subject: string): string {
  return client.hasOwnPrefix && /^\$(?:KV|OBJ)\./.test(subject) ? `${client.apiPrefix}.${subject}` : subject;
}

/** Whether the stream will know it by its `sendId`. An id among its own headers comes first. */
export function usesSendId(message: Outgoing): boolean {
  return message.sendId !== undefined && headerText(message, MESSAGE_ID) === null;
}

export function toRequest(context: StreamContext, message: Outgoing, more: Headers = []): PublishRequest {
  const headers = message.headers.filter(([name]) => !isBatchHeader(name));
  if (message.value === null && headerText(message, 'KV-Operation') === null)
    headers.push(['KV-Operation', Buffer.from('DEL')]);
  if (usesSendId(message)) headers.push([MESSAGE_ID, Buffer.from(encodeURIComponent(message.sendId!))]);
  const subject = subjectFor(context, message) ?? '';
  const transform = context.config.subject_transform;
  return {
    subject: routed(context, subject),
    storedAs: transform ? transformed(transform, subject) : subject,
    headers: encodeHeaders([...headers, ...more]),
    body: message.value ?? '',
  };
}

export function sizeLimit({ config: { max_msg_size: own = -1 }, maxPayload }: StreamContext): number {
  return own > 0 ? Math.min(own, maxPayload) : maxPayload;
}

export function objectionTo(context: StreamContext, message: Outgoing, request: PublishRequest): string | undefined {
  const { config, keyPrefix } = context;
  const subjects = config.subjects ?? [];
  const subject = subjectFor(context, message);
  const taken = `${config.name} takes ${subjects.join(', ')}`;
  if (subject === undefined)
    return keyPrefix ? 'A bucket needs a key.' : `It needs a subject, or a key that is one. ${taken}.`;
  // A subject is a message's key, and an objection can end in the audit log.
  const invalid = subjectObjection(subject, { name: 'Its subject' }) ?? headerObjection(message.headers);
  if (invalid) return invalid;
  if (!takes(config, subject)) {
    const lost = config.subject_transform ? ', and its subject transform cannot be undone for this one' : '';
    return `Its subject does not fit: ${taken}${lost}.`;
  }
  if (message.value === null && !keyPrefix) return 'NATS has no null value. Send an empty one.';
  const { headers, body } = request;
  if (headers.length > MAX_HEADER_BYTES) return 'Its headers are over 64 KiB, which a stream cannot store.';
  return sizeObjection(headers.length + body.length, sizeLimit(context));
}

export function remarksOn(context: StreamContext, message: Outgoing): string[] {
  const { keyPrefix } = context;
  const subject = subjectFor(context, message) ?? '';
  const transform = context.config.subject_transform;
  const storedAs = transform ? transformed(transform, subject) : subject;
  const keyed = message.key === null ? undefined : keyPrefix + message.key.toString();
  const losesKey = keyed !== undefined && keyed !== subject && keyed !== storedAs;
  return [
    storedAs !== subject && storedAs !== keyed && "the stream's subject transform stores it under another subject",
    losesKey && 'its key is not stored, since the subject takes its place',
    keyPrefix !== '' &&
      !BUCKET_KEY.test(subject.slice(keyPrefix.length)) &&
      "NATS's own clients cannot get or delete its key, since they allow only letters, digits and - / _ = . in one",
    message.value === null && 'null, and so stored as a delete marker',
    message.eventAt !== null && 'NATS does not store the event time',
    message.orderingKey !== undefined && 'NATS does not store the ordering key',
    ...message.headers.map(([name]) => effectOf(name) !== undefined && `the header ${name} ${effectOf(name)}`),
  ].filter((remark) => remark !== false);
}
