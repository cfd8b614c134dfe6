/**
 * A place in one part: whole numbers joined by colons, ordered from the left, such as `15:2:0` or `1207`.
 * It names a message, and also the cut just before that message, so ranges are half-open.
 * The numbers stay text because some brokers' ids pass 2^53.
 */
export type Offset = string;

/** At or before the first message of any part. */
export const START: Offset = '0';

function endOfNumber(offset: Offset, start: number): number {
  const colon = offset.indexOf(':', start);
  return colon < 0 ? offset.length : colon;
}

/** It allocates nothing, since whole queues are sorted with it. Numbers that one side lacks count as zero. */
export function compareOffsets(left: Offset, right: Offset): number {
  for (let start = 0; ;) {
    const end = endOfNumber(left, start);
    const longer = end - endOfNumber(right, start);
    if (longer !== 0) return longer;
    for (; start < end; start++) {
      const larger = left.charCodeAt(start) - right.charCodeAt(start);
      if (larger !== 0) return Math.sign(larger);
    }
    if (left.length === end && right.length === end) return 0;
    if (left.length === end || right.length === end) {
      return Number(/[1-9]/.test(left.slice(end))) - Number(/[1-9]/.test(right.slice(end)));
    }
    start++;
  }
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
