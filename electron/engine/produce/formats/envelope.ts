import { describeInFile, validate } from '../../../../shared/input/validate.ts';
import { messageOf } from '../../../../shared/model/errors.ts';
import { draftSchema } from '../../../../shared/model/produce.ts';
import { readJson } from '../../../codecs/editing/json-splice.ts';
import { linesOf } from './lines.ts';
import { parseRecords, textOf } from './reader.ts';
import type { FileChunks, FileMessage, FormatReader } from './reader.ts';

/** Fields of an export that say where a message was, and are not sent. */
const IGNORED = ['part', 'position', 'publishedAt', 'producer', 'transactionId', 'subject', 'cells'];
const KNOWN = new Set([...Object.keys(draftSchema.shape), ...IGNORED]);
/** For one line, so that they leave room for other remarks. */
const STRAY_FIELDS_NAMED = 5;

/**
 * The JSON text of a decoded key or value. One that will be encoded is taken as it is written, since JSON.parse rounds
 * large numbers.
 */
function decodedText(record: Record<string, unknown>, text: string, side: 'Key' | 'Value'): string | undefined {
  const name = `decoded${side}`;
  if (!Object.hasOwn(record, name)) return undefined;
  return Object.hasOwn(record, side.toLowerCase()) ? JSON.stringify(record[name]) : readJson(text, [name]);
}

/** JSON that is sound, but not laid out as one message on each line. */
function layoutFault(text: string): string | undefined {
  if (text === '[') return "it begins a JSON array. `jq -c '.[]'` puts each of its messages on one line.";
  if (text === '{') return 'its object goes on over several lines. `jq -c .` puts each message on one line.';
  return /\}\s*\r\s*\{/.test(text) ? 'its lines end with CR alone. Save the file with LF or CRLF.' : undefined;
}

/** The object on one line of a file. */
export function objectOf(text: string): Record<string, unknown> {
  let parsed: unknown;
  try {
    parsed = JSON.parse(text);
  } catch (error) {
    throw new Error(layoutFault(text) ?? `it is not one whole JSON object (${messageOf(error)}).`, { cause: error });
  }
  if (typeof parsed !== 'object' || parsed === null || Array.isArray(parsed)) {
    throw new Error('it is not a JSON object.');
  }
  return parsed as Record<string, unknown>;
}

export function envelopeOf(fields: Record<string, unknown>): FileMessage {
  const { data: draft, invalid } = validate(draftSchema, fields);
  if (invalid) throw new Error(`${describeInFile(invalid[0]!)}.`);
  const stray = Object.keys(fields).filter((name) => !KNOWN.has(name));
  const remarks = stray
    .slice(0, STRAY_FIELDS_NAMED)
    .map((name) => `the field "${name}" is not part of a message, and is left out`);
  return { draft, remarks };
}

function parseLine(bytes: Buffer): FileMessage | undefined {
  // Trimming also drops a byte order mark, which joined files have on any line.
  const text = textOf(bytes).trim();
  if (text === '') return undefined;
  const record = objectOf(text);
  const decoded = { decodedKey: decodedText(record, text, 'Key'), decodedValue: decodedText(record, text, 'Value') };
  return envelopeOf(Object.assign(record, decoded));
}

/** What `weir read --json` prints. */
export function envelopeReader(chunks: FileChunks): FormatReader {
  return {
    unit: 'line',
    description: "Weir's own messages",
    drafts: (afterLine) => parseRecords(linesOf(chunks), afterLine, ({ bytes }) => parseLine(bytes)),
  };
}
