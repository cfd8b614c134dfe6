import { MAX_RECORD_BYTES, RecordFault, TOO_LONG } from './reader.ts';
import type { FileChunks } from './reader.ts';

const [LF, CR, SPACE, TAB, QUOTE, BACKSLASH, COMMA] = Buffer.from('\n\r \t"\\,');
const [OPENING_BRACE, CLOSING_BRACE, OPENING_BRACKET, CLOSING_BRACKET] = Buffer.from('{}[]');

export interface JsonPiece {
  /** Where it begins, or its number if it is an item. */
  line: number;
  bytes: Buffer;
}

function isBlank(byte: number): boolean {
  return byte === SPACE || byte === LF || byte === CR || byte === TAB;
}

/**
 * Cuts JSON into its values without parsing them, so that each keeps its bytes, and a file of any length needs the
 * memory of one. A parser judges each piece afterwards.
 */
class JsonCutter {
  /** Whether the values are the items of one array, or else end with their lines. */
  readonly #inArray: boolean;
  #depth: number;
  #inString = false;
  #isEscaped = false;
  #line = 1;
  #items = 0;
  /** The number of the value that is under way. */
  #current: number | undefined;
  #begun: Buffer[] = [];
  #begunBytes = 0;
  #previous = 0;
  /** Whether anything follows the array, which makes it the first of several values. */
  hasMore = false;

  constructor(inArray: boolean) {
    this.#inArray = inArray;
    this.#depth = inArray ? -1 : 0;
  }

  get hasBegun(): boolean {
    return this.#items > 0;
  }

  cut(chunk: Buffer): JsonPiece[] {
    const values: JsonPiece[] = [];
    let start = 0;
    for (let at = 0; at < chunk.length && !this.hasMore; at++) {
      const byte = chunk[at]!;
      const endsLine = byte === CR || (byte === LF && this.#previous !== CR);
      this.#previous = byte;
      if (endsLine) this.#line++;
      if (this.#depth < 0) {
        if (isBlank(byte)) continue;
        if (this.#items === 0 && byte === OPENING_BRACKET) [this.#depth, this.#items] = [0, 1];
        else this.hasMore = true;
      } else if (this.#endsValue(byte, endsLine)) {
        if (this.#current !== undefined) values.push(this.#finish(chunk.subarray(start, at)));
        else if (byte === COMMA) values.push({ line: this.#items++, bytes: Buffer.alloc(0) });
        if (byte === CLOSING_BRACKET) this.#depth = -1;
      } else if (this.#current === undefined && !isBlank(byte)) {
        this.#current = this.#inArray ? this.#items : this.#line;
        start = at;
      }
    }
    if (this.#current === undefined) return values;
    this.#begun.push(chunk.subarray(start));
    this.#begunBytes += chunk.length - start;
    if (this.#begunBytes > MAX_RECORD_BYTES) throw new RecordFault(this.#current, TOO_LONG);
    return values;
  }

  end(): JsonPiece[] {
    if (this.#inArray && this.#depth >= 0) {
      throw new RecordFault(this.#items, 'the file ends before its array does. It may have been cut short.');
    }
    return this.#current === undefined ? [] : [this.#finish(Buffer.alloc(0))];
  }

  #endsValue(byte: number, endsLine: boolean): boolean {
    if (this.#inString) {
      // No string goes past its line, so a missing quote spoils only its own value.
      if (endsLine) [this.#inString, this.#depth] = [false, 0];
      else if (byte === QUOTE && !this.#isEscaped) this.#inString = false;
      this.#isEscaped = byte === BACKSLASH && !this.#isEscaped;
      return endsLine;
    }
    if (this.#depth === 0 && (this.#inArray ? byte === COMMA || byte === CLOSING_BRACKET : endsLine)) return true;
    if (byte === QUOTE) this.#inString = true;
    else if (byte === OPENING_BRACE || byte === OPENING_BRACKET) this.#depth++;
    else if ((byte === CLOSING_BRACE || byte === CLOSING_BRACKET) && this.#depth > 0) this.#depth--;
    return false;
  }

  #finish(last: Buffer): JsonPiece {
    const value = { line: this.#current!, bytes: this.#begunBytes > 0 ? Buffer.concat([...this.#begun, last]) : last };
    [this.#current, this.#begun, this.#begunBytes] = [undefined, [], 0];
    this.#items++;
    return value;
  }
}

/** Whether the file is one array, whose items are then the values. Lines that are each an array are values themselves. */
export async function isOneArray(chunks: FileChunks): Promise<boolean> {
  const cutter = new JsonCutter(true);
  try {
    for await (const chunk of chunks()) {
      cutter.cut(chunk);
      if (cutter.hasMore) return false;
    }
  } catch (error) {
    // An item that is too long is named when the array is read.
    if (!(error instanceof RecordFault)) throw error;
    return true;
  }
  return cutter.hasBegun;
}

export async function* jsonValuesOf(chunks: FileChunks, inArray: boolean): AsyncGenerator<JsonPiece[]> {
  const cutter = new JsonCutter(inArray);
  for await (const chunk of chunks()) yield cutter.cut(chunk);
  yield cutter.end();
}
