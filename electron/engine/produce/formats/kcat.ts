import type { Bytes } from '../../../../shared/model/message.ts';
import { strictUtf8 } from '../../../codecs/decoding/text.ts';
import { readJson } from '../../../codecs/editing/json-splice.ts';
import { envelopeOf, objectOf } from './envelope.ts';
import { linesOf } from './lines.ts';
import { parseRecords } from './reader.ts';
import type { FileChunks, FileMessage, FormatReader } from './reader.ts';

/** kcat writes names and values in turn. Some builds write an object, with a value or a list of them for each name. */
function headerPairs(headers: unknown): unknown[][] {
  if (headers === undefined || headers === null) return [];
  if (!Array.isArray(headers)) {
    if (typeof headers !== 'object') throw new Error('its "headers" are neither a list nor an object.');
    return Object.entries(headers).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  }
  if (headers.length % 2 === 1) throw new Error('its "headers" are not names and values in turn.');
  return Array.from({ length: headers.length / 2 }, (_, index) => headers.slice(2 * index, 2 * index + 2));
}

function parseLine(line: Buffer): FileMessage | undefined {
  // kcat copies bytes into its JSON strings as they are. Read as Latin-1, each of them is one character.
  const utf8 = strictUtf8(line);
  const text = (utf8 ?? line.toString('latin1')).trim();
  if (text === '') return undefined;
  const record = objectOf(text);
  if (!Object.hasOwn(record, 'payload')) throw new Error('it has no "payload", so `kcat -J` did not print it.');
  const bytesOf = (content: unknown): Bytes => {
    if (content === null) return null;
    if (typeof content !== 'string') throw new Error('one of its headers is neither a string nor null.');
    return utf8 === undefined ? { base64: Buffer.from(content, 'latin1').toString('base64') } : { text: content };
  };
  const recoded = (part: string): string => (utf8 === undefined ? Buffer.from(part, 'latin1').toString() : part);
  const side = (field: 'key' | 'payload', name: 'Key' | 'Value'): Record<string, unknown> => {
    const [content = null, failure] = [record[field], record[`${field}_error`]];
    if (typeof failure === 'string') throw new Error(`kcat could not decode its ${field}, and left it out: ${failure}`);
    const isDecoded = Object.hasOwn(record, `${name.toLowerCase()}_schema_id`) || typeof (content ?? '') !== 'string';
    if (isDecoded) return { [`decoded${name}`]: recoded(readJson(text, [field])!) };
    return { [name.toLowerCase()]: bytesOf(content) };
  };
  const headers = headerPairs(record.headers).map(([name, value]) => [
    typeof name === 'string' ? recoded(name) : name,
    bytesOf(value),
  ]);
  const { draft } = envelopeOf({ ...side('key', 'Key'), ...side('payload', 'Value'), headers });
  const isDamaged = utf8 !== undefined && /\ufffd|\\ufffd/i.test(text);
  const damage = 'with U+FFFD, which jq and editors leave in place of bytes that are not text';
  return { draft, remarks: isDamaged ? [damage] : [] };
}

/** What `kcat -J` prints. As with Weir's own export, the partition, offset and timestamp are not sent. */
export function kcatReader(chunks: FileChunks): FormatReader {
  return {
    unit: 'line',
    description: "kcat's JSON, with keys and headers",
    drafts: (afterLine) => parseRecords(linesOf(chunks), afterLine, ({ bytes }) => parseLine(bytes)),
  };
}
