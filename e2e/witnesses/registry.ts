// The serialisers of Confluent, in Python, and of Apicurio, in Java. They touch no broker: they turn data into bytes and headers, and back.

import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { compileAgainst } from '../../electron/sandbox/pulsar-install.ts';
import { APICURIO_SERDES } from '../servers/apicurio.ts';
import { CONFLUENT_SERIALISERS, pythonWith } from '../servers/python.ts';
import { startJvm, startProgram } from './jvm.ts';

export interface Serialised {
  bytes: Buffer;
  headers: [string, Buffer][];
}

interface SerialisedSide {
  topic: string;
  side: 'key' | 'value';
}

export interface ConfluentSchema extends SerialisedSide {
  /** Of the registry. */
  url: string;
  type: 'avro' | 'protobuf' | 'json';
  schema: string;
  /** The full name of a Protobuf message. */
  message?: string;
}

export interface ConfluentWitness {
  /** Registers the schema under the topic's subject. */
  serialise(request: ConfluentSchema & { values: unknown[]; inHeader?: boolean }): Promise<Serialised[]>;
  deserialise(request: ConfluentSchema & Serialised): Promise<unknown>;
  /** The files that registries build in, as protoc compiles them. */
  describe(): Promise<{ names: string[]; descriptorSet: Buffer }>;
  close(): Promise<void>;
}

export async function startConfluentWitness(): Promise<ConfluentWitness> {
  const script = fileURLToPath(new URL('registry/confluent.py', import.meta.url));
  const { call, close } = await startProgram(await pythonWith(CONFLUENT_SERIALISERS), [script]);
  return {
    serialise: (request) => call('serialise', request),
    deserialise: (request) => call('deserialise', request),
    describe: () => call('describe', {}),
    close,
  };
}

interface ApicurioSide extends SerialisedSide {
  /** By their names after `apicurio.registry.`. */
  settings: Record<string, string | boolean>;
}

export interface ApicurioWitness {
  /** `value` is in Avro's JSON, or with a `message` in Protobuf's text format. */
  serialise(request: ApicurioSide & { schema: string; value: string; message?: string }): Promise<Serialised>;
  /** Of Avro, as the record prints itself. */
  deserialise(request: ApicurioSide & Serialised): Promise<string>;
  close(): Promise<void>;
}

export async function startApicurioWitness(): Promise<ApicurioWitness> {
  const source = await readFile(new URL('registry/ApicurioWitness.java', import.meta.url), 'utf8');
  const java = await compileAgainst(APICURIO_SERDES, { 'ApicurioWitness.java': source });
  const { call, close } = await startJvm(java, ['ApicurioWitness']);
  return {
    serialise: (request) => call('serialise', request),
    deserialise: (request) => call('deserialise', request),
    close,
  };
}
