// A million letters as plain objects take 450 MB. By columns they take about a quarter of that.

const PAGE_BITS = 12;
const PAGE_ROWS = 1 << PAGE_BITS;
const IN_PAGE = PAGE_ROWS - 1;
const RECENT_ROWS = 64;

export interface FieldColumn<Value> {
  get(row: number): Value;
  set(row: number, value: Value): void;
}

/** For values that neighbouring rows often share. A page costs nothing while all its rows agree. */
export class RepeatingColumn<Value> implements FieldColumn<Value> {
  readonly #pages: { common: Value; values: Value[] | undefined }[] = [];

  /** The row must have been set. */
  get(row: number): Value {
    const { common, values } = this.#pages[row >> PAGE_BITS]!;
    return values ? values[row & IN_PAGE]! : common;
  }

  set(row: number, value: Value): void {
    const page = (this.#pages[row >> PAGE_BITS] ??= { common: value, values: undefined });
    if (!page.values && value === page.common) return;
    page.values ??= Array.from({ length: PAGE_ROWS }, () => page.common);
    page.values[row & IN_PAGE] = value;
  }
}

export class NumberColumn<Value extends number | null> implements FieldColumn<Value> {
  readonly #pages: (Float64Array | undefined)[] = [];

  get(row: number): Value {
    const value = this.#pages[row >> PAGE_BITS]?.[row & IN_PAGE] ?? NaN;
    return (Number.isNaN(value) ? null : value) as Value;
  }

  set(row: number, value: Value): void {
    if (value === null && !this.#pages[row >> PAGE_BITS]) return;
    (this.#pages[row >> PAGE_BITS] ??= new Float64Array(PAGE_ROWS).fill(NaN))[row & IN_PAGE] = value ?? NaN;
  }
}

interface TextPage {
  bytes: Buffer;
  used: number;
  /** The start and the end of each row's bytes. Both are zero for null, so the first byte is never used. */
  bounds: Uint32Array;
}

/** For texts that differ from row to row. They are kept as bytes, outside the heap. */
export class TextColumn<Value extends string | null> implements FieldColumn<Value> {
  readonly #encoding: 'latin1' | 'utf8';
  readonly #pages: (TextPage | undefined)[] = [];
  /** A sort or a search asks for the same few rows again and again, and decoding is slow. */
  readonly #recent = Array.from({ length: RECENT_ROWS }, () => ({ row: -1, value: null as Value }));

  constructor(encoding: 'latin1' | 'utf8') {
    this.#encoding = encoding;
  }

  get(row: number): Value {
    const page = this.#pages[row >> PAGE_BITS];
    const at = (row & IN_PAGE) * 2;
    const end = page?.bounds[at + 1];
    if (!end) return null as Value;
    const recent = this.#recent[row % RECENT_ROWS]!;
    if (recent.row !== row) {
      recent.row = row;
      recent.value = page.bytes.toString(this.#encoding, page.bounds[at], end) as Value;
    }
    return recent.value;
  }

  set(row: number, value: Value): void {
    const at = (row & IN_PAGE) * 2;
    if (value === null) {
      this.#pages[row >> PAGE_BITS]?.bounds.fill(0, at, at + 2);
      return;
    }
    this.#recent[row % RECENT_ROWS]!.row = -1;
    const size = Buffer.byteLength(value, this.#encoding);
    const page = (this.#pages[row >> PAGE_BITS] ??= {
      bytes: Buffer.alloc(0),
      used: 1,
      bounds: new Uint32Array(PAGE_ROWS * 2),
    });
    let start = page.bounds[at]!;
    if (start === 0 || start + size > page.bounds[at + 1]!) start = reserve(page, size);
    page.bytes.write(value, start, size, this.#encoding);
    page.bounds[at] = start;
    page.bounds[at + 1] = start + size;
  }
}

function reserve(page: TextPage, size: number): number {
  const start = page.used;
  page.used += size;
  if (page.used > page.bytes.length) {
    const larger = Buffer.allocUnsafeSlow(Math.max(PAGE_ROWS, Math.ceil(page.used * 1.5)));
    page.bytes.copy(larger);
    page.bytes = larger;
  }
  return start;
}

export type Columns<Row> = { [Field in keyof Row]-?: FieldColumn<Row[Field]> };

/** Gives the function that adds a row. The object that it returns reads and writes the columns, and cannot be spread. */
export function rowMaker<Row extends object>(columns: Columns<Row>): (values: Row) => Row & { readonly row: number } {
  const fields = Object.entries<FieldColumn<unknown>>(columns).map(([name, column]) => ({
    name: name as keyof Row,
    column,
  }));
  class StoredRow {
    readonly row: number;

    constructor(row: number) {
      this.row = row;
    }
  }
  for (const { name, column } of fields) {
    Object.defineProperty(StoredRow.prototype, name, {
      get(this: StoredRow): unknown {
        return column.get(this.row);
      },
      set(this: StoredRow, value: unknown): void {
        column.set(this.row, value);
      },
    });
  }
  let rows = 0;
  return (values) => {
    for (const { name, column } of fields) column.set(rows, values[name]);
    return new StoredRow(rows++) as Row & StoredRow;
  };
}
