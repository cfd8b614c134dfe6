import { WeirError } from '../../../../shared/model/errors.ts';

/** A message as it was delivered. Its buffers are views of what the socket read. */
export interface Delivery {
  subject: string;
  /** The whole block, from `NATS/1.0` to the empty line; empty if there is none. */
  headers: Buffer;
  body: Buffer;
}

export interface FrameSink {
  message(delivery: Delivery): void;
  /** Any other line, as in `INFO` and its JSON. */
  control(verb: string, argument: string): void;
}

const MAX_LINE_BYTES = 1024 * 1024;
/** No server can be set to take more than 64 MiB, and a get wraps that in base64. */
const MAX_FRAME_BYTES = 96 * 1024 * 1024;
const CONTROL_VERBS = new Set(['INFO', 'PING', 'PONG', '+OK', '-ERR']);
const [CR, LF] = [13, 10];

function malformed(what: string): WeirError {
  return new WeirError('WRONG_PROTOCOL', `The server does not speak NATS: it sent ${what}.`, {
    hint: 'Check the port. NATS listens for clients on 4222 by default.',
  });
}

/** Splits what a server sends into frames, however the bytes are cut up. */
export class FrameParser {
  readonly #sink: FrameSink;
  #held: Buffer[] = [];
  #heldBytes = 0;
  /** Nothing is joined until this much is held, so that a large message is copied once. */
  #needed = 0;

  constructor(sink: FrameSink) {
    this.#sink = sink;
  }

  /** Throws WRONG_PROTOCOL, after which it is of no use. */
  push(chunk: Buffer): void {
    this.#held.push(chunk);
    this.#heldBytes += chunk.length;
    if (this.#heldBytes < this.#needed) return;
    const bytes = this.#held.length === 1 ? chunk : Buffer.concat(this.#held);
    const rest = bytes.subarray(this.#parse(bytes));
    this.#held = rest.length > 0 ? [rest] : [];
    this.#heldBytes = rest.length;
  }

  /** Gives the start of the first frame that is not whole. */
  #parse(bytes: Buffer): number {
    this.#needed = 0;
    for (let at = 0; ;) {
      const lineEnd = bytes.indexOf(LF, at);
      if (lineEnd < 0) {
        if (bytes.length - at > MAX_LINE_BYTES) throw malformed('a line without an end');
        return at;
      }
      const line = bytes.toString('utf8', at, lineEnd).trimEnd();
      const start = lineEnd + 1;
      const hasHeaders = line.startsWith('HMSG ');
      if (!hasHeaders && !line.startsWith('MSG ')) {
        const [verb = ''] = line.split(' ', 1);
        if (!CONTROL_VERBS.has(verb)) throw malformed(JSON.stringify(line.slice(0, 40)));
        this.#sink.control(verb, line.slice(verb.length + 1));
        at = start;
        continue;
      }
      const words = line.split(' ');
      const size = Number(words.at(-1));
      const headerSize = hasHeaders ? Number(words.at(-2)) : 0;
      if (!Number.isInteger(size) || !Number.isInteger(headerSize) || headerSize < 0 || headerSize > size) {
        throw malformed('a message without a valid size');
      }
      if (size > MAX_FRAME_BYTES) throw malformed(`a message of ${size} bytes`);
      const end = start + size;
      if (end + 2 > bytes.length) {
        this.#needed = end + 2 - at;
        return at;
      }
      if (bytes[end] !== CR || bytes[end + 1] !== LF) throw malformed('a message that is longer than it says');
      this.#sink.message({
        subject: words[1] ?? '',
        headers: bytes.subarray(start, start + headerSize),
        body: bytes.subarray(start + headerSize, end),
      });
      at = end + 2;
    }
  }
}
