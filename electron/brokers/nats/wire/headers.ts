import type { RawRecord } from '../../block.ts';

export type Headers = RawRecord['headers'];

const VERSION = 'NATS/1.0';
const [SPACE, COLON] = [32, 58];
const CRLF = Buffer.from('\r\n');

/** In stored order, with repeats and bytes that are not text. A line without a colon gives a null value. */
export function parseHeaders(block: Buffer): Headers {
  const headers: Headers = [];
  for (let at = block.indexOf(CRLF) + 2; at > 1 && at < block.length;) {
    const found = block.indexOf(CRLF, at);
    const end = found < 0 ? block.length : found;
    const colon = block.indexOf(COLON, at);
    if (colon >= 0 && colon < end) {
      const value = block.subarray(colon + (block[colon + 1] === SPACE ? 2 : 1), end);
      headers.push([block.toString('utf8', at, colon), value]);
    } else if (end > at) {
      headers.push([block.toString('utf8', at, end), null]);
    }
    at = end + 2;
  }
  return headers;
}

export function encodeHeaders(headers: Headers): Buffer {
  if (headers.length === 0) return Buffer.alloc(0);
  const lines = headers.flatMap(([name, value]) => [Buffer.from(`${name}: `), value ?? Buffer.alloc(0), CRLF]);
  return Buffer.concat([Buffer.from(VERSION), CRLF, ...lines, CRLF]);
}

/** Why these cannot be sent as they are. A line break would let a value pass for further headers. */
export function headerObjection(headers: Headers): string | undefined {
  for (const [name, value] of headers) {
    const shown = JSON.stringify(name);
    if (!/^[!-9;-~]+$/.test(name)) return `The header name ${shown} must be visible ASCII without a colon.`;
    if (value === null) return `The header ${shown} is null, and NATS has no null headers.`;
    if (value.includes('\r') || value.includes('\n')) return `The header ${shown} holds a line break.`;
  }
  return undefined;
}

/** Of a block that starts like `NATS/1.0 503 No Responders`. */
export function statusOf(block: Buffer): { code: number; text: string } | undefined {
  if (block[VERSION.length] !== SPACE) return undefined;
  const line = block.toString('utf8', VERSION.length, block.indexOf(CRLF));
  const [, code, text = ''] = /^ (\d{3})(?: (.*))?$/.exec(line) ?? [];
  return code === undefined ? undefined : { code: Number(code), text };
}
