import { CSV_FIELDS, mayBeGuarded } from '../../scan/export/formats.ts';
import { envelopeOf } from './envelope.ts';
import type { FileMessage } from './reader.ts';

export function isExportHeader(names: string[]): boolean {
  return CSV_FIELDS.every((name, index) => names[index] === name);
}

function sideOf(row: Record<string, string>, name: 'Key' | 'Value'): Record<string, unknown> {
  const side = name.toLowerCase();
  const [content = '', encoding] = [row[side], row[`${side}Encoding`]];
  if (encoding === 'null') return { [side]: null };
  // Base64 can begin with a plus, and never with an apostrophe.
  if (encoding === 'base64') return { [side]: { base64: content.replace(/^'/, '') } };
  if (encoding === 'decoded') return { [`decoded${name}`]: content };
  if (encoding !== 'text') throw new Error(`its ${side}Encoding is not text, base64, decoded or null.`);
  if (!mayBeGuarded(content)) return { [side]: { text: content } };
  throw new Error(
    `its ${side} begins with an apostrophe, which the export may have added to keep spreadsheets from running it. ` +
      'Export the messages as JSON Lines, which keep every byte.',
  );
}

function parseHeaders(cell: string): unknown {
  try {
    return JSON.parse(cell || '[]');
  } catch (cause) {
    throw new Error('its headers are not JSON.', { cause });
  }
}

/** A row of what `weir read --csv` prints. */
export function exportedMessage(cells: string[]): FileMessage {
  const row = Object.fromEntries(CSV_FIELDS.map((name, index) => [name, cells[index] ?? '']));
  // The export has one column for a value that could not be decoded and one that could not be read.
  if (row.error && row.valueEncoding === 'null') throw new Error(`its value may not have been exported. ${row.error}`);
  const { draft } = envelopeOf({
    ...sideOf(row, 'Key'),
    ...sideOf(row, 'Value'),
    headers: parseHeaders(row.headers!),
    eventAt: row.eventAt || null,
    state: row.state,
  });
  const isDecoded = draft.decodedKey !== undefined || draft.decodedValue !== undefined;
  return { draft, remarks: isDecoded ? ['exported without the stored bytes, and so encoded anew'] : [] };
}
