const BACKSLASH = 0x5c;
const UNICODE_ESCAPE = Buffer.from('\\u');
const SHORT_ESCAPES: Record<string, string> = {
  '"': '"',
  '\\': '\\',
  '/': '/',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
};
const ESCAPE = /\\(?:u([\da-fA-F]{4})|(["\\/bfnrt]))/g;

/** Undoes JSON's escapes wherever they stand, without parsing, so that `é` is found in `"\u00e9"`. */
export function unescapeJson(text: string): string {
  return text.replace(ESCAPE, (_, code: string | undefined, short: string) =>
    code === undefined ? (SHORT_ESCAPES[short] ?? short) : String.fromCharCode(Number.parseInt(code, 16)),
  );
}

/** A piece of text to look for in bytes. */
export class Needle {
  readonly #text: string;
  readonly #bytes: Buffer;
  /** Without the `u` flag no other letter folds to an ASCII one, which is what lets ASCII be sought in Latin-1. */
  readonly #pattern: RegExp | undefined;
  readonly #encoding: 'latin1' | 'utf8';
  readonly #hasShortEscape: boolean;
  /**
   * The text may match without appearing in the bytes: decoding turns bad bytes into U+FFFD, and half a surrogate pair
   * has no bytes of its own.
   */
  readonly #mayLackBytes: boolean;

  constructor(text: string, ignoreCase = false) {
    this.#text = text;
    this.#bytes = Buffer.from(text);
    this.#pattern = ignoreCase ? new RegExp(RegExp.escape(text), 'i') : undefined;
    this.#encoding = this.#bytes.length === text.length ? 'latin1' : 'utf8';
    this.#hasShortEscape = Object.values(SHORT_ESCAPES).some((character) => text.includes(character));
    this.#mayLackBytes = text.includes('\ufffd') || !text.isWellFormed();
  }

  isInText(text: string): boolean {
    return this.#matches(text) || (text.includes('\\') && this.#matches(unescapeJson(text)));
  }

  /** As stored, or once JSON's escapes are undone. */
  isIn(bytes: Buffer): boolean {
    if (this.#mayLackBytes) return this.isInText(bytes.toString());
    return this.#isVerbatimIn(bytes) || (this.#mayBeEscapedIn(bytes) && this.#matches(unescapeJson(bytes.toString())));
  }

  /** False only if `isIn` is false for every stretch of these bytes. */
  mayBeIn(bytes: Buffer): boolean {
    return this.#mayLackBytes || this.#isVerbatimIn(bytes) || this.#mayBeEscapedIn(bytes);
  }

  #matches(text: string): boolean {
    return this.#pattern ? this.#pattern.test(text) : text.includes(this.#text);
  }

  #isVerbatimIn(bytes: Buffer): boolean {
    return this.#pattern ? this.#pattern.test(bytes.toString(this.#encoding)) : bytes.includes(this.#bytes);
  }

  #mayBeEscapedIn(bytes: Buffer): boolean {
    const first = bytes.indexOf(BACKSLASH);
    return first >= 0 && (this.#hasShortEscape || bytes.includes(UNICODE_ESCAPE, first));
  }
}
