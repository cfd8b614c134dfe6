import type { Head, HeadRow } from '../../../shared/model/keys.ts';
import type { Bytes } from '../../../shared/model/message.ts';
import { exportHeader, exportLine } from '../scan/export/formats.ts';
import type { ExportFormat } from '../scan/export/formats.ts';

const ROW_CHARACTERS = 1024;
const FACT_COLUMNS = ['deleted', 'versions', 'resurrects'] as const;

export function parseHead(json: string): Head {
  return JSON.parse(json) as Head;
}

export function headsHeader(format: ExportFormat): string {
  return exportHeader(format, [...FACT_COLUMNS]);
}

export function headLine(format: ExportFormat, json: string): string {
  // The table's JSON is already the exported form, except for decoded keys and values.
  if (format === 'jsonl') return json.includes('"decoded') ? exportLine(format, parseHead(json)) : `${json}\n`;
  const head = parseHead(json);
  return exportLine(format, { ...head, cells: FACT_COLUMNS.map((name) => String(head[name] ?? '')) });
}

/** Shortens a head for a list. The key is never shortened, because the window opens a row by its key. */
export function toHeadRow(json: string): HeadRow {
  const { value, decodedValue, ...head } = parseHead(json);
  const content = value && ('text' in value ? value.text : value.base64);
  const cut = (text: string): string => text.slice(0, ROW_CHARACTERS).toWellFormed();
  const shortened: Bytes = value && ('text' in value ? { text: cut(value.text) } : { base64: cut(value.base64) });
  return {
    ...head,
    value: shortened,
    ...(decodedValue !== undefined && { decodedValue: cut(decodedValue) }),
    valueSize: value && Buffer.byteLength(content ?? '', 'text' in value ? 'utf8' : 'base64'),
    truncated: Math.max(content?.length ?? 0, decodedValue?.length ?? 0) > ROW_CHARACTERS,
  };
}
