import { parseExactJson } from '../decoding/json.ts';
import type { Decoded } from '../decoding/decoded.ts';

export interface AvroField {
  name: string;
  type: AvroType;
  default?: Decoded;
}

/** A schema with its names resolved, so a recursive one is a cycle. */
export interface AvroType {
  type: string;
  name?: string;
  logicalType?: string;
  scale?: number;
  precision?: number;
  size?: number;
  symbols?: string[];
  fields?: AvroField[];
  /** Of an array or a map. */
  items?: AvroType;
  branches?: AvroType[];
}

type WrittenType = Omit<AvroType, 'type' | 'fields' | 'items'> & {
  type: unknown;
  namespace?: string;
  fields?: (Omit<AvroField, 'type'> & { type: unknown })[];
  items?: unknown;
  values?: unknown;
};

function resolve(schema: unknown, namespace: string, named: Map<string, AvroType>): AvroType {
  if (typeof schema === 'string') return named.get(`${namespace}.${schema}`) ?? named.get(schema) ?? { type: schema };
  if (Array.isArray(schema)) return { type: 'union', branches: schema.map((each) => resolve(each, namespace, named)) };
  const { type, fields, items, values, namespace: own = namespace, ...rest } = schema as WrittenType;
  if (typeof type !== 'string' || named.has(type) || named.has(`${namespace}.${type}`))
    return resolve(type, namespace, named);
  const resolved: AvroType = { ...rest, type: type === 'error' ? 'record' : type };
  let inner = namespace;
  if (rest.name !== undefined) {
    const fullName = rest.name.includes('.') || !own ? rest.name : `${own}.${rest.name}`;
    named.set(fullName, resolved);
    inner = fullName.slice(0, Math.max(0, fullName.lastIndexOf('.')));
  }
  if (fields) resolved.fields = fields.map((field) => ({ ...field, type: resolve(field.type, inner, named) }));
  if (items ?? values) resolved.items = resolve(items ?? values, inner, named);
  return resolved;
}

/** For a schema that decoding has accepted. Defaults keep every digit. */
export function parseAvroSchema(text: string, references: string[] = []): AvroType {
  const named = new Map<string, AvroType>();
  for (const reference of references) resolve(parseExactJson(reference), '', named);
  return resolve(parseExactJson(text), '', named);
}
