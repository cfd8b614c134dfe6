import { readFileSync } from 'node:fs';
import protobuf from 'protobufjs';
import { messageOf } from '../../../shared/model/errors.ts';
import type { Routing } from './commands.ts';
import { corrupt, ProtoReader } from './proto-reader.ts';

export interface Command {
  /** Its field in BaseCommand, such as `sendReceipt`. */
  name: string;
  body: Routing;
}

let root: protobuf.Root | undefined;
let baseCommand: protobuf.Type | undefined;

/** A message of pulsar.proto, which is parsed on first use. */
export function protocolType(name: string): protobuf.Type {
  root ??= protobuf.parse(readFileSync(new URL('./pulsar.proto', import.meta.url), 'utf8')).root;
  return root.lookupType(name);
}

// Each command is coded by its own type inside a hand-made BaseCommand, so protobufjs compiles only those in use.
function commandFields(): protobuf.Type {
  return (baseCommand ??= protocolType('BaseCommand'));
}

function typeOf(field: protobuf.Field): protobuf.Type {
  return field.resolve().resolvedType as protobuf.Type;
}

/** A whole frame, or with `entrySize` the start of one that an entry of that size completes. */
export function encodeCommand(name: string, body: object, entrySize = 0): Buffer {
  const field = commandFields().fields[name]!;
  const type = typeOf(field);
  const writer = protobuf.Writer.create().fixed32(0).fixed32(0);
  // A command's type has the same number as its field.
  writer.uint32(1 << 3).uint32(field.id);
  writer.uint32((field.id << 3) | 2).fork();
  const encoded = type.encode(type.fromObject(body), writer).ldelim().finish();
  const frame = Buffer.from(encoded.buffer, encoded.byteOffset, encoded.length);
  frame.writeUInt32BE(frame.length - 4 + entrySize, 0);
  frame.writeUInt32BE(frame.length - 8, 4);
  return frame;
}

/** Gives nothing for a command that only newer brokers know. The result shares no memory with `bytes`. */
export function decodeCommand(bytes: Buffer, start: number, end: number): Command | undefined {
  const reader = new ProtoReader(bytes, start, end);
  let number: number | undefined;
  let content: Buffer | undefined;
  while (reader.at < end) {
    const tag = reader.int32();
    if (tag === 1 << 3) number = reader.int32();
    else if ((tag & 7) === 2) content = reader.bytes();
    else reader.skip(tag);
  }
  if (number === undefined || number < 2) throw corrupt('a command has no type');
  const field = commandFields().fieldsById[number];
  if (!field) return undefined;
  try {
    const type = typeOf(field);
    const message = type.decode(Buffer.from(content ?? []));
    return { name: field.name, body: type.toObject(message, { longs: Number, enums: String, arrays: true }) };
  } catch (error) {
    throw corrupt(`the command ${field.name} cannot be read (${messageOf(error)})`);
  }
}
