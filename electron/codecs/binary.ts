/** Compressed data begins with a magic number, and binary formats with lengths and tags, so the start tells. */
const SAMPLED_BYTES = 64;
const CONFLUENT_FRAME_BYTES = 5;
const [OPENING_BRACE, CLOSING_BRACE] = [0x7b, 0x7d];
const [TAB, CARRIAGE_RETURN, ESCAPE] = [0x09, 0x0d, 0x1b];

function startsAsText(bytes: Uint8Array, start: number, end: number): boolean {
  const sampleEnd = Math.min(end, start + SAMPLED_BYTES);
  for (let at = start; at < sampleEnd;) {
    const byte = bytes[at++]!;
    if (byte < 0x20 && byte !== ESCAPE && (byte < TAB || byte > CARRIAGE_RETURN)) return false;
    if (byte < 0x80) continue;
    if (byte < 0xc2 || byte > 0xf4) return false;
    for (let more = byte < 0xe0 ? 1 : byte < 0xf0 ? 2 : 3; more > 0; more--) {
      if (at >= end || (bytes[at++]! & 0xc0) !== 0x80) return false;
    }
  }
  return true;
}

/**
 * Whether a value is binary or compressed, so that its bytes do not show what it holds. It runs on every message of a
 * search, in place, and settles a JSON object by its two ends, also behind Confluent's frame.
 */
export function looksBinary(bytes: Uint8Array, start = 0, end = bytes.length): boolean {
  const opening = bytes[start] === 0 ? start + CONFLUENT_FRAME_BYTES : start;
  if (opening < end && bytes[opening] === OPENING_BRACE && bytes[end - 1] === CLOSING_BRACE) return false;
  return !startsAsText(bytes, start, end);
}

/** Binary formats keep text as it is, so of what an operator may search a key for, only a number is hidden by them. */
export function isSpelledAsNumber(text: string): boolean {
  return /^-?\d+(\.\d+)?$/.test(text);
}
