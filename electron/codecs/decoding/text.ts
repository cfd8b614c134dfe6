import { isUtf8 } from 'node:buffer';

/** The text of these bytes, or undefined if they are not UTF-8. */
export function strictUtf8(bytes: Buffer, start = 0, end = bytes.length): string | undefined {
  const text = bytes.toString('utf8', start, end);
  // Bad bytes always leave a replacement character, so most text needs no second pass.
  return text.includes('\ufffd') && !isUtf8(bytes.subarray(start, end)) ? undefined : text;
}
