// Decoding forgets which branch of a union a value had, so encoding it all again could turn one kind of record into
// another. Here only the field that changes is encoded, and every other keeps its bytes.
import { AvroInput } from '../decoding/avro-input.ts';
import type { Decoded } from '../decoding/decoded.ts';
import type { AvroField, AvroType } from '../encoding/avro-schema.ts';
import { block, encodeAvro, encodeDefault, sized, varint } from '../encoding/avro.ts';
import { Misfit, within } from '../encoding/scalars.ts';
import type { Path } from './field-path.ts';

const FIXED_SIZES: Record<string, number> = { null: 0, boolean: 1, float: 4, double: 8 };

interface AvroItem {
  step: string | number;
  /** Empty in an array. */
  key: Buffer;
  value: Buffer;
}

function takeItems(type: AvroType, input: AvroInput): AvroItem[] {
  const items: AvroItem[] = [];
  for (let count = input.blockCount(); count > 0; count = input.blockCount()) {
    while (count-- > 0) {
      const start = input.at;
      const step = type.type === 'map' ? input.string() : items.length;
      items.push({ step, key: input.buffer.subarray(start, input.at), value: take(type.items!, input) });
    }
  }
  return items;
}

/** The bytes of the next value. */
function take(type: AvroType, input: AvroInput): Buffer {
  const start = input.at;
  if (type.branches) take(input.choice(type.branches, 'union branch'), input);
  else if (type.fields) for (const field of type.fields) take(field.type, input);
  else if (type.items) takeItems(type, input);
  else if (type.type === 'string' || type.type === 'bytes') input.bytes();
  else if (type.type === 'int' || type.type === 'long' || type.type === 'enum') input.long();
  else input.skip(FIXED_SIZES[type.type] ?? type.size!);
  return input.buffer.subarray(start, input.at);
}

/** A record has all of its fields, so one that is removed takes its default, or else null. */
function emptied({ type, default: fallback }: AvroField): Buffer {
  if (fallback !== undefined) return encodeDefault(type, fallback);
  if (type.branches?.some((branch) => branch.type === 'null')) return encodeAvro(type, null);
  throw new Misfit('cannot be removed, because the schema gives it no default');
}

function spliceUnion(type: AvroType, stored: Buffer, path: Path, value: Decoded | undefined): Buffer {
  const input = new AvroInput(stored);
  const index = input.int();
  const branch = type.branches![index]!;
  try {
    const inner = spliceAvro(branch, stored.subarray(input.at), path, value);
    // A float would round what another branch may hold exactly.
    if (path.length > 0 || branch.type !== 'float') return Buffer.concat([varint(index), inner]);
  } catch (error) {
    if (path.length > 0 || !(error instanceof Misfit)) throw error;
  }
  return encodeAvro(type, value ?? null);
}

function spliceRecord(fields: AvroField[], stored: Buffer, [step, ...rest]: Path, value: Decoded | undefined): Buffer {
  if (!fields.some(({ name }) => name === step)) throw new Misfit('is not a field of the schema');
  const input = new AvroInput(stored);
  const parts = fields.map((field) => {
    const bytes = take(field.type, input);
    if (field.name !== step) return bytes;
    return rest.length === 0 && value === undefined ? emptied(field) : spliceAvro(field.type, bytes, rest, value);
  });
  return Buffer.concat(parts);
}

function spliceItems(type: AvroType, stored: Buffer, [step, ...rest]: Path, value: Decoded | undefined): Buffer {
  let items = takeItems(type, new AvroInput(stored));
  const item = items.findLast((each) => each.step === step);
  if (rest.length === 0 && value === undefined) items = items.filter((each) => each.step !== step);
  else if (item) item.value = spliceAvro(type.items!, item.value, rest, value);
  else if (type.type === 'map' && typeof step === 'string' && rest.length === 0) {
    items.push({ step, key: sized(Buffer.from(step)), value: encodeAvro(type.items!, value ?? null) });
  } else throw new Misfit('is not there');
  return block(items.map((each) => Buffer.concat([each.key, each.value])));
}

/** Sets a field of bytes that decode, or without a `value` removes it. Throws a Misfit. */
export function spliceAvro(type: AvroType, stored: Buffer, path: Path, value: Decoded | undefined): Buffer {
  if (type.branches) return spliceUnion(type, stored, path, value);
  if (path.length === 0) return encodeAvro(type, value ?? null);
  return within(path[0]!, () => {
    if (type.fields) return spliceRecord(type.fields, stored, path, value);
    if (type.items) return spliceItems(type, stored, path, value);
    throw new Misfit('is not a field of the schema');
  });
}
