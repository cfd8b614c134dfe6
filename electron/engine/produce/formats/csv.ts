import { WeirError } from '../../../../shared/model/errors.ts';
import type { FileReading } from '../../../../shared/model/produce.ts';
import { counted } from '../../text/words.ts';
import { cellAsJson } from './cell.ts';
import { exportedMessage, isExportHeader } from './csv-export.ts';
import { csvRowsOf, DELIMITER_NAMES, dialectOf } from './csv-rows.ts';
import type { CsvRow } from './csv-rows.ts';
import { describeFields, missingField, wholeRecordRemarks } from './fields.ts';
import { draftWith, parseRecords, RecordFault, startOf } from './reader.ts';
import type { Content, FileChunks, FileMessage, FormatReader } from './reader.ts';

/** How a spreadsheet saves an integer of twelve digits or more, once it has dropped the last of them. */
const ROUNDED = /^\d([.,]\d{1,14})?E\+(1[1-9]|2\d)$/;
const NO_TITLE = 'The first row names the columns, with no title above it.';

type RowParser = (cells: string[]) => FileMessage;

function checkNames(names: string[]): void {
  const repeated = names.find((name, index) => name !== '' && names.indexOf(name) !== index);
  if (repeated !== undefined) throw new Error(`two columns are named "${repeated}".`);
  const number = names.find((name) => /^-?\d+([.,]\d+)?$/.test(name));
  // Years name columns too, but then the first column has a word.
  if (number !== undefined && (number === names[0] || !/^(19|20)\d\d$/.test(number))) {
    throw new Error(`the first row must name the columns, and ${number} looks like data.`);
  }
}

function columnOf(names: string[], typed: string): number {
  const exact = [typed, typed.replace(/^(value|\$)?\./, '')].find((name) => names.includes(name));
  const alike = names.filter((name) => name.toLowerCase() === typed.toLowerCase());
  const found = exact ?? (alike.length === 1 ? alike[0] : undefined);
  if (found !== undefined) return names.indexOf(found);
  const { message, hint = '' } = missingField('column', typed, names.filter(Boolean));
  throw new WeirError('INVALID_INPUT', message, { hint: `${hint} ${NO_TITLE}` });
}

function rowParser(header: CsvRow, reading: FileReading): RowParser {
  const names = header.cells.map((name) => name.trim());
  checkNames(names);
  const [keyColumn, valueColumn] = [reading.keyField, reading.valueField].map((name) =>
    name === undefined ? undefined : columnOf(names, name),
  );
  const jsonColumns = new Set(reading.jsonColumns?.map((name) => columnOf(names, name)));
  const width = names.findLastIndex((name) => name !== '') + 1;
  const always = wholeRecordRemarks(names, reading);
  const jsonAt = (cells: string[], index: number): string | undefined => {
    if (!jsonColumns.has(index)) return undefined;
    const json = cellAsJson(cells[index]!);
    if (json !== undefined) return json;
    const hint = 'Write a number with a point and no separators, as in 1234.50.';
    throw new WeirError('INVALID_INPUT', `its ${names[index]} is not JSON: ${cells[index]!.slice(0, 60)}`, { hint });
  };
  const contentAt = (cells: string[], index: number): Content => {
    const json = jsonAt(cells, index);
    return json === undefined ? { cell: cells[index]! } : { json };
  };

  return (cells) => {
    const unnamed = cells.findIndex((cell, index) => cell.trim() !== '' && !names[index]);
    if (cells.length < width || unnamed >= names.length) {
      const sizes = `it has ${counted(cells.length, 'cell')}, and line ${header.line} names ${counted(width, 'column')}.`;
      const hint = `${NO_TITLE} A cell with a delimiter needs quotes.`;
      throw new WeirError('INVALID_INPUT', sizes, { hint });
    }
    if (unnamed >= 0) throw new Error(`its column ${unnamed + 1} has no name on line ${header.line}.`);
    if (names.every((name, index) => name === (cells[index] ?? '').replace('\ufeff', '').trim())) {
      throw new Error('it repeats the names of the columns, as where two files were joined. Remove it.');
    }
    const remarks = [...always];
    const rounded = cells.findIndex((cell) => ROUNDED.test(cell));
    if (rounded >= 0) remarks.push(`"${names[rounded]}" looks like a long number that a spreadsheet has rounded`);
    const hasKey = keyColumn !== undefined && cells[keyColumn] !== '';
    if (keyColumn !== undefined && !hasKey) remarks.push(`sent with no key, as "${names[keyColumn]}" is empty`);
    const row = (): Content => ({
      row: names.flatMap((name, index) => (name ? [{ name, cell: cells[index]!, json: jsonAt(cells, index) }] : [])),
      keyColumn: keyColumn === undefined ? undefined : names[keyColumn],
    });
    return {
      draft: draftWith(),
      key: hasKey ? contentAt(cells, keyColumn) : undefined,
      value: valueColumn === undefined ? row() : contentAt(cells, valueColumn),
      remarks,
    };
  };
}

/** Each row becomes a JSON object, unless the file is an export of Weir's, whose rows are messages. */
export async function csvReader(chunks: FileChunks, reading: FileReading): Promise<FormatReader> {
  const dialect = dialectOf(await startOf(chunks));
  let header: CsvRow = { line: 1, cells: [] };
  for await (const [first] of csvRowsOf(chunks, dialect)) {
    header = first ?? header;
    break;
  }
  const { keyField, valueField, jsonColumns } = reading;
  const isExport = isExportHeader(header.cells) && (keyField ?? valueField ?? jsonColumns) === undefined;
  let parseRow: RowParser = exportedMessage;
  try {
    if (!isExport && header.cells.length > 0) parseRow = rowParser(header, reading);
  } catch (error) {
    throw new RecordFault(header.line, error);
  }
  const delimiters = DELIMITER_NAMES[dialect.delimiter] ?? `"${dialect.delimiter}"`;
  const columns = `${counted(header.cells.filter(Boolean).length, 'column')} between ${delimiters}`;
  return {
    unit: 'line',
    description: isExport ? "Weir's own export as CSV" : `CSV of ${columns}, with ${describeFields(reading)}`,
    drafts: (afterLine) =>
      parseRecords(csvRowsOf(chunks, dialect), Math.max(afterLine, header.line), ({ cells }) => parseRow(cells)),
  };
}
