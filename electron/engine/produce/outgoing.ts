import { isUtf8 } from 'node:buffer';
import type { Bytes, Message } from '../../../shared/model/message.ts';
import type { Outgoing } from '../../brokers/publish.ts';

export type OutgoingContent = Pick<
  Message,
  'key' | 'value' | 'headers' | 'eventAt' | 'orderingKey' | 'subject' | 'rank' | 'details'
>;

export function fromBytes(bytes: Bytes): Buffer | null {
  if (bytes === null) return null;
  return 'text' in bytes ? Buffer.from(bytes.text) : Buffer.from(bytes.base64, 'base64');
}

/** UTF-8 without the controls that only binary data has. */
export function isPlainText(bytes: Buffer): boolean {
  return isUtf8(bytes) && !/[^\P{Cc}\t\n\r]/u.test(bytes.toString());
}

/** Exports give an event time that is not a valid date as its raw number. */
function eventTimeOf(text: string): number {
  return /^-?\d+$/.test(text) ? Number(text) : Date.parse(text);
}

/** The same message, to be stored again. `schemaVersion` is the target's own, as `SchemaMatcher` finds it. */
export function toOutgoing(message: OutgoingContent, schemaVersion: string | undefined): Outgoing {
  return {
    key: fromBytes(message.key),
    value: fromBytes(message.value),
    headers: message.headers.map(([name, value]) => [name, fromBytes(value)]),
    eventAt: message.eventAt === null ? null : eventTimeOf(message.eventAt),
    orderingKey: fromBytes(message.orderingKey ?? null) ?? undefined,
    binaryKey: message.details?.keyType === 'binary',
    schemaVersion,
    subject: message.subject,
    rank: message.rank,
    details: message.details,
  };
}

/** About how much memory it takes until its send has settled. */
export function sizeOf({ key, value, headers }: Outgoing): number {
  const OBJECTS = 1000;
  const headerBytes = headers.reduce((sum, [name, bytes]) => sum + name.length + (bytes?.length ?? 0), 0);
  return OBJECTS + (key?.length ?? 0) + (value?.length ?? 0) + headerBytes;
}
