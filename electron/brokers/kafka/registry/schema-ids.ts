// How a record names the schemas of its key and value: in a frame before the data, or in headers.

import { readIndexes } from '../../../codecs/decoding/message-indexes.ts';
import type { RawRecord } from '../../block.ts';

export type RecordSide = 'key' | 'value';
export type RegistryKind = 'confluent' | 'apicurio';

export interface SchemaId {
  /** Confluent's `id` and `guid`, or Apicurio's `global` and `content` ids. */
  kind: 'id' | 'guid' | 'global' | 'content';
  id: string;
  inHeader: boolean;
  /** What else the headers say: a Protobuf message by its indexes (`1.0`) or its name, or that Avro is written as JSON. */
  detail?: string | undefined;
}

type Headers = RawRecord['headers'];

export const AVRO_AS_JSON = '-json';

const CONFLUENT_FRAME_BYTES = 5;
const APICURIO_FRAME_BYTES = 9;
const GUID_BYTES = 16;
const [MAGIC_ID, MAGIC_GUID] = [0, 1];

function headerNames(side: RecordSide): Record<'confluent' | 'global' | 'content' | 'encoding' | 'message', string> {
  return {
    confluent: `__${side}_schema_id`,
    global: `apicurio.${side}.globalId`,
    content: `apicurio.${side}.contentId`,
    encoding: `apicurio.${side}.encoding`,
    message: side === 'key' ? 'apicurio.protobuf.type.key' : 'apicurio.protobuf.type',
  };
}
export const HEADER_NAMES = { key: headerNames('key'), value: headerNames('value') };

/** A batch that has none of these has no schema id in a header. */
export const HEADER_MARKS = [Buffer.from('_schema_id'), Buffer.from('apicurio.')];

function formatSchemaId({ kind, id, inHeader, detail }: SchemaId): string {
  if (kind === 'id' && !inHeader) return id;
  return `${inHeader ? 'header-' : ''}${kind}:${id}${detail === undefined ? '' : `:${detail}`}`;
}

export function parseSchemaId(text: string): SchemaId | undefined {
  if (/^\d+$/.test(text)) return { kind: 'id', id: text, inHeader: false };
  const [, header, kind, id, detail] = /^(header-)?(id|guid|global|content):([\da-f-]+)(?::(.+))?$/.exec(text) ?? [];
  return id === undefined ? undefined : { kind: kind as SchemaId['kind'], id, inHeader: header !== undefined, detail };
}

/** The id in the frame of the field at `start`, or the empty text. */
export function framedIdAt(bytes: Buffer, start: number, size: number, registry: RegistryKind): string {
  if (size < CONFLUENT_FRAME_BYTES || bytes[start] !== MAGIC_ID) return '';
  const id = bytes.readInt32BE(start + 1);
  if (id !== 0) return id > 0 ? String(id) : '';
  // Apicurio's ids have eight bytes, of which the first four are zero in any registry that exists.
  const global = registry === 'apicurio' && size >= APICURIO_FRAME_BYTES ? bytes.readInt32BE(start + 5) : 0;
  return global > 0 ? `global:${global}` : '';
}

/** The header holds what the frame would: the id, and for Protobuf the message's indexes. */
function confluentId(header: Buffer): SchemaId | undefined {
  const size = header[0] === MAGIC_GUID ? 1 + GUID_BYTES : CONFLUENT_FRAME_BYTES;
  if (header.length < size || header[0]! > MAGIC_GUID) return undefined;
  const detail = header.length > size ? (readIndexes(header.subarray(size))?.join('.') ?? 'damaged') : undefined;
  if (header[0] === MAGIC_ID) return { kind: 'id', id: String(header.readUInt32BE(1)), inHeader: true, detail };
  const id = header.toString('hex', 1, size).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  return { kind: 'guid', id, inHeader: true, detail };
}

/** The id that the headers give for one side, or the empty text. Of a repeated header the last counts. */
function headerIdIn(headers: Headers, side: RecordSide): string {
  const names = HEADER_NAMES[side];
  const last = (wanted: string): Buffer | undefined => headers.findLast(([name]) => name === wanted)?.[1] ?? undefined;
  const header = last(names.confluent);
  const confluent = header && confluentId(header);
  if (confluent) return formatSchemaId(confluent);
  for (const kind of ['global', 'content'] as const) {
    const id = last(names[kind]);
    if (id?.length !== 8) continue;
    const isJson = last(names.encoding)?.toString() === 'JSON';
    const detail = isJson
      ? AVRO_AS_JSON
      : last(names.message)
          ?.toString()
          .replace(/[^\w.]/g, '_') || undefined;
    return formatSchemaId({ kind, id: String(id.readBigUInt64BE()), inHeader: true, detail });
  }
  return '';
}

function indexBytes(detail: string | undefined): number[] {
  if (detail === undefined) return [];
  const indexes = detail.split('.').map(Number);
  const varint = (number: number): number[] => (number < 0x80 ? [number] : [number | 0x80, ...varint(number >>> 7)]);
  return detail === '0' ? [0] : [indexes.length, ...indexes].flatMap((number) => varint(number << 1));
}

/** The inverse of `headerIdIn`. */
export function headersNaming({ kind, id, inHeader, detail }: SchemaId, side: RecordSide): Headers {
  if (!inHeader) return [];
  const names = HEADER_NAMES[side];
  const bytesOf = (size: number): Buffer =>
    Buffer.from(
      BigInt(id)
        .toString(16)
        .padStart(2 * size, '0'),
      'hex',
    );
  if (kind === 'id' || kind === 'guid') {
    const frame = kind === 'id' ? bytesOf(CONFLUENT_FRAME_BYTES) : Buffer.from(`01${id.replaceAll('-', '')}`, 'hex');
    return [[names.confluent, Buffer.concat([frame, Buffer.from(indexBytes(detail))])]];
  }
  const headers: Headers = [[names[kind], bytesOf(8)]];
  if (detail === AVRO_AS_JSON) headers.push([names.encoding, Buffer.from('JSON')]);
  else if (detail !== undefined) headers.push([names.message, Buffer.from(detail)]);
  return headers;
}

/** The "schema version" of a record: the id of its value's schema, after `KEY-ID/` if its key has one too. */
export function joinSchemaIds(key: string, value: string): string | undefined {
  return key === '' ? value || undefined : `${key}/${value}`;
}

/** Of a record, given the ids in its frames. A header wins over a frame, since data can begin like one by chance. */
export function schemaVersionOf(
  key: string,
  value: string,
  isTombstone: boolean,
  headers?: Headers,
): string | undefined {
  // Keys made of binary numbers look like Apicurio's frame too often to ask the registry about each.
  const keyFrame = key.startsWith('global:') && !isTombstone && !value.startsWith('global:') ? '' : key;
  if (!headers) return joinSchemaIds(keyFrame, value);
  return joinSchemaIds(headerIdIn(headers, 'key') || keyFrame, headerIdIn(headers, 'value') || value);
}

export function splitSchemaIds(version: string | undefined): Record<RecordSide, string> {
  const [value = '', key = ''] = (version ?? '').split('/').reverse();
  return { key, value };
}
