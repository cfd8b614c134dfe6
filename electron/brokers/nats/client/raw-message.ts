// The library's headers group repeated names, trim values and replace bytes that are not UTF-8, and reading them
// throws on a name that it finds invalid. Weir shows and copies headers exactly, so they cross it as bytes.

import { MsgHdrsImpl } from '@nats-io/transport-node';
import type { Msg, MsgImpl } from '@nats-io/transport-node';
import { wholeNumber } from '../wire/bytes.ts';
import type { NatsDelivery } from '../wire/stored.ts';

export class RawHeaders extends MsgHdrsImpl {
  readonly #block: Buffer;

  constructor(block: Buffer) {
    super();
    this.#block = block;
  }

  override encode(): Uint8Array {
    return this.#block;
  }
}

/** The number in the subject after its first `start` bytes, or NaN. `Msg.subject` would make a string for each message. */
export function numberInSubject(message: Msg, start: number): number {
  const { subject } = (message as MsgImpl)._msg;
  return wholeNumber(subject, start, subject.length);
}

/** `Msg` has no accessor for the header block, so this reads the fields that its class declares. */
export function toDelivery(message: Msg): NatsDelivery {
  const { _rdata: content, _msg: frame } = message as MsgImpl;
  const bytes = Buffer.isBuffer(content) ? content : Buffer.from(content.buffer, content.byteOffset, content.length);
  const headerSize = Math.max(0, frame.hdr);
  return { headers: bytes.subarray(0, headerSize), body: bytes.subarray(headerSize) };
}
