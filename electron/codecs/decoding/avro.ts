// Avro libraries check a schema's defaults and names more strictly than the Java clients that registered it, and trust
// the lengths in the data. Reading needs neither, so a schema is compiled here into one small function per type.
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import { AvroInput } from './avro-input.ts';
import { logicalConversion, type Annotated } from './avro-logical.ts';
import { setField, shortestFloat, type Decoded, type DecodedRecord, type Decoder } from './decoded.ts';

type Read = (input: AvroInput) => Decoded;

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
  named: Map<string, Read>;
}

const PRIMITIVES = new Map<string, Read>([
  ['null', () => null],
  ['boolean', readBoolean],
  ['int', (input) => input.int()],
  ['long', (input) => input.long()],
  ['float', (input) => shortestFloat(input.buffer.readFloatLE(input.skip(4)))],
  ['double', (input) => input.buffer.readDoubleLE(input.skip(8))],
  ['bytes', (input) => input.bytes()],
  ['string', (input) => input.string()],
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
function define(definition: AvroDefinition, scope: AvroScope, read: Read): AvroScope {
  const namespace = typeof definition.namespace === 'string' ? definition.namespace : scope.namespace;
  const name = fullName(nameOf(definition), namespace);
  scope.named.set(name, read);
  return { named: scope.named, namespace: name.slice(0, Math.max(0, name.lastIndexOf('.'))) };
}

function compileRecord(definition: AvroDefinition, scope: AvroScope): Read {
  const fields: { name: string; read: Read }[] = [];
  const read: Read = (input) => {
    input.enter();
    input.spend(fields.length);
    const record: DecodedRecord = {};
    for (const field of fields) setField(record, field.name, field.read(input));
    input.leave();
    return record;
  };
  // Defined before its fields are, since they may refer to it.
  const inner = define(definition, scope, read);
  for (const field of listOf<AvroDefinition>(definition, 'fields')) {
    fields.push({ name: nameOf(field), read: compile(field.type, inner) });
  }
  return read;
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

function withLogicalType(definition: AvroDefinition, read: Read): Read {
  const convert = logicalConversion(definition);
  return convert ? (input) => convert(read(input)) : read;
}

function compileDefinition(definition: AvroDefinition, scope: AvroScope): Read {
  switch (definition.type) {
    case 'record':
    case 'error':
      return compileRecord(definition, scope);
    case 'array': {
      const item = compile(definition.items, scope);
      return collectionOf<Decoded[]>(Array, (input, list) => list.push(item(input)));
    }
    case 'map': {
      const value = compile(definition.values, scope);
      return collectionOf<DecodedRecord>(Object, (input, map) => setField(map, input.string(), value(input)));
    }
    case 'enum': {
      const symbols = listOf<string>(definition, 'symbols');
      const read: Read = (input) => input.choice(symbols, 'enum symbol');
      define(definition, scope, read);
      return read;
    }
    case 'fixed': {
      if (!Number.isInteger(definition.size)) throw new Error(`${nameOf(definition)} has no "size"`);
      const read = withLogicalType(definition, (input) => input.bytes(definition.size as number));
      define(definition, scope, read);
      return read;
    }
    default:
      return withLogicalType(definition, compile(definition.type, scope));
  }
}

function compile(schema: unknown, scope: AvroScope): Read {
  if (typeof schema === 'string') {
    const read =
      PRIMITIVES.get(schema) ?? scope.named.get(fullName(schema, scope.namespace)) ?? scope.named.get(schema);
    if (!read) throw new Error(`the type "${schema}" is not defined`);
    return read;
  }
  if (Array.isArray(schema)) {
    const branches = schema.map((branch) => compile(branch, scope));
    return (input) => input.choice(branches, 'union branch')(input);
  }
  if (typeof schema !== 'object' || schema === null) throw new Error('a "type", "items" or "values" is missing');
  return compileDefinition(schema, scope);
}

/** `references` define the types that the schema only names. */
export function avroDecoder(schema: string, references: string[] = []): Decoder {
  let read: Read;
  try {
    const scope: AvroScope = { namespace: '', named: new Map() };
    for (const reference of references) compile(JSON.parse(reference), scope);
    read = compile(JSON.parse(schema), scope);
  } catch (error) {
    throw new WeirError('INVALID_INPUT', `The Avro schema is not valid: ${messageOf(error)}.`, {
      hint: 'An Avro schema is one JSON document that defines every type it names.',
    });
  }
  return {
    decode: (bytes) => {
      const input = new AvroInput(bytes);
      const value = read(input);
      if (input.at < bytes.length) throw input.invalid('bytes are left over');
      return value;
    },
  };
}
