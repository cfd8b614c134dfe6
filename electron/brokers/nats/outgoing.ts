import { strictUtf8 } from '../../codecs/decoding/text.ts';
import { headerText } from '../dead-letters.ts';
import { sizeObjection } from '../publish.ts';
import type { Outgoing } from '../publish.ts';
import type { Request } from './client/connection.ts';
import type { StreamContext } from './context.ts';
import { effectOf, isBatchHeader } from './control-headers.ts';
import { encodeHeaders, headerObjection } from './wire/headers.ts';
import type { Headers } from './wire/headers.ts';
import { covers, isLiteral, subjectObjection } from './wire/subjects.ts';

export const MESSAGE_ID = 'Nats-Msg-Id';
/** A stream keeps the length of the headers in 16 bits. */
export const MAX_HEADER_BYTES = 65_535;
/** The server stores any subject. It is the clients that insist on this. */
const BUCKET_KEY = /^[-/_=.a-zA-Z0-9]+$/;

export type PublishRequest = Request & { headers: Buffer };

/** In a bucket the key names the subject. Elsewhere the key is the subject, unless one is given or there is just one. */
function subjectFor({ config, keyPrefix }: StreamContext, { key, subject }: Outgoing): string | undefined {
  const subjects = config.subjects ?? [];
  const keyed = key ? keyPrefix + (strictUtf8(key) ?? '') : undefined;
  if (keyPrefix) return keyed ?? subject;
  const named = subject ?? keyed;
  const only = subjects.length === 1 && isLiteral(subjects[0]!) ? subjects[0] : undefined;
  return subject !== undefined && subject !== keyed ? subject : (only ?? named);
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
  return {
    subject: subjectFor(context, message) ?? '',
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
  const takes = `${config.name} takes ${subjects.join(', ')}`;
  if (subject === undefined) return keyPrefix ? 'A bucket needs a key.' : `It needs a subject as its key. ${takes}.`;
  // A subject is a message's key, and an objection can end in the audit log.
  const invalid = subjectObjection(subject, { name: 'Its subject' }) ?? headerObjection(message.headers);
  if (invalid) return invalid;
  if (!subjects.some((filter) => covers(filter, subject))) return `Its subject does not fit: ${takes}.`;
  if (message.value === null && !keyPrefix) return 'NATS has no null value. Send an empty one.';
  const { headers, body } = request;
  if (headers.length > MAX_HEADER_BYTES) return 'Its headers are over 64 KiB, which a stream cannot store.';
  return sizeObjection(headers.length + body.length, sizeLimit(context));
}

export function remarksOn(context: StreamContext, message: Outgoing): string[] {
  const { keyPrefix } = context;
  const subject = subjectFor(context, message) ?? '';
  const losesKey = message.key !== null && keyPrefix + message.key.toString() !== subject;
  return [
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
