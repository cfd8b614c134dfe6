import { inert, print } from './terminal.ts';

const MAX_PADDED_WIDTH = 60;

/** A table that can be printed in pieces. Columns fit what has been seen, and never narrow again. */
export class Table {
  readonly #headings: string[];
  #widths: number[] | undefined;

  constructor(headings: string[]) {
    this.#headings = headings;
  }

  print(rows: string[][]): Promise<void> {
    if (rows.length === 0) return Promise.resolve();
    const lines = (this.#widths ? rows : [this.#headings, ...rows]).map((row) => row.map(inert));
    const widths = this.#headings.map((_, column) =>
      lines.reduce(
        (widest, row) => Math.max(widest, Math.min(MAX_PADDED_WIDTH, row[column]?.length ?? 0)),
        this.#widths?.[column] ?? 0,
      ),
    );
    this.#widths = widths;
    // On a terminal a row stays on one line; into a pipe nothing is cut.
    const room = process.stdout.isTTY ? process.stdout.columns || Infinity : Infinity;
    const text = lines.map((row) => {
      const line = row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd();
      return `${line.length > room ? `${line.slice(0, room - 1).toWellFormed()}…` : line}\n`;
    });
    return print(text.join(''));
  }
}

export function printTable<Item>(items: Item[], columns: Record<string, (item: Item) => string>): Promise<void> {
  const cells = Object.values(columns);
  return new Table(Object.keys(columns)).print(items.map((item) => cells.map((cell) => cell(item))));
}
