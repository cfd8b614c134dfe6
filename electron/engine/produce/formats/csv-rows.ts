import { Readable } from 'node:stream';
import { CsvError, parse } from 'csv-parse';
import { MAX_RECORD_BYTES, RecordFault, textOf, TOO_LONG } from './reader.ts';
import type { FileChunks } from './reader.ts';

export const DELIMITER_NAMES: Record<string, string> = { ',': 'commas', ';': 'semicolons', '\t': 'tabs', '|': 'bars' };
const ROWS_IN_BATCH = 500;
const BYTES_IN_BATCH = 1024 * 1024;
/** Excel's way to name the delimiter, on a line before the header. */
const NAMED_DELIMITER = /^"?sep=(.)"?[\r\n]/i;

const FAULTS: Partial<Record<CsvError['code'], string>> = {
  CSV_MAX_RECORD_SIZE: TOO_LONG,
  CSV_QUOTE_NOT_CLOSED: 'one of its cells opens a quote that is never closed.',
  CSV_INVALID_CLOSING_QUOTE: 'one of its cells goes on after its closing quote. Write a quote inside a cell as "".',
  INVALID_OPENING_QUOTE: 'one of its cells has a quote, and is not quoted. Quote the cell, and write the quote as "".',
};

export interface CsvDialect {
  delimiter: string;
  /** Whether a space follows each delimiter, as when the file was typed. */
  isSpaced: boolean;
  firstLine: number;
}

export interface CsvRow {
  line: number;
  cells: string[];
}

/** Told by the header alone, since the cells of a file with semicolons are full of commas. */
export function dialectOf(start: string): CsvDialect {
  const named = NAMED_DELIMITER.exec(start)?.[1];
  const lines = start.replaceAll(/"[^"]*"/g, 'x').split(/[\r\n]+/);
  const header = lines.slice(named ? 1 : 0).find((line) => line.trim() !== '') ?? '';
  const [delimiter = ','] = named
    ? [named]
    : Object.keys(DELIMITER_NAMES).toSorted((one, other) => header.split(other).length - header.split(one).length);
  const later = header.split(delimiter).slice(1);
  const isSpaced = later.length > 0 && later.every((name) => name.startsWith(' '));
  return { delimiter, isSpaced, firstLine: named ? 2 : 1 };
}

/** The rows that are not blank, each with the line where it begins. */
export async function* csvRowsOf(chunks: FileChunks, dialect: CsvDialect): AsyncGenerator<CsvRow[]> {
  let nextLine = 1;
  const toRow = (record: Buffer[]): CsvRow | null => {
    const row = { line: nextLine, cells: record.map(textOf) };
    nextLine += row.cells.join(',').split(/\r\n|\r|\n/).length;
    return row.line < dialect.firstLine || row.cells.every((cell) => cell.trim() === '') ? null : row;
  };
  const parser = parse({
    delimiter: dialect.delimiter,
    ltrim: dialect.isSpaced,
    record_delimiter: ['\r\n', '\n', '\r'],
    // Cells stay bytes, so that one which is not UTF-8 is named by its line.
    encoding: null,
    relax_column_count: true,
    max_record_size: MAX_RECORD_BYTES,
    on_record: toRow as never,
  });
  let [batch, bytes]: [CsvRow[], number] = [[], 0];
  try {
    for await (const row of Readable.from(chunks()).compose(parser) as AsyncIterable<CsvRow>) {
      for (const cell of row.cells) bytes += cell.length;
      if (batch.push(row) < ROWS_IN_BATCH && bytes < BYTES_IN_BATCH) continue;
      yield batch;
      [batch, bytes] = [[], 0];
    }
  } catch (error) {
    throw new RecordFault(nextLine, (error instanceof CsvError && FAULTS[error.code]) || error);
  }
  yield batch;
}
