import { isTransient, messageOf, WeirError } from '../../../../shared/model/errors.ts';
import type { DecoderSpec, Decoding, SchemaVersion } from '../../../../shared/model/schema.ts';
import { mapLimited } from '../../../async/flow.ts';
import { Log } from '../../../log/log.ts';
import type { Schemas } from '../../adapter.ts';
import { indentJson } from '../../schema-text.ts';
import { apicurioSchema } from './apicurio.ts';
import type { RegisteredSchema, RegistryClient } from './client.ts';
import { contextOf } from './contexts.ts';
import {
  AVRO_AS_JSON,
  framedIdAt,
  HEADER_NAMES,
  headersNaming,
  joinSchemaIds,
  parseSchemaId,
  schemaVersionOf,
  splitSchemaIds,
} from './schema-ids.ts';
import type { RecordSide, SchemaId } from './schema-ids.ts';

const log = new Log('kafka');

const MAX_LISTED_VERSIONS = 200;
const MAX_REFERENCES = 500;
/** One scan asks for many schemas, and a topic stays open for longer than its subjects are sure to stay put. */
const CONTEXT_KEPT_MS = 10_000;
const TYPES = ['avro', 'protobuf', 'json'] as const;
const SIDES = ['key', 'value'] as const;

/** By the name under which it is imported, each after those that it refers to itself. */
async function referencesOf(root: RegisteredSchema): Promise<[string, string][]> {
  const found: [string, string][] = [];
  const seen = new Set<string>();
  const visit = async ({ references }: RegisteredSchema): Promise<void> => {
    for (const { name, description, fetch } of references) {
      if (seen.has(name)) continue;
      if (seen.add(name).size > MAX_REFERENCES)
        throw new WeirError('LIMIT_EXCEEDED', `It has over ${MAX_REFERENCES} references.`);
      const referred = await fetch();
      if (!referred) throw new WeirError('NOT_FOUND', `It refers to ${description}, which the registry lacks.`);
      await visit(referred);
      found.push([name, referred.schema]);
    }
  };
  await visit(root);
  return found;
}

async function specOf({ kind, id, inHeader, detail }: SchemaId, registered: RegisteredSchema): Promise<DecoderSpec> {
  const type = TYPES.find((known) => known === registered.type.toLowerCase());
  if (!type) throw new WeirError('UNSUPPORTED', `Weir cannot decode schemas of the type ${registered.type}.`);
  if (detail === AVRO_AS_JSON) return { format: 'json' };
  const references = referencesOf(registered);
  return {
    format: 'registry',
    id: inHeader ? 0 : Number(id),
    type,
    schema: registered.schema,
    // JSON is read without its schema. A write says that it could not check.
    references: await (type === 'json'
      ? references.catch(log.fallBack('Could not fetch a reference', []))
      : references),
    frame: inHeader ? 'none' : kind === 'id' ? 'confluent' : 'apicurio',
    ...(detail !== undefined && { message: detail }),
  };
}

/** Whether a subject can be that of the topic's keys. A dead-letter topic or a mirror often has its source in its name. */
function suitsKeys(subject: string, topic: string): boolean {
  const [, name = '', side] = /^(?::[^:]*:)?(.*?)(?:-(key|value))?$/.exec(subject) ?? [];
  return side === undefined || (side === 'key' && topic.includes(name));
}

/** Lists the subjects named after the topic, and decodes by id, whatever subject a schema is under. */
export class RegistrySchemas implements Schemas {
  readonly #registry: RegistryClient;
  readonly #topic: string;
  #context: { prefix: string; until: number } | undefined;

