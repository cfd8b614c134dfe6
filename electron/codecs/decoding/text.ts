import { isUtf8 } from 'node:buffer';

/** The text of these bytes, or undefined if they are not UTF-8. */
export function strictUtf8(bytes: Buffer, start = 0, end = bytes.length): string | undefined {
  const text = bytes.toString('utf8', start, end);
  // Bad bytes always leave a replacement character, so most text needs no second pass.
  return text.includes('\ufffd') && !isUtf8(bytes.subarray(start, end)) ? undefined : text;
}

/** Of a text file. PowerShell writes UTF-16, behind a byte order mark. */
export function encodingOf(file: Buffer): string {
  return { fffe: 'utf-16le', feff: 'utf-16be' }[file.toString('hex', 0, 2)] ?? 'utf-8';
}

/** Short ASCII, which most strings are, is quicker to check here than to hand to Node. */
const SHORT_TEXT_BYTES = 128;

export function isUtf8Within(bytes: Buffer, start: number, end: number): boolean {
  let at = start;
  if (end - start <= SHORT_TEXT_BYTES) while (at < end && bytes[at]! < 0x80) at++;
  return at === end || isUtf8(bytes.subarray(at, end));
}
