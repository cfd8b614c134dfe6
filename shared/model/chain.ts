// A decoding as the steps that an operator chooses, and as the text that the command line takes.

import type { Coverage } from './coverage.ts';
import { INTERNAL_LOGS, PRIMITIVE_TYPES } from './schema.ts';
import type { ChainSpec, DecodingOverride, FormatSpec, InternalLog, PrimitiveType } from './schema.ts';

export type DecodingChoice = NonNullable<DecodingOverride['value']>;
export type DecodedSide = keyof DecodingOverride;

/** What lies around the data. */
export type Wrapping = Pick<ChainSpec, 'frame' | 'compression'>;

export type SchemaFileFormat = 'avro' | 'protobuf';
export type FormatName = 'json' | 'msgpack' | 'cbor' | SchemaFileFormat | PrimitiveType;

export interface ChainSteps extends Wrapping {
  format: FormatName;
}

export function needsFile(format: string): format is SchemaFileFormat {
  return format === 'avro' || format === 'protobuf';
}

/** The format of this name, if it needs no schema file. */
export function formatNamed(name: string): FormatSpec | undefined {
  if (name === 'json' || name === 'msgpack' || name === 'cbor') return { format: name };
  const type = PRIMITIVE_TYPES.find((known) => known === name);
  return type && { format: 'primitive', type };
}

/** The choices that are whole as they are, and take neither a frame nor compression. */
export function standaloneNamed(name: string, side: DecodedSide): DecodingChoice | undefined {
  if (name === 'bytes') return { format: name };
  const log = INTERNAL_LOGS.find((known) => known === name);
  return log && { format: 'kafka-internal', log, side };
}

export function chainOf({ frame, compression }: Wrapping, data: FormatSpec): FormatSpec | ChainSpec {
  if (!frame && !compression) return data;
  return { format: 'chain', ...(frame && { frame }), ...(compression && { compression }), data };
}

/** The inverse of `chainOf`. Empty for a choice that is no chain. */
export function partsOf(choice: DecodingChoice | undefined): Wrapping & { data?: FormatSpec } {
  if (!choice || choice.format === 'bytes' || choice.format === 'kafka-internal' || choice.format === 'registry') {
    return {};
  }
  return choice.format === 'chain' ? choice : { data: choice };
}

/** The name of a choice's last step. */
export function formatNameOf(choice: DecodingChoice): FormatName | InternalLog | 'bytes' | 'registry' {
  if (choice.format === 'chain') return formatNameOf(choice.data);
  if (choice.format === 'kafka-internal') return choice.log;
  return choice.format === 'primitive' ? choice.type : choice.format;
}

/** Such as `confluent:7,gzip,json`. */
export function chainText({ frame, compression }: Wrapping, format: string): string {
  const first = frame && (frame.id === undefined ? frame.type : `${frame.type}:${frame.id}`);
  return [first, compression, format].filter((step) => step !== undefined).join(',');
}

/** What a sample of keys or of values shows. Null and empty ones are not sampled. */
export type SideSuggestion =
  /** `readable`: they are text, or the present decoding fits them. */
  | { verdict: 'empty' | 'readable'; sampled: number }
  /** The format was not recognised, though what lies around it may have been. */
  | { verdict: 'unknown'; sampled: number; fits: number; steps: Wrapping }
  /** Avro is inferred from a frame around data that is nothing else. */
  | { verdict: 'chain'; sampled: number; fits: number; steps: ChainSteps };

export interface DecodingSuggestion extends Record<DecodedSide, SideSuggestion> {
  coverage: Coverage;
}
