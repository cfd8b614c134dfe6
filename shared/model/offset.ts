/**
 * A place in one part: whole numbers joined by colons, ordered from the left, such as `15:2:0` or `1207`.
 * It names a message, and also the cut just before that message, so ranges are half-open.
 * The numbers stay text because some brokers' ids pass 2^53.
 */
export type Offset = string;

/** At or before the first message of any part. */
export const START: Offset = '0';

export function compareOffsets(left: Offset, right: Offset): number {
  if (left === right) return 0;
  const leftNumbers = left.split(':');
  const rightNumbers = right.split(':');
  for (let index = 0; index < Math.max(leftNumbers.length, rightNumbers.length); index++) {
    const one = leftNumbers[index] ?? '0';
    const other = rightNumbers[index] ?? '0';
    if (one !== other) return one.length - other.length || (one < other ? -1 : 1);
  }
  return 0;
}

/** The cut just after a message. No message need be there. */
export function offsetAfter(offset: Offset): Offset {
  const last = offset.lastIndexOf(':') + 1;
  const digits = offset.slice(last);
  return offset.slice(0, last) + String(digits.length < 16 ? Number(digits) + 1 : BigInt(digits) + 1n);
}

export function laterOffset(left: Offset, right: Offset): Offset {
  return compareOffsets(left, right) >= 0 ? left : right;
}

export function earlierOffset(left: Offset, right: Offset): Offset {
  return compareOffsets(left, right) <= 0 ? left : right;
}

export function formatPosition(part: string, offset: Offset): string {
  return `${part}/${offset}`;
}

export function parsePosition(text: string): { part: string; offset: Offset } | undefined {
  const [, part, offset] = /^([^/\s]+)\/(\d{1,20}(?::\d{1,20})*)$/.exec(text) ?? [];
  if (part === undefined || offset === undefined) return undefined;
  return { part, offset: offset.replace(/\b0+(?=\d)/g, '') };
}
