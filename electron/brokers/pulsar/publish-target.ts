import { isUtf8 } from 'node:buffer';
import { WeirError } from '../../../shared/model/errors.ts';
import type { TopicSummary } from '../../../shared/model/topic.ts';
import type { PulsarClient } from '../../pulsar-client/client.ts';
import type { PulsarSession } from '../../pulsar-client/core/session.ts';
import type { OutgoingMessage } from '../../pulsar-client/producer/options.ts';
import type { Schema } from '../../pulsar-client/schema/schema.ts';
import type { SchemaInfo } from '../../pulsar-client/schema/types.ts';
import type { Outgoing } from '../publish.ts';
import { versionBytes } from './offsets.ts';

export interface PublishTarget {
  session: PulsarSession;
  summary: TopicSummary;
  /** All the parts of a topic share its schemas. */
  anyPart: string;
}

/** On first use, so that reading does not pay for the producer's code. */
export async function newClient(session: PulsarSession): Promise<PulsarClient> {
  return new (await import('../../pulsar-client/client.ts')).PulsarClient({ session });
}

/** States a schema that the topic has already, and leaves the bytes as they are. */
export function rawSchema(info: SchemaInfo | undefined): Schema<Buffer> {
  return { info, encode: (bytes) => bytes, decode: (bytes) => bytes };
}

export async function schemaOf(
  { session, summary, anyPart }: PublishTarget,
  version: string | undefined,
): Promise<Schema<Buffer>> {
  if (version === undefined) return rawSchema(undefined);
  const info = await session.getSchema(anyPart, versionBytes(version));
  if (!info) throw new WeirError('NOT_FOUND', `${summary.name} has no schema version ${version}.`);
  return rawSchema(info);
}

export function toClientMessage(message: Outgoing): OutgoingMessage<Buffer> {
  const { key, value, headers, eventAt, orderingKey, binaryKey } = message;
  return {
    key: key && !binaryKey && isUtf8(key) ? key.toString() : key,
    value,
    orderingKey,
    properties: headers as [string, Buffer][],
    eventTime: eventAt === null || Number.isSafeInteger(eventAt) ? (eventAt ?? undefined) : BigInt(eventAt),
  };
}
