import type { Bytes, Message } from '../../../../shared/model/message.ts';

export type ExportFormat = 'jsonl' | 'csv';

/** Decoded values are spliced in as they are, since parsing them would round large numbers. */
export function toJsonLine(message: Partial<Message>): string {
  if (message.decodedKey === undefined && message.decodedValue === undefined) return `${JSON.stringify(message)}\n`;
  const { decodedKey, decodedValue, ...rest } = message;
  const key = decodedKey === undefined ? '' : `,"decodedKey":${decodedKey}`;
  const value = decodedValue === undefined ? '' : `,"decodedValue":${decodedValue}`;
  return `${JSON.stringify(rest).slice(0, -1)}${key}${value}}\n`;
}

const PLAIN_NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i;
/** A spreadsheet runs a cell that starts like a formula, even after white space and in full-width signs. */
const FORMULA = /^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])/;

function looksLikeFormula(text: string): boolean {
  return FORMULA.test(text) && !PLAIN_NUMBER.test(text);
}

/** Whether a cell's first apostrophe can be the export's own. */
export function mayBeGuarded(cell: string): boolean {
  return cell.startsWith("'") && looksLikeFormula(cell.slice(1));
}

/** Null is an empty cell; everything else is quoted, so the empty string differs from it. */
function toCell(text: string | null): string {
  if (text === null) return '';
  const inert = looksLikeFormula(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

function toCsvLine(cells: (string | null)[]): string {
  return `${cells.map(toCell).join(',')}\r\n`;
}

function contentAndEncoding(bytes: Bytes, decoded: string | undefined): [content: string | null, encoding: string] {
  if (decoded !== undefined && !(bytes && 'text' in bytes && JSON.stringify(bytes.text) === decoded)) {
    return [decoded, 'decoded'];
  }
  if (bytes === null) return [null, 'null'];
  return 'text' in bytes ? [bytes.text, 'text'] : [bytes.base64, 'base64'];
}

export const CSV_FIELDS =
  'topic part position publishedAt eventAt key keyEncoding value valueEncoding headers state error'.split(' ');

export function exportHeader(format: ExportFormat, columns: string[]): string {
  // The byte-order mark is what makes Excel read UTF-8.
  return format === 'csv' ? `\ufeff${toCsvLine([...CSV_FIELDS, ...columns])}` : '';
}

export function exportLine(format: ExportFormat, message: Message): string {
  if (format === 'jsonl') return toJsonLine(message);
  return toCsvLine([
    message.topic,
    message.part,
    message.position,
    message.publishedAt,
    message.eventAt,
    ...contentAndEncoding(message.key, message.decodedKey),
    ...contentAndEncoding(message.value, message.decodedValue),
    JSON.stringify(message.headers),
    message.state,
    message.decodeError ?? null,
    ...(message.cells ?? []),
  ]);
}
