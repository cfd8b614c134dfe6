// Avro libraries check a schema's defaults and names more strictly than the Java clients that registered it, and trust
// the lengths in the data. Reading needs neither, so a schema is compiled here into one small function per type.
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import { AvroInput } from './avro-input.ts';
import { logicalConversion, type Annotated } from './avro-logical.ts';
import { setField, shortestFloat, type Decoded, type DecodedRecord, type Decoder } from './decoded.ts';
import { perProjection, type Projection } from './projection.ts';

type Read = (input: AvroInput) => Decoded;

interface TypeReader {
  read: Read;
  /** Checks a value as `read` does, without building it. */
  skip: (input: AvroInput) => unknown;
  /** For what can be a record. */
  project?: (wanted: Projection) => Read;
}

interface AvroDefinition extends Annotated {
  name?: unknown;
  namespace?: unknown;
  fields?: unknown;
  symbols?: unknown;
  items?: unknown;
  values?: unknown;
}

interface AvroScope {
  namespace: string;
  named: Map<string, TypeReader>;
}

function readerOf(read: Read, skip: TypeReader['skip'] = read): TypeReader {
  return { read, skip };
}

const PRIMITIVES = new Map<string, TypeReader>([
  ['null', readerOf(() => null)],
  ['boolean', readerOf(readBoolean)],
  ['int', readerOf((input) => input.int())],
  ['long', readerOf((input) => input.long())],
  [
    'float',
    readerOf(
      (input) => shortestFloat(input.buffer.readFloatLE(input.skip(4))),
      (input) => input.skip(4),
    ),
  ],
  [
    'double',
    readerOf(
      (input) => input.buffer.readDoubleLE(input.skip(8)),
      (input) => input.skip(8),
    ),
  ],
  [
    'bytes',
    readerOf(
      (input) => input.bytes(),
      (input) => input.skip(input.int()),
    ),
  ],
  [
    'string',
    readerOf(
      (input) => input.string(),
      (input) => input.skipString(),
    ),
  ],
]);

function readBoolean(input: AvroInput): boolean {
  const byte = input.byte();
  if (byte > 1) throw input.invalid(`a boolean is ${byte}`);
  return byte === 1;
}

function nameOf(definition: AvroDefinition | null): string {
  if (typeof definition?.name !== 'string') throw new Error('a record, field, enum or fixed has no "name"');
  return definition.name;
}

function fullName(name: string, namespace: string): string {
  return name.includes('.') || namespace === '' ? name : `${namespace}.${name}`;
}

function listOf<T>(definition: AvroDefinition, property: 'fields' | 'symbols'): T[] {
  const list = definition[property];
  if (!Array.isArray(list)) throw new Error(`${nameOf(definition)} has no list of "${property}"`);
  return list as T[];
}

/** Registers a named type, and gives the scope of what it contains. */
function define(definition: AvroDefinition, scope: AvroScope, reader: TypeReader): AvroScope {
  const namespace = typeof definition.namespace === 'string' ? definition.namespace : scope.namespace;
  const name = fullName(nameOf(definition), namespace);
  scope.named.set(name, reader);
  return { named: scope.named, namespace: name.slice(0, Math.max(0, name.lastIndexOf('.'))) };
}

function projected(reader: TypeReader, wanted: Projection | null): Read {
  return (wanted && reader.project?.(wanted)) ?? reader.read;
}

/** A step without a name skips its field. */
function recordOf(steps: { name: string | undefined; take: TypeReader['skip'] }[]): Read {
  return (input) => {
    input.enter();
    input.spend(steps.length);
    const record: DecodedRecord = {};
    for (const { name, take } of steps) {
      const value = take(input);
      if (name !== undefined) setField(record, name, value as Decoded);
    }
    input.leave();
    return record;
  };
}

function compileRecord(definition: AvroDefinition, scope: AvroScope): TypeReader {
  const fields: { name: string; take: Read; reader: TypeReader }[] = [];
  const reader: TypeReader = {
    read: recordOf(fields),
    skip(input) {
      input.enter();
      input.spend(fields.length);
      for (const field of fields) field.reader.skip(input);
      input.leave();
    },
    project: (wanted) =>
      recordOf(
        fields.map(({ name, reader: own }) => {
          const within = wanted.get(name);
          return within === undefined ? { name: undefined, take: own.skip } : { name, take: projected(own, within) };
        }),
      ),
  };
  // Defined before its fields are, since they may refer to it.
  const inner = define(definition, scope, reader);
  for (const field of listOf<AvroDefinition>(definition, 'fields')) {
    const own = compile(field.type, inner);
    fields.push({ name: nameOf(field), take: own.read, reader: own });
  }
  return reader;
}