  readonly idsInBytes: NonNullable<Schemas['idsInBytes']> = {
    versionOf: ({ key, value, headers }) => {
      const idIn = (bytes: Buffer | null): string =>
        bytes ? framedIdAt(bytes, 0, bytes.length, this.#registry.kind) : '';
      return schemaVersionOf(idIn(key), idIn(value), value === null, headers);
    },
    split: splitSchemaIds,
    join: ({ key, value }) => joinSchemaIds(key, value),
    headerNames: (side) => Object.values(HEADER_NAMES[side]),
    headersFor(version) {
      const ids = splitSchemaIds(version);
      return SIDES.flatMap((side) => {
        const id = parseSchemaId(ids[side]);
        return id ? headersNaming(id, side) : [];
      });
    },
  };

  constructor(registry: RegistryClient, topic: string) {
    this.#registry = registry;
    this.#topic = topic;
  }

  async list(signal: AbortSignal): Promise<SchemaVersion[]> {
    const context = await this.#findContext(signal);
    return (await Promise.all(SIDES.map((side) => this.#listSubject(context, side, signal)))).flat();
  }

  async decoding(version: string, signal: AbortSignal): Promise<Decoding> {
    const ids = splitSchemaIds(version);
    // The messages can still be shown as bytes, so an absent registry must not stop the scan.
    const why = (error: unknown): string =>
      isTransient(error)
        ? `The schema registry is away. ${error.message}`
        : `Schema version ${version} is not available: ${messageOf(error)}`;
    const [key, value] = await Promise.all([
      this.#keyDecoding(parseSchemaId(ids.key), signal).catch((error: unknown) => ({ keyUnsupported: why(error) })),
      this.#valueDecoding(parseSchemaId(ids.value), signal).catch((error: unknown) => ({ unsupported: why(error) })),
    ]);
    signal.throwIfAborted();
    return { ...key, ...value };
  }

  async #valueDecoding(id: SchemaId | undefined, signal: AbortSignal): Promise<Decoding> {
    if (!id) return {};
    const registered = await this.#fetch(id, signal);
    if (registered) return { value: await specOf(id, registered) };
    return { unsupported: `The registry has no schema with the id ${id.id}.` };
  }

  async #keyDecoding(id: SchemaId | undefined, signal: AbortSignal): Promise<Decoding> {
    if (!id) return {};
    const registered = await this.#fetch(id, signal);
    if (id.inHeader) {
      if (registered) return { key: await specOf(id, registered) };
      return { keyUnsupported: `The registry has no schema with the id ${id.id}.` };
    }
    // A key that is a binary number often begins like a frame, so an unknown id there is no fault.
    if (!registered) return {};
    const subjects =
      registered.subjects ?? (await this.#registry.subjectsOf(id.id, await this.#findContext(signal), signal));
    const isLikely = subjects?.some((subject) => suitsKeys(subject, this.#topic)) ?? true;
    const key = specOf(id, registered);
    return {
      key: await (isLikely ? key : key.catch(log.drop('Could not use a schema that a key may name'))),
      keyGuess: isLikely ? 'likely' : 'doubtful',
    };
  }

  async #fetch(
    { kind, id }: SchemaId,
    signal: AbortSignal,
  ): Promise<(RegisteredSchema & { subjects?: string[] }) | undefined> {
    if (kind === 'global' || kind === 'content') return apicurioSchema(this.#registry, kind, id, signal);
    return this.#registry.schema(kind, id, await this.#findContext(signal), signal);
  }

  async #findContext(signal: AbortSignal): Promise<string> {
    if (this.#context && Date.now() < this.#context.until) return this.#context.prefix;
    const prefix = await contextOf(this.#registry, this.#topic, signal);
    this.#context = { prefix, until: Date.now() + CONTEXT_KEPT_MS };
    return prefix;
  }

  async #listSubject(context: string, side: RecordSide, signal: AbortSignal): Promise<SchemaVersion[]> {
    const subject = `${context}${this.#topic}-${side}`;
    const numbers = (await this.#registry.versions(subject, signal)).slice(-MAX_LISTED_VERSIONS);
    const found = await mapLimited(numbers, 8, (number) => this.#registry.version(subject, number, signal));
    return found
      .filter((one) => one !== undefined)
      .map(({ id, version, schemaType: type, schema, references, ts }) => ({
        version: side === 'key' ? `${id}/` : String(id),
        type,
        ...(side === 'key' && { hasKey: true }),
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
}
