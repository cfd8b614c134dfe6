import { isRecord } from '../decoding/decoded.ts';
import type { Decoded } from '../decoding/decoded.ts';
import type { AvroType } from './avro-schema.ts';
import { encodeAvro } from './avro.ts';
import { Misfit, misfit, within } from './scalars.ts';

function checkUnion(branches: AvroType[], value: Decoded): void {
  let failure: unknown;
  for (const branch of branches) {
    try {
      return checkJsonShape(branch, value);
    } catch (error) {
      if (branch.type !== 'null' || failure === undefined) failure = error;
    }
  }
  throw failure;
}

/**
 * Holds JSON against the Avro definition that describes it, as leniently as its consumers do: further fields and
 * absent optional ones are fine, and each JSON library writes logical types and bytes in its own way.
 */
export function checkJsonShape(type: AvroType, value: Decoded): void {
  if (type.branches) return checkUnion(type.branches, value);
  if (value !== null && (type.logicalType !== undefined || type.type === 'bytes' || type.type === 'fixed')) return;
  if (!type.fields && !type.items) return void encodeAvro(type, value);
  if (type.type === 'array' ? !Array.isArray(value) : !isRecord(value)) {
    throw misfit(type.type === 'array' ? 'a list' : 'an object', value);
  }
  const members = value as Record<string, Decoded>;
  if (type.items)
    for (const [key, item] of Object.entries(members)) within(key, () => checkJsonShape(type.items!, item));
  for (const field of type.fields ?? []) {
    within(field.name, () => {
      if (Object.hasOwn(members, field.name)) return checkJsonShape(field.type, members[field.name]!);
      const optional = field.default !== undefined || field.type.branches?.some((branch) => branch.type === 'null');
      if (!optional) throw new Misfit('is missing');
    });
  }
}
