import type { FileReading } from '../../../../shared/model/produce.ts';
import { dialectOf } from './csv-rows.ts';

/** The name of a column is short, and is not a sentence or a line of a log. */
const COLUMN_NAME = /^\s*"?[\p{L}_#][^"]{0,39}"?\s*$/u;

function isBytes(content: unknown): boolean {
  if (content === null) return true;
  return typeof content === 'object' && ['text', 'base64'].includes(Object.keys(content).join());
}

function formatOfJson(record: unknown): FileReading {
  if (Array.isArray(record) || typeof record !== 'object' || record === null) return { format: 'json' };
  if ('payload' in record && 'offset' in record) return { format: 'kcat' };
  if ('decodedValue' in record || ('value' in record && isBytes(record.value))) return { format: 'weir' };
  if ('value' in record && 'key' in record) return { format: 'json', keyField: 'key', valueField: 'value' };
  return { format: 'json' };
}

/** The format that the start of a file suggests. It is only ever advice, in the failure to read the file otherwise. */
export function likelyFormat(start: string): FileReading {
  const [first = '', second] = start.split(/[\r\n]+/).filter((line) => line.trim() !== '');
  if (/^\s*(\{|\[\s*($|[[\]{"]))/.test(first)) {
    try {
      return formatOfJson(JSON.parse(first));
    } catch {
      // The value goes on over several lines, or its line is damaged or longer than the start.
      if (/"offset"\s*:/.test(start) && /"payload"\s*:/.test(start)) return { format: 'kcat' };
      return { format: /"(value"\s*:\s*\{\s*"(text|base64)|decodedValue)"\s*:/.test(start) ? 'weir' : 'json' };
    }
  }
  const { delimiter, firstLine } = dialectOf(start);
  const names = first.split(delimiter);
  const isTable = names.length > 1 && names.every((name) => COLUMN_NAME.test(name)) && second?.includes(delimiter);
  return { format: isTable || firstLine > 1 ? 'csv' : 'text' };
}
