// A scan takes a million replies apart. Over a few dozen bytes, these loops are far quicker than a call into Buffer.

const ZERO = 48;

/** The last place of `byte` before `end`, or one before `start`. */
export function findLast(bytes: Buffer, byte: number, start: number, end: number): number {
  let at = end - 1;
  while (at >= start && bytes[at] !== byte) at--;
  return at;
}

export function hasAt(bytes: Buffer, at: number, expected: Buffer): boolean {
  for (let index = 0; index < expected.length; index++) if (bytes[at + index] !== expected[index]) return false;
  return true;
}

/** NaN unless the range is all digits, and has some. */
export function wholeNumber(bytes: Uint8Array, start: number, end: number): number {
  let value = start < end ? 0 : NaN;
  for (let at = start; at < end; at++) {
    const digit = (bytes[at] ?? 0) - ZERO;
    value = digit >= 0 && digit <= 9 ? value * 10 + digit : NaN;
  }
  return value;
}