function collectionOf<T extends Decoded>(empty: () => T, readItem: (input: AvroInput, into: T) => unknown): Read {
  return (input) => {
    input.enter();
    const collection = empty();
    for (let count = input.blockCount(); count > 0; count = input.blockCount()) {
      while (count-- > 0) readItem(input, collection);
    }
    input.leave();
    return collection;
  };
}

function withLogicalType(definition: AvroDefinition, reader: TypeReader): TypeReader {
  const convert = logicalConversion(definition);
  if (!convert) return reader;
  const read: Read = (input) => convert(reader.read(input));
  // Any number is a time, but bytes can fail to be a decimal.
  return readerOf(read, definition.type === 'int' || definition.type === 'long' ? reader.skip : read);
}

function compileDefinition(definition: AvroDefinition, scope: AvroScope): TypeReader {
  switch (definition.type) {
    case 'record':
    case 'error':
      return compileRecord(definition, scope);
    case 'array': {
      const { read, skip } = compile(definition.items, scope);
      return readerOf(
        collectionOf<Decoded[]>(Array, (input, list) => list.push(read(input))),
        collectionOf(() => null, skip),
      );
    }
    case 'map': {
      const { read, skip } = compile(definition.values, scope);
      const skipEntry = (input: AvroInput): void => {
        input.skipString();
        skip(input);
      };
      return readerOf(
        collectionOf<DecodedRecord>(Object, (input, map) => setField(map, input.string(), read(input))),
        collectionOf(() => null, skipEntry),
      );
    }
    case 'enum': {
      const symbols = listOf<string>(definition, 'symbols');
      const reader = readerOf((input) => input.choice(symbols, 'enum symbol'));
      define(definition, scope, reader);
      return reader;
    }
    case 'fixed': {
      if (!Number.isInteger(definition.size)) throw new Error(`${nameOf(definition)} has no "size"`);
      const reader = withLogicalType(
        definition,
        readerOf((input) => input.bytes(definition.size as number)),
      );
      define(definition, scope, reader);
      return reader;
    }
    default:
      return withLogicalType(definition, compile(definition.type, scope));
  }
}

function unionOf<T>(branches: ((input: AvroInput) => T)[]): (input: AvroInput) => T {
  return (input) => input.choice(branches, 'union branch')(input);
}

function compile(schema: unknown, scope: AvroScope): TypeReader {
  if (typeof schema === 'string') {
    const reader =
      PRIMITIVES.get(schema) ?? scope.named.get(fullName(schema, scope.namespace)) ?? scope.named.get(schema);
    if (!reader) throw new Error(`the type "${schema}" is not defined`);
    return reader;
  }
  if (Array.isArray(schema)) {
    const branches = schema.map((branch) => compile(branch, scope));
    return {
      read: unionOf(branches.map(({ read }) => read)),
      skip: unionOf(branches.map(({ skip }) => skip)),
      project: (wanted) => unionOf(branches.map((branch) => projected(branch, wanted))),
    };
  }
  if (typeof schema !== 'object' || schema === null) throw new Error('a "type", "items" or "values" is missing');
  return compileDefinition(schema, scope);
}

/** `references` define the types that the schema only names. */
export function avroDecoder(schema: string, references: string[] = []): Decoder {
  let root: TypeReader;
  try {
    const scope: AvroScope = { namespace: '', named: new Map() };
    for (const reference of references) compile(JSON.parse(reference), scope);
    root = compile(JSON.parse(schema), scope);
  } catch (error) {
    throw new WeirError('INVALID_INPUT', `The Avro schema is not valid: ${messageOf(error)}.`, {
      hint: 'An Avro schema is one JSON document that defines every type it names.',
    });
  }
  const readFor = perProjection((wanted) => projected(root, wanted));
  return {
    decode: (bytes, _key, wanted) => {
      const input = new AvroInput(bytes);
      const value = (wanted ? readFor(wanted) : root.read)(input);
      if (input.at < bytes.length) throw input.invalid('bytes are left over');
      return value;
    },
  };
}
