import { messageOf, WeirError } from '../../../../shared/model/errors.ts';
import type { FileReading } from '../../../../shared/model/produce.ts';
import { isRecord } from '../../../codecs/decoding/decoded.ts';
import type { Decoded } from '../../../codecs/decoding/decoded.ts';
import { parseExactJson } from '../../../codecs/decoding/json.ts';
import { findMissing, memberOf } from '../../../codecs/editing/field-path.ts';
import type { Path } from '../../../codecs/editing/field-path.ts';
import { readJson } from '../../../codecs/editing/json-splice.ts';
import { describeFields, missingField, wholeRecordRemarks } from './fields.ts';
import { isOneArray, jsonValuesOf } from './json-values.ts';
import { draftWith, parseRecords, textOf } from './reader.ts';
import type { Content, FileChunks, FileMessage, FormatReader } from './reader.ts';

const STEP = /\.?([^.[\]"]+)|\.?\[(\d{1,9}|"(?:[^"\\]|\\.)*")\]/g;
const STRING_OR_SPACE = /("[^"\\]*(?:\\.[^"\\]*)*")|\s+/g;

/** Takes `order.id` also as jq and JSONPath spell it. */
function parsePath(typed: string): Path {
  const text = typed.replace(/^\$(?=[.[])/, '');
  try {
    if (text.replace(STEP, '') !== '') throw new Error('it is not a plain path');
    return Array.from(text.matchAll(STEP), ([, name, index]) => name ?? (JSON.parse(index!) as string | number));
  } catch (cause) {
    const hint = 'Write it as in id, customer.id, items[0].sku or ["odd.name"].';
    throw new WeirError('INVALID_INPUT', `${typed} is not the path of a field.`, { hint, cause });
  }
}

type FieldReader = (json: string, record: Decoded) => Content;

function fieldReader(typed: string): FieldReader {
  const written = parsePath(typed);
  return (json, record) => {
    // Filters call the record `value`, so `value.id` is its `id` unless it has a field of that name.
    const isFilterPath = written.length > 1 && written[0] === 'value' && memberOf(record, 'value') === undefined;
    const path = memberOf(record, typed) === undefined ? written.slice(Number(isFilterPath)) : [typed];
    const missing = findMissing(record, path);
    if (missing) throw missingField('field', String(path[missing.depth]), missing.names);
    const field = readJson(json, path)!;
    if (!field.startsWith('"')) return { json: field };
    const cell = JSON.parse(field) as string;
    if (!cell.isWellFormed()) throw new Error(`its ${typed} has half of a surrogate pair, so it is not text.`);
    return { cell };
  };
}

function parse(text: string): Decoded {
  if (text === '') throw new Error('it is empty: a comma is doubled, or comes first.');
  try {
    return parseExactJson(text);
  } catch (cause) {
    throw new Error(`it is not one whole JSON value. ${messageOf(cause)}`, { cause });
  }
}

/** A value on each line, values over several lines as jq prints them, or one array. */
export async function jsonReader(chunks: FileChunks, reading: FileReading): Promise<FormatReader> {
  const [keyOf, valueOf] = [reading.keyField, reading.valueField].map((path) =>
    path === undefined ? undefined : fieldReader(path),
  );
  const inArray = await isOneArray(chunks);
  const parseValue = (bytes: Buffer): FileMessage | undefined => {
    // Trimming also drops a byte order mark, which joined files have on any line.
    const text = textOf(bytes).trim();
    if (text === '' && !inArray) return undefined;
    const record = parse(text);
    // Indentation belongs to the file, and not to the value.
    const json = /[\r\n]/.test(text) ? text.replace(STRING_OR_SPACE, '$1') : text;
    return {
      draft: draftWith(),
      key: keyOf?.(json, record),
      value: valueOf?.(json, record) ?? { json },
      remarks: wholeRecordRemarks(isRecord(record) ? Object.keys(record) : [], reading),
    };
  };
  return {
    unit: inArray ? 'item' : 'line',
    description: `${inArray ? 'The items of a JSON array' : 'JSON values'}, with ${describeFields(reading)}`,
    drafts: (afterLine) => parseRecords(jsonValuesOf(chunks, inArray), afterLine, ({ bytes }) => parseValue(bytes)),
  };
}
