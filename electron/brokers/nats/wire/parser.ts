import { WeirError } from '../../../../shared/model/errors.ts';
import { find, findLast, hasAt, wholeNumber } from './bytes.ts';

/** A message as it was delivered. Its buffers are views of what the socket read. */
export interface NatsDelivery {
  subject: string;
  /** The whole block, from `NATS/1.0` to the empty line; empty if there is none. */
  headers: Buffer;
  body: Buffer;
}

export interface FrameSink {
  message(delivery: NatsDelivery): void;
  /** Any other line, as in `INFO` and its JSON. */
  control(verb: string, argument: string): void;
}

const MAX_LINE_BYTES = 1024 * 1024;
/** No server can be set to take more than 64 MiB, and a get wraps that in base64. */
const MAX_FRAME_BYTES = 96 * 1024 * 1024;
const CONTROL_VERBS = new Set(['INFO', 'PING', 'PONG', '+OK', '-ERR']);
const [CR, LF, SPACE] = [13, 10, 32];
const [HMSG, MSG] = [Buffer.from('HMSG '), Buffer.from('MSG ')];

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
  /** With the space after it. */
  #subject = { bytes: Buffer.from(' '), text: '' };

  constructor(sink: FrameSink) {
    this.#sink = sink;
  }

  /** Throws WRONG_PROTOCOL, after which it is of no use. */
  push(chunk: Buffer): void {
    if (this.#heldBytes + chunk.length < this.#needed) return this.#hold(chunk);
    // Only the frame that was cut is joined, where its size is known.
    const taken = this.#needed > 0 ? this.#needed - this.#heldBytes : chunk.length;
    const bytes = this.#heldBytes === 0 ? chunk : Buffer.concat([...this.#held, chunk], this.#heldBytes + taken);
    [this.#held, this.#heldBytes] = [[], 0];
    this.#hold(bytes.subarray(this.#parse(bytes)));
    if (taken < chunk.length) this.push(chunk.subarray(taken));
  }

  #hold(bytes: Buffer): void {
    if (bytes.length > 0) this.#held.push(bytes);
    this.#heldBytes += bytes.length;
  }

  /** Gives the start of the first frame that is not whole. */
  #parse(bytes: Buffer): number {
    this.#needed = 0;
    for (let at = 0; ;) {
      const start = find(bytes, LF, at, bytes.length) + 1;
      if (start > bytes.length) {
        if (bytes.length - at > MAX_LINE_BYTES) throw malformed('a line without an end');
        return at;
      }
      const hasHeaders = hasAt(bytes, at, HMSG);
      if (!hasHeaders && !hasAt(bytes, at, MSG)) {
        this.#control(bytes.toString('utf8', at, start).trimEnd());
        at = start;
        continue;
      }
      const lastSpace = findLast(bytes, SPACE, at, start);
      const size = wholeNumber(bytes, lastSpace + 1, start - 2);
      const headerSize = hasHeaders ? wholeNumber(bytes, findLast(bytes, SPACE, at, lastSpace) + 1, lastSpace) : 0;
      if (!(headerSize <= size)) throw malformed('a message without a valid size');
      if (size > MAX_FRAME_BYTES) throw malformed(`a message of ${size} bytes`);
      const end = start + size;
      if (end + 2 > bytes.length) {
        this.#needed = end + 2 - at;
        return at;
      }
      if (bytes[end] !== CR || bytes[end + 1] !== LF) throw malformed('a message that is longer than it says');
      this.#sink.message({
        subject: this.#subjectAt(bytes, at + (hasHeaders ? HMSG : MSG).length, start),
        headers: bytes.subarray(start, start + headerSize),
        body: bytes.subarray(start + headerSize, end),
      });
      at = end + 2;
    }
  }

  #control(line: string): void {
    const [verb = ''] = line.split(' ', 1);
    if (!CONTROL_VERBS.has(verb)) throw malformed(JSON.stringify(line.slice(0, 40)));
    this.#sink.control(verb, line.slice(verb.length + 1));
  }

  /** The messages of a batch all come to one subject. */
  #subjectAt(bytes: Buffer, at: number, lineEnd: number): string {
    if (!hasAt(bytes, at, this.#subject.bytes)) {
      const end = find(bytes, SPACE, at, lineEnd);
      this.#subject = { bytes: Buffer.from(bytes.subarray(at, end + 1)), text: bytes.toString('utf8', at, end) };
    }
    return this.#subject.text;
  }
}
