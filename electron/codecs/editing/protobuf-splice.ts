// One message has many encodings: fields in any order, defaults written or not, lists packed or not. Here only the
// field that changed is taken from the new encoding, and every other keeps its bytes and its place.
import protobuf from 'protobufjs';
import type { Path } from './field-path.ts';

const LENGTH_DELIMITED = 2;

interface WireField {
  id: number;
  bytes: Buffer;
  /** What follows the length, where there is one. */
  content: Buffer | undefined;
}

function wireFields(message: Buffer): WireField[] {
  const reader = protobuf.Reader.create(message);
  const fields: WireField[] = [];
  while (reader.pos < reader.len) {
    const start = reader.pos;
    const tag = reader.uint32();
    const content = (tag & 7) === LENGTH_DELIMITED ? Buffer.from(reader.bytes()) : undefined;
    if (!content) reader.skipType(tag & 7);
    fields.push({ id: tag >>> 3, bytes: message.subarray(start, reader.pos), content });
  }
  return fields;
}

/** The field's occurrences, where the path goes on into one message that both encodings have. */
function spliceInside(field: protobuf.Field, old: WireField[], fresh: WireField[], rest: Path): Buffer[] | undefined {
  const { resolvedType, repeated } = field;
  // A well-known type decodes to what it stands for, so a path does not name its fields.
  const isPlain = resolvedType instanceof protobuf.Type && !resolvedType.fullName.startsWith('.google.protobuf.');
  const [index, ...inner] = repeated ? rest : [0, ...rest];
  if (!isPlain || field.map || typeof index !== 'number' || old.length !== fresh.length) return undefined;
  const [before, after] = [old[index]?.content, fresh[index]?.content];
  if (!before || !after || rest.length === 0) return undefined;
  const content = spliceProtobuf(resolvedType, before, after, inner);
  const tag = ((field.id << 3) | LENGTH_DELIMITED) >>> 0;
  const spliced = Buffer.from(protobuf.Writer.create().uint32(tag).bytes(content).finish());
  return old.map(({ bytes }) => bytes).with(index, spliced);
}

/** `stored`, with the field at `path` as `encoded` has it. */
export function spliceProtobuf(type: protobuf.Type, stored: Buffer, encoded: Buffer, [step, ...rest]: Path): Buffer {
  const field = typeof step === 'string' && Object.hasOwn(type.fields, step) ? type.fields[step] : undefined;
  if (!field || type.fullName.startsWith('.google.protobuf.')) return encoded;
  const all = wireFields(stored);
  const old = all.filter(({ id }) => id === field.id);
  const fresh = wireFields(encoded).filter(({ id }) => id === field.id);
  const occurrences = spliceInside(field, old, fresh, rest) ?? fresh.map(({ bytes }) => bytes);
  const parts = all.flatMap((each) => {
    if (each.id !== field.id) return [each.bytes];
    return occurrences.splice(0, each === old.at(-1) ? Infinity : 1);
  });
  return Buffer.concat([...parts, ...occurrences]);
}
