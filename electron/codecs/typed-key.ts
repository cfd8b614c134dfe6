// The inverse of how the command line and the window show a key that has no decoding.

const HEX = /^(?:\(hex\)|hex) ((?:[\da-f]{2} ?)+)$/i;
const ESCAPE = /\\(?:([nrt])|x([\da-f]{2})|u([\da-f]{4})|u\{([\da-f]{1,5})\})/g;
const NAMED: Record<string, string> = { n: '\n', r: '\r', t: '\t' };
const SHOWN_AS_ESCAPE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u;

/** Text that the command line shows in quotes, so that it cannot pass for a marker such as `(null)`. */
export const NEEDS_QUOTES = /^[("\s]|\s$/;

/** Turns `\n`, `\x00`, `\u0000` and `\u{200b}` back into the invisible characters that they stand for. */
export function withoutEscapes(typed: string): string {
  return typed.replace(ESCAPE, (whole, named?: string, byte?: string, unit?: string, point?: string) => {
    const character = NAMED[named ?? ''] ?? String.fromCodePoint(Number.parseInt((byte ?? unit ?? point)!, 16));
    return SHOWN_AS_ESCAPE.test(character) ? character : whole;
  });
}

function unquoted(typed: string): string | undefined {
  if (!typed.startsWith('"')) return undefined;
  try {
    const text = JSON.parse(typed) as string;
    return NEEDS_QUOTES.test(text) ? text : undefined;
  } catch {
    // It only begins with a quote, and is then the key itself.
    return undefined;
  }
}

/** The bytes that a typed key can mean: the text itself, and then whatever Weir would show as that text. */
export function spellingsOfKey(typed: string): Buffer[] {
  const texts = new Set([typed, unquoted(typed) ?? withoutEscapes(typed), ...(typed === '(empty)' ? [''] : [])]);
  const digits = HEX.exec(typed)?.[1]?.replaceAll(' ', '');
  return [...[...texts].map((text) => Buffer.from(text)), ...(digits ? [Buffer.from(digits, 'hex')] : [])];
}
