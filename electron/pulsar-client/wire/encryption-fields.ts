// The fields of MessageMetadata that end-to-end encryption adds.

import { readProperty } from './batch.ts';
import { ProtoReader } from './proto-reader.ts';
import { ProtoWriter } from './proto-writer.ts';
import { METADATA, PAIR, WRAPPED_KEY } from './tags.ts';

/** An entry's data key, encrypted for the holder of one private key. */
export interface WrappedKey {
  name: string;
  value: Buffer;
  metadata: Record<string, string>;
}

function readWrappedKey(reader: ProtoReader): WrappedKey {
  let name = '';
  let value: Buffer = Buffer.alloc(0);
  const pairs: [string, string][] = [];
  while (reader.at < reader.end) {
    const tag = reader.int32();
    if (tag === WRAPPED_KEY.name) name = reader.string();
    else if (tag === WRAPPED_KEY.value) value = reader.bytes();
    else if (tag === WRAPPED_KEY.metadata) {
      const pair = readProperty(reader.nested());
      pairs.push([pair.key.toString(), pair.value.toString()]);
    } else reader.skip(tag);
  }
  return { name, value, metadata: Object.fromEntries(pairs) };
}

/** `keys` is empty for an entry that is not encrypted. */
export function readEncryption(bytes: Buffer, start: number, end: number): { keys: WrappedKey[]; iv: Buffer } {
  const reader = new ProtoReader(bytes, start, end);
  const keys: WrappedKey[] = [];
  let iv: Buffer = Buffer.alloc(0);
  while (reader.at < end) {
    const tag = reader.int32();
    if (tag === METADATA.encryptionKey) keys.push(readWrappedKey(reader.nested()));
    else if (tag === METADATA.encryptionParam) iv = reader.bytes();
    else reader.skip(tag);
  }
  return { keys, iv };
}

const field = new ProtoWriter();
const pair = new ProtoWriter();

export function writeWrappedKey(writer: ProtoWriter, { name, value, metadata }: WrappedKey): void {
  field.reset().bytes(WRAPPED_KEY.name, name);
  field.bytes(WRAPPED_KEY.value, value);
  for (const [key, text] of Object.entries(metadata)) {
    pair.reset().bytes(PAIR.key, key);
    pair.bytes(PAIR.value, text);
    field.bytes(WRAPPED_KEY.metadata, pair.view());
  }
  writer.bytes(METADATA.encryptionKey, field.view());
}
