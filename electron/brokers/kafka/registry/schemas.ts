import { isTransient, WeirError } from '../../../../shared/model/errors.ts';
import type { DecoderSpec, Decoding, SchemaVersion } from '../../../../shared/model/schema.ts';
import { mapLimited } from '../../../async/flow.ts';
import type { Schemas } from '../../adapter.ts';
import { indentJson } from '../../schema-text.ts';
import type { RegisteredSchema, RegistryClient } from './client.ts';
import { formatSchemaIds, parseSchemaIds } from './schema-ids.ts';

const MAX_LISTED_VERSIONS = 200;
const MAX_REFERENCES = 500;
const TYPES = ['avro', 'protobuf', 'json'] as const;

/** By the name under which it is imported, each after those that it refers to itself. */
async function referencesOf(
  registry: RegistryClient,
  root: RegisteredSchema,
  signal: AbortSignal,
): Promise<[string, string][]> {
  const found: [string, string][] = [];
  const seen = new Set<string>();
  const visit = async ({ references }: RegisteredSchema): Promise<void> => {
    for (const { name, subject, version } of references ?? []) {
      if (seen.has(name)) continue;
      if (seen.add(name).size > MAX_REFERENCES)
        throw new WeirError('LIMIT_EXCEEDED', `It has over ${MAX_REFERENCES} references.`);
      const referred = await registry.version(subject, version, signal);
      if (!referred)
        throw new WeirError('NOT_FOUND', `It refers to version ${version} of ${subject}, which the registry lacks.`);
      await visit(referred);
      found.push([name, referred.schema]);
    }
  };
  await visit(root);
  return found;
}

async function specOf(registry: RegistryClient, id: number, signal: AbortSignal): Promise<DecoderSpec | undefined> {
  const registered = id > 0 ? await registry.schema(id, signal) : undefined;
  if (!registered) return undefined;
  const type = TYPES.find((known) => known === registered.schemaType.toLowerCase());
  if (!type) throw new WeirError('UNSUPPORTED', `Weir cannot decode schemas of the type ${registered.schemaType}.`);
  if (type === 'json') return { format: 'registry', id, type, schema: '', references: [] };
  return {
    format: 'registry',
    id,
    type,
    schema: registered.schema,
    references: await referencesOf(registry, registered, signal),
  };
}

async function listSubject(
  registry: RegistryClient,
  topic: string,
  side: 'key' | 'value',
  signal: AbortSignal,
): Promise<SchemaVersion[]> {
  const subject = `${topic}-${side}`;
  const numbers = (await registry.versions(subject, signal)).slice(-MAX_LISTED_VERSIONS);
  const found = await mapLimited(numbers, 8, (number) => registry.version(subject, number, signal));
  return found
    .filter((one) => one !== undefined)
    .map(({ id, version, schemaType: type, schema, references, ts }) => ({
      version: (side === 'key' ? formatSchemaIds(id, 0) : formatSchemaIds(0, id)) ?? '0',
      type,
      createdAt: ts ?? null,
      definition: type === 'PROTOBUF' ? schema : indentJson(schema),
      properties: {
        subject,
        'subject version': String(version),
        ...Object.fromEntries(
          (references ?? []).map((one) => [`imports ${one.name}`, `${one.subject} version ${one.version}`]),
        ),
      },
    }));
}

/** Lists the subjects named after the topic, and decodes by id, whatever subject a schema is under. */
export function registrySchemas(registry: RegistryClient, topic: string): Schemas {
  return {
    idsInBytes: true,
    list: async (signal) =>
      (await Promise.all((['key', 'value'] as const).map((side) => listSubject(registry, topic, side, signal)))).flat(),
    async decoding(version, signal): Promise<Decoding> {
      const ids = parseSchemaIds(version);
      try {
        const [key, value] = await Promise.all([
          specOf(registry, ids.key, signal),
          specOf(registry, ids.value, signal),
        ]);
        // A key that is a binary number often begins like one with a schema, so an unknown id there is no fault.
        return ids.value > 0 && !value
          ? { key, unsupported: `The registry has no schema with the id ${ids.value}.` }
          : { key, value };
      } catch (error) {
        // The messages can still be shown as bytes, so an absent registry must not stop the scan.
        if (isTransient(error)) return { unsupported: `The schema registry is away. ${error.message}` };
        throw error;
      }
    },
  };
}
