import { WeirError } from '../../../shared/model/errors.ts';
import { corrupt, ProtoReader } from './proto-reader.ts';
import { DELIVERY, MESSAGE_ID } from './tags.ts';

/** An entry on its way to a consumer. */
export interface Delivery {
  consumerId: number;
  ledger: number;
  entry: number;
  redeliveryCount: number;
  /** Present when part of a batch is already acknowledged: see `isAcknowledged`. */
  ackSet?: bigint[] | undefined;
  /** Valid only during the callback, because the next read reuses the memory. */
  bytes: Buffer;
}

/** A frame's command lies between `start` and `commandEnd`, and its entry, if any, from there to `end`. */
export type FrameHandler = (buffer: Buffer, start: number, commandEnd: number, end: number) => void;

const HEADER_SIZE = 8;
const SMALL_BUFFER = 64 * 1024;
const BUSY_BUFFER = 2 * 1024 * 1024;
const MIN_READ = 16 * 1024;

/**
 * Cuts a byte stream into frames. The socket reads straight into `space()`, so nothing is copied but the start of a
 * frame that would not fit before the end of the buffer.
 */
export class FrameDecoder {
  maxFrameSize: number;
  readonly #onFrame: FrameHandler;
  #buffer = Buffer.allocUnsafeSlow(SMALL_BUFFER);
  #start = 0;
  #end = 0;

  constructor(maxFrameSize: number, onFrame: FrameHandler) {
    this.maxFrameSize = maxFrameSize;
    this.#onFrame = onFrame;
  }

  /** What has arrived and is not yet a whole frame. */
  get pending(): Buffer {
    return this.#buffer.subarray(this.#start, this.#end);
  }

  /** Where the next read goes. */
  space(): Buffer {
    return this.#buffer.subarray(this.#end);
  }

  /** Takes in `count` bytes just written to `space()`. */
  commit(count: number): void {
    const buffer = this.#buffer;
    const end = (this.#end += count);
    let needed = HEADER_SIZE;
    while (end - this.#start >= HEADER_SIZE) {
      const start = this.#start;
      const size = buffer.readUInt32BE(start);
      const commandSize = buffer.readUInt32BE(start + 4);
      if (commandSize + 4 > size) throw corrupt(`a frame of ${size} bytes claims a command of ${commandSize}`);
      if (size > this.maxFrameSize) {
        throw new WeirError('CORRUPT_DATA', `A frame claims ${size} bytes, over the limit of ${this.maxFrameSize}`);
      }
      if (start + 4 + size > end) {
        needed = 4 + size;
        break;
      }
      this.#start = start + 4 + size;
      this.#onFrame(buffer, start + HEADER_SIZE, start + HEADER_SIZE + commandSize, this.#start);
    }
    this.#makeRoom(needed, count >= SMALL_BUFFER / 2);
  }

  #makeRoom(frameSize: number, busy: boolean): void {
    const old = this.#buffer;
    const wanted = Math.max(frameSize + MIN_READ, busy ? BUSY_BUFFER : 0);
    const fits = this.#start + frameSize + MIN_READ <= old.length;
    if (wanted > old.length) this.#buffer = Buffer.allocUnsafeSlow(Math.max(wanted, old.length * 1.5) | 0);
    else if (fits && this.#start < this.#end) return;
    this.#end = old.copy(this.#buffer, 0, this.#start, this.#end);
    this.#start = 0;
  }
}

/** Reads a frame by hand if it is a MESSAGE, the one command that arrives by the million. */
export function readDelivery(buffer: Buffer, start: number, commandEnd: number, end: number): Delivery | undefined {
  const base = new ProtoReader(buffer, start, commandEnd);
  while (base.at < commandEnd) {
    const tag = base.int32();
    if (tag === DELIVERY.command) return readMessageCommand(base.nested(), buffer.subarray(commandEnd, end));
    base.skip(tag);
  }
  return undefined;
}

function readMessageCommand(reader: ProtoReader, bytes: Buffer): Delivery {
  const delivery: Delivery = { consumerId: -1, ledger: -1, entry: -1, redeliveryCount: 0, ackSet: undefined, bytes };
  while (reader.at < reader.end) {
    const tag = reader.int32();
    if (tag === DELIVERY.consumerId) delivery.consumerId = Number(reader.int64());
    else if (tag === DELIVERY.messageId) readPosition(reader.nested(), delivery);
    else if (tag === DELIVERY.redeliveryCount) delivery.redeliveryCount = reader.int32();
    else if (tag === DELIVERY.ackSet) (delivery.ackSet ??= []).push(reader.bigint());
    else if (tag === DELIVERY.ackSetPacked) {
      const packed = reader.nested();
      while (packed.at < packed.end) (delivery.ackSet ??= []).push(packed.bigint());
    } else reader.skip(tag);
  }
  if (delivery.consumerId < 0) throw corrupt('a message names no consumer');
  return delivery;
}

function readPosition(reader: ProtoReader, delivery: Delivery): void {
  while (reader.at < reader.end) {
    const tag = reader.int32();
    if (tag === MESSAGE_ID.ledger) delivery.ledger = Number(reader.int64());
    else if (tag === MESSAGE_ID.entry) delivery.entry = Number(reader.int64());
    else reader.skip(tag);
  }
}
