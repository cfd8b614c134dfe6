import { randomUUID } from 'node:crypto';
import { messageOf } from '../../../shared/model/errors.ts';
import { ExactNumber, MAX_NESTING, narrowInteger, tooDeep, undecodable } from './decoded.ts';
import type { Decoded, DecodedRecord } from './decoded.ts';
import { strictUtf8 } from './text.ts';

/** A double keeps any 15 digits, with an exponent of two digits at most. */
const RISKY_LENGTH = 16;
// Written out, because V8 then skips ahead by the whole length, which makes it several times faster than {16}.
const MANY_DIGITS = new RegExp('[\\d.]'.repeat(RISKY_LENGTH));
/** What follows tells it from the like in a hexadecimal id. */
const LONG_EXPONENT = /[eE][-+\d]\d\d+(?:[\s,\]}]|$)/;
const NUMBER = /-?(0|[1-9]\d*)(?:\.(\d+))?(?:[eE]([-+]?\d+))?/y;
const KEY_END = /\s*:/y;
/** Longer integers stay text, since turning them into bigints and back is slow. */
const MAX_BIGINT_DIGITS = 1000;

/** Stands in for a number while the native parser runs. Nobody who writes messages can know it. */
const PLACEHOLDER = randomUUID();

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const MINUS = 0x2d;
const OPENING_BRACE = 0x7b;
const CLOSING_BRACE = 0x7d;
/** Square brackets differ from braces only by this bit. */
const BRACE_BIT = 0x20;

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

/** The same text for every spelling of one magnitude: its significant digits, and where the point is. */
function canonical([, whole = '', fraction = '', exponent = '0']: RegExpExecArray): string {
  const digits = (whole + fraction).replace(/^0+/, '');
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return end === 0 ? '0' : `${digits.slice(0, end)}e${digits.length - fraction.length + Number(exponent)}`;
}

function exactValue(number: RegExpExecArray): number | bigint | ExactNumber {
  const [text, , fraction, exponent] = number;
  if (fraction === undefined && exponent === undefined) {
    return text.length > MAX_BIGINT_DIGITS ? new ExactNumber(text) : narrowInteger(BigInt(text));
  }
  const printed = matchAt(NUMBER, String(Number(text)), 0);
  return printed && canonical(printed) === canonical(number) ? Number(text) : new ExactNumber(text);
}

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at;
  }
  return text.length;
}

/** Checks the nesting, and moves each number that a double would round into `numbers`, leaving a placeholder. */
function setNumbersAside(text: string, numbers: Decoded[]): string {
  let rewritten = '';
  let copiedTo = 0;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      at = closingQuote(text, at);
    } else if ((code | BRACE_BIT) === OPENING_BRACE) {
      if (++depth > MAX_NESTING) throw tooDeep();
    } else if ((code | BRACE_BIT) === CLOSING_BRACE) {
      depth--;
    } else if (code === MINUS || (code >= 0x30 && code <= 0x39)) {
      const number = matchAt(NUMBER, text, at);
      if (!number) continue;
      const end = at + number[0].length;
      const value = end - at >= RISKY_LENGTH || number[3] !== undefined ? exactValue(number) : 0;
      // A number in a key's place is an error, which a placeholder in quotes would hide.
      if (typeof value !== 'number' && !matchAt(KEY_END, text, end)) {
        rewritten += `${text.slice(copiedTo, at)}"${PLACEHOLDER}${numbers.push(value) - 1}"`;
        copiedTo = end;
      }
      at = end - 1;
    }
  }
  return rewritten + text.slice(copiedTo);
}

function restoreNumbers(value: Decoded, numbers: Decoded[]): Decoded {
  if (typeof value === 'string') {
    return value.startsWith(PLACEHOLDER) ? (numbers[Number(value.slice(PLACEHOLDER.length))] ?? value) : value;
  }
  if (Array.isArray(value)) return value.map((item) => restoreNumbers(item, numbers));
  if (typeof value === 'object' && value !== null) {
    const record = value as DecodedRecord;
    for (const name in record) {
      const field = record[name] as Decoded;
      const restored = restoreNumbers(field, numbers);
      if (restored !== field) record[name] = restored;
    }
  }
  return value;
}

function parseNatively(text: string): Decoded {
  try {
    return JSON.parse(text) as Decoded;
  } catch (error) {
    throw undecodable('JSON', messageOf(error).replace(/ is not valid JSON$/, ''));
  }
}

/** JSON.parse, except that no number is rounded and nesting is limited. */
export function parseExactJson(text: string): Decoded {
  const tooShortToNest = text.length <= 2 * MAX_NESTING;
  if (tooShortToNest && !MANY_DIGITS.test(text) && !LONG_EXPONENT.test(text)) return parseNatively(text);
  const numbers: Decoded[] = [];
  const rewritten = setNumbersAside(text, numbers);
  if (numbers.length === 0) return parseNatively(text);
  try {
    return restoreNumbers(JSON.parse(rewritten) as Decoded, numbers);
  } catch {
    // The original is as invalid, and its error quotes what the user can see.
    return parseNatively(text);
  }
}

export function decodeJson(bytes: Buffer): Decoded {
  const text = strictUtf8(bytes);
  if (text === undefined) throw undecodable('JSON', 'the bytes are not UTF-8');
  return parseExactJson(text);
}
