// Where home-made dead letters keep their origin, their reason and the message that failed.

import { z } from 'zod';
import type { Coverage } from './coverage.ts';

export const FIELD_ROLES = [
  'origin',
  'subject',
  'partition',
  'offset',
  'reason',
  'attempts',
  'consumer',
  'payload',
  'key',
  'headers',
  'remove',
] as const;
/** `payload`, `key` and `headers` are the original's. `remove` is any other header that the failure added. */
export type FieldRole = (typeof FIELD_ROLES)[number];

/** For each role, the fields to try in order, since one queue can have several writers. */
export type FieldMap = { [Role in FieldRole]?: string[] | undefined };

/**
 * How a field holds bytes. `plain`: a string's text, or other JSON as it is written. `json`: always as it is written,
 * even a string with its quotes. `bytes`: a list of numbers, bare or as Node prints a Buffer.
 */
export type FieldEncoding = 'plain' | 'base64' | 'json' | 'bytes';

export type FieldRef = { encoding: FieldEncoding } & ({ header: string } | { path: (string | number)[] });

const ENCODING = /^(base64|json|bytes):/;
const PATH_STEP = /\.([^.[\]]+)|\[(\d{1,9})\]|\[("(?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*")\]/guy;

/** Reads `header:x-error`, a header's bare name, `value.error.message` or `base64:value.payload`. */
export function parseFieldRef(text: string): FieldRef | undefined {
  const encoding = (ENCODING.exec(text)?.[1] ?? 'plain') as FieldEncoding;
  const place = text.replace(ENCODING, '');
  if (!/^value[.[]/.test(place)) {
    const header = place.replace(/^header:/, '');
    return header ? { encoding, header } : undefined;
  }
  const steps = [...place.slice('value'.length).matchAll(PATH_STEP)];
  if (`value${steps.map(([step]) => step).join('')}` !== place) return undefined;
  const path = steps.map(
    ([, name, index, quoted]) => name ?? (quoted ? (JSON.parse(quoted) as string) : Number(index)),
  );
  return { encoding, path };
}

export function formatFieldRef(ref: FieldRef): string {
  const prefix = ref.encoding === 'plain' ? '' : `${ref.encoding}:`;
  if ('header' in ref) return `${prefix}header:${ref.header}`;
  const steps = ref.path.map((step) =>
    typeof step === 'string' && /^[\w$@-]+$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`,
  );
  return `${prefix}value${steps.join('')}`;
}

/** Why a role cannot have this field, if it cannot. */
export function fieldObjection(role: FieldRole, text: string): string | undefined {
  const ref = parseFieldRef(text);
  const shown = JSON.stringify(text);
  if (!ref)
    return `The ${role} ${shown} is neither a header, as in header:x-error, nor a field, as in value.error.message`;
  if ('header' in ref && (role === 'payload' || role === 'headers')) {
    return `The ${role} ${shown} names a header, but it must be a field of its value, as in value.${role}`;
  }
  if ('path' in ref && role === 'remove') return `Only headers can be removed, and ${shown} is a field of the value`;
  const holdsBytes = role === 'payload' || role === 'key' || role === 'headers';
  if (ref.encoding !== 'plain' && !holdsBytes) return `Only a payload, a key or headers can be read as ${ref.encoding}`;
  const isJsonOnly = ref.encoding === 'json' || ref.encoding === 'bytes';
  return 'header' in ref && isJsonOnly ? `A header cannot be read as ${ref.encoding}` : undefined;
}

export const fieldMapSchema = z
  .partialRecord(z.enum(FIELD_ROLES), z.array(z.string().max(1024)).max(32).optional())
  .superRefine((fields, context) => {
    for (const role of FIELD_ROLES) {
      const message = fields[role]?.map((text) => fieldObjection(role, text)).find(Boolean);
      if (message) context.addIssue({ code: 'custom', path: [role], message });
    }
  });

/** The roles that have a field, in the order of FIELD_ROLES. */
export function rolesOf(fields: FieldMap | null | undefined): [role: FieldRole, fields: string[]][] {
  return FIELD_ROLES.flatMap((role): [FieldRole, string[]][] => (fields?.[role]?.length ? [[role, fields[role]]] : []));
}

/** The fields that name the source. */
export function originFields(fields: FieldMap | null | undefined): string[] {
  return [...(fields?.origin ?? []), ...(fields?.subject ?? [])];
}

/** A sentence for the operator, where unconfirmed fields bear on where a replay goes or what it sends. */
export function describeProposal(proposed: FieldMap | null | undefined): string | null {
  const parts = Object.entries({
    origin: originFields(proposed),
    reason: proposed?.reason,
    original: proposed?.payload,
  });
  const clauses = parts.flatMap(([what, fields]) =>
    fields?.length ? [`their ${what} in ${fields.join(' or ')}`] : [],
  );
  if (originFields(proposed).length === 0 && !proposed?.payload) return null;
  return `Its letters seem to keep ${new Intl.ListFormat('en-GB').format(clauses)}. Nobody has confirmed those fields.`;
}

/** `name`: only the queue's name suggests the source. `fields`: a header or field does, which nobody has confirmed. */
export type SourceGuess = 'name' | 'fields';

export const GUESS_WORDS: Record<SourceGuess, string> = {
  name: "guessed from the queue's name",
  fields: 'guessed from unconfirmed fields',
};

export function withGuess(source: string, guess: SourceGuess | null | undefined): string {
  return guess ? `${source} (${GUESS_WORDS[guess]})` : source;
}

export const POINTER_WORDS = 'its original, if the source still has it';

/** One letter as a mark reads it. */
export interface PreviewedLetter {
  position: string;
  source: string | null;
  sourceGuess: SourceGuess | null;
  originPosition: string | null;
  reason: string | null;
  attempts: number | null;
  consumer: string | null;
  /** What a replay would send, each cut to a line. Bytes that are not text are described. */
  key: string | null;
  value: string | null;
  headers: string[];
  /** It holds nothing that can be sent, so a replay takes its original from the source. */
  isPointer: boolean;
  /** Why a replay cannot take its original from it. */
  problem: string | null;
}

/** A sample of a queue, read with the fields that were asked for, or else the marked ones, or else the proposed ones. */
export interface MarkPreview {
  fields: FieldMap;
  proposed: FieldMap;
  /** Every header and field of the sample, for the operator to choose from. */
  available: string[];
  sampled: number;
  /** The sample is the whole queue. */
  isWhole: boolean;
  coverage: Coverage;
  /** For each of `fields`, how many letters of the sample have it. */
  found: Record<string, number>;
  /** The commonest first. Null stands for the letters that have none. */
  sources: { topic: string | null; count: number; exists: boolean }[];
  sourcesLeftOut: number;
  warnings: string[];
  /** A few that differ from each other. */
  letters: PreviewedLetter[];
}
