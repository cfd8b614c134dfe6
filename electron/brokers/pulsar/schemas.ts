import { z } from 'zod';
import { WeirError } from '../../../shared/model/errors.ts';
import { PRIMITIVE_TYPES } from '../../../shared/model/schema.ts';
import type { DecoderSpec, Decoding, SchemaVersion } from '../../../shared/model/schema.ts';
import { mapLimited } from '../../async/flow.ts';
import { Log } from '../../log/log.ts';
import { pathSegment } from '../../pulsar-client/core/admin-paths.ts';
import type { PulsarSession } from '../../pulsar-client/core/session.ts';
import { parseTopicName } from '../../pulsar-client/core/topic-name.ts';
import type { Schemas } from '../adapter.ts';
import { indentJson } from '../schema-text.ts';
import { versionBytes, versionText } from './offsets.ts';

const log = new Log('pulsar');

const MAX_LISTED_VERSIONS = 200;
const DATES_TIMEOUT_MS = 2000;

interface SchemaDefinition {
  type: string;
  data: Buffer;
  properties: Record<string, string>;
}

const nativeProtobuf = z.object({ fileDescriptorSet: z.string(), rootMessageTypeName: z.string() });
const stringMap = z.record(z.string(), z.string());

/** The protocol writes `LocalDate`, and a KeyValue schema's properties `LOCAL_DATE`. */
function typeName({ type }: SchemaDefinition): string {
  const name = type.replace(/(?<=[a-z])(?=[A-Z])/g, '_').toUpperCase();
  return name === 'BOOL' ? 'BOOLEAN' : name;
}

function sidesOf({ data, properties }: SchemaDefinition): Record<'key' | 'value', SchemaDefinition> {
  const keySize = Math.max(0, data.readInt32BE(0));
  const side = (name: string, bytes: Buffer): SchemaDefinition => ({
    type: properties[`${name}.schema.type`] ?? 'BYTES',
    data: bytes,
    properties: stringMap.parse(JSON.parse(properties[`${name}.schema.properties`] || '{}')),
  });
  return { key: side('key', data.subarray(4, 4 + keySize)), value: side('value', data.subarray(8 + keySize)) };
}

function specOf(definition: SchemaDefinition): DecoderSpec | undefined {
  const name = typeName(definition);
  if (name === 'NONE' || name === 'BYTES') return undefined;
  if (name === 'JSON') return { format: 'json' };
  if (name === 'AVRO') return { format: 'avro', schema: definition.data.toString() };
  if (name === 'PROTOBUF_NATIVE') {
    const { fileDescriptorSet, rootMessageTypeName } = nativeProtobuf.parse(JSON.parse(definition.data.toString()));
    return { format: 'protobuf', descriptorSet: fileDescriptorSet, messageType: rootMessageTypeName };
  }
  const charset = definition.properties.__charset ?? 'UTF-8';
  const type = PRIMITIVE_TYPES.find((known) => known === name.toLowerCase().replaceAll('_', '-'));
  if (type && /^(utf-?8|us-ascii)$/i.test(charset)) return { format: 'primitive', type };
  throw new WeirError(
    'UNSUPPORTED',
    name === 'PROTOBUF'
      ? "A PROTOBUF schema does not hold the message's descriptor. Choose its .proto file as the topic's decoding."
      : `Weir cannot decode ${type ? `text in ${charset}` : `schemas of the type ${name}`}.`,
  );
}

export function decodingOf(definition: SchemaDefinition): Decoding {
  try {
    if (typeName(definition) !== 'KEY_VALUE') return { value: specOf(definition) };
    const { key, value } = sidesOf(definition);
    const inline = definition.properties['kv.encoding.type'] !== 'SEPARATED';
    return { key: specOf(key), value: specOf(value), ...(inline && { inlineKey: true }) };
  } catch (error) {
    return {
      unsupported: error instanceof WeirError ? error.message : `Its ${typeName(definition)} schema is malformed.`,
    };
  }
}

async function textOf(definition: SchemaDefinition): Promise<string> {
  const name = typeName(definition);
  try {
    if (name === 'KEY_VALUE') {
      const { key, value } = sidesOf(definition);
      return `// Key: ${typeName(key)}\n${await textOf(key)}\n// Value: ${typeName(value)}\n${await textOf(value)}`;
    }
    if (name === 'PROTOBUF_NATIVE') {
      const { describeDescriptorSet } = await import('../../codecs/decoding/protobuf-text.ts');
      return describeDescriptorSet(nativeProtobuf.parse(JSON.parse(definition.data.toString())).fileDescriptorSet);
    }
    return indentJson(definition.data.toString());
  } catch (error) {
    log.dropped('Could not lay a schema out, so it is shown as stored', error);
    return definition.data.toString();
  }
}

/** Only the admin API has the dates, and the list is of use without them. */
async function creationTimes(session: PulsarSession, topic: string, signal: AbortSignal): Promise<Map<string, number>> {
  const { namespace, local } = parseTopicName(topic);
  const path = `/admin/v2/schemas/${namespace}/${pathSegment(local)}/schemas`;
  type Answer = { getSchemaResponses?: { version: number; timestamp: number }[] } | undefined;
  const answer = await session.admin
    .request<Answer>('GET', path, { signal, timeoutMs: DATES_TIMEOUT_MS })
    .catch(log.drop("Could not read the dates of a topic's schemas", { topic }));
  return new Map(answer?.getSchemaResponses?.map(({ version, timestamp }) => [String(version), timestamp]));
}

/** All the parts of a topic share its schemas, so any one of them can be asked. */
export function pulsarSchemas(session: PulsarSession, topic: string, anyPart: string): Schemas {
  async function recentVersions(signal: AbortSignal): Promise<string[]> {
    const latest = await session.getSchema(anyPart, undefined, signal);
    if (!latest?.version) return [];
    const newest = Number(versionText(latest.version));
    const length = Math.min(newest + 1, MAX_LISTED_VERSIONS);
    return Array.from({ length }, (_, index) => String(newest - length + 1 + index));
  }

  return {
    async decodesKeys(signal) {
      const versions = await recentVersions(signal);
      const found = await mapLimited(versions, 8, (one) => session.getSchema(anyPart, versionBytes(one), signal));
      return found.some((schema) => schema && decodingOf(schema).key !== undefined);
    },
    async list(signal) {
      const versions = await recentVersions(signal);
      if (versions.length === 0) return [];
      const times = await creationTimes(session, topic, signal);
      const found = await mapLimited(versions, 8, async (version): Promise<SchemaVersion[]> => {
        const schema = await session.getSchema(anyPart, versionBytes(version), signal);
        if (!schema) return [];
        const createdAt = times.get(version) || null;
        return [
          {
            version,
            type: typeName(schema),
            ...(decodingOf(schema).key && { hasKey: true }),
            createdAt,
            definition: await textOf(schema),
            properties: schema.properties,
          },
        ];
      });
      return found.flat();
    },
    async decoding(version, signal) {
      const schema = await session.getSchema(anyPart, versionBytes(version), signal);
      return schema ? decodingOf(schema) : { unsupported: `The broker no longer has schema version ${version}.` };
    },
  };
}
