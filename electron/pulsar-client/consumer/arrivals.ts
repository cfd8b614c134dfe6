import { WeirError } from '../../../shared/model/errors.ts';
import { decompress } from '../../codecs/compression.ts';
import { asWeirError } from '../core/broker-errors.ts';
import { type DataKey, decryptPayload } from '../encryption/ciphers.ts';
import type { MessagePosition } from '../position.ts';
import {
  type EntryItem,
  type EntrySummary,
  isAcknowledged,
  parseMetadata,
  peekEntry,
  splitBatch,
  verifyChecksum,
} from '../wire/entry.ts';
import type { Delivery } from '../wire/frames.ts';
import { corrupt } from '../wire/proto-reader.ts';
import type { Envelope } from './message.ts';

/** An entry, or a chunked message's last entry, in memory of its own. */
export interface Arrival extends MessagePosition {
  redeliveryCount: number;
  ackSet: bigint[] | undefined;
  bytes: Buffer;
  /** Absent when not even this could be read. */
  summary: EntrySummary | undefined;
  /** What the broker charged for it. */
  permits: number;
  earlierChunks: Arrival[] | undefined;
  /** Set by `unlock`. It has no key while that is being fetched. */
  encryption?: { iv: Buffer; key: DataKey | WeirError | undefined };
}

export type EntryContents = Pick<Envelope<unknown>, 'metadata' | 'damage' | 'dataKey'> & {
  /** Less those that are acknowledged already. */
  items: EntryItem[];
  /** Absent when the entry counts as one message. */
  batchSize: number | undefined;
};

const MAX_UNPACKED_BYTES = 1024 * 1024 * 1024;
const MAX_UNFINISHED_MESSAGES = 100;
const UNKNOWN_ORIGIN = { publishTime: 0, producerName: '', replicatedFrom: undefined };

function countDue(ackSet: bigint[], batchSize: number): number {
  let due = 0;
  for (let index = 0; index < Math.min(batchSize, ackSet.length * 64); index++)
    if (!isAcknowledged(ackSet, index)) due++;
  return due;
}

export function toArrival({ ledger, entry, redeliveryCount, ackSet, bytes: borrowed }: Delivery): Arrival {
  const bytes = Buffer.from(borrowed);
  let summary: EntrySummary | undefined;
  try {
    summary = peekEntry(bytes);
  } catch {
    // Unpacking meets the same damage, and reports it.
  }
  const count = summary?.messageCount ?? 1;
  const permits = ackSet ? countDue(ackSet, count) : count;
  return { ledger, entry, redeliveryCount, ackSet, bytes, summary, permits, earlierChunks: undefined };
}

/** Gathers the chunks of large messages, which several producers may interleave. */
export class ChunkJoiner {
  readonly #unfinished = new Map<string, Arrival[]>();
  readonly #onAbandoned: (chunks: Arrival[]) => void;

  /** `onAbandoned` gets chunks that can never be part of a whole message. */
  constructor(onAbandoned: (chunks: Arrival[]) => void) {
    this.#onAbandoned = onAbandoned;
  }

  /** Gives the arrival back once it is a whole message. */
  add(arrival: Arrival): Arrival | undefined {
    const chunk = arrival.summary?.chunk;
    if (!chunk) return arrival;
    // A producer that reconnects sends all chunks again, so the list may hold repeats.
    const chunks = this.#unfinished.get(chunk.uuid) ?? [];
    const ids = new Set([...chunks, arrival].map(({ summary }) => summary!.chunk!.id));
    if (ids.size === chunk.count) {
      this.#unfinished.delete(chunk.uuid);
      return { ...arrival, earlierChunks: chunks };
    }
    this.#unfinished.set(chunk.uuid, [...chunks, arrival]);
    if (this.#unfinished.size > MAX_UNFINISHED_MESSAGES) this.#abandon(this.#unfinished.keys().next().value!);
    return undefined;
  }

  /** For when nothing more can come. */
  abandonAll(): void {
    for (const uuid of this.#unfinished.keys()) this.#abandon(uuid);
  }

  /** The chunks that wait for the rest of their messages. */
  get count(): number {
    let count = 0;
    for (const chunks of this.#unfinished.values()) count += chunks.length;
    return count;
  }

  clear(): void {
    this.#unfinished.clear();
  }

  #abandon(uuid: string): void {
    this.#onAbandoned(this.#unfinished.get(uuid)!);
    this.#unfinished.delete(uuid);
  }
}

function decrypted({ bytes, encryption }: Arrival, payloadStart: number): Buffer {
  const stored = bytes.subarray(payloadStart);
  if (!encryption?.key) return stored;
  if (encryption.key instanceof WeirError) throw encryption.key;
  try {
    return decryptPayload(encryption.key.secret, encryption.iv, stored);
  } catch (cause) {
    throw new WeirError('CORRUPT_DATA', 'It was changed after it was encrypted', { cause });
  }
}

function payloadOf(arrival: Arrival, payloadStart: number): Buffer {
  const parts = [...(arrival.earlierChunks ?? []), arrival];
  if (!parts.every(({ bytes }) => verifyChecksum(bytes))) throw corrupt('the checksum does not match');
  if (!arrival.earlierChunks) return decrypted(arrival, payloadStart);
  const byId = new Map(parts.map((part) => [part.summary!.chunk!.id, decrypted(part, part.summary!.payloadStart)]));
  return Buffer.concat([...byId].sort(([a], [b]) => a - b).map(([, payload]) => payload));
}

/** Never throws: an entry that cannot be opened becomes one message that says why. */
export function unpack(arrival: Arrival, topic: string): EntryContents {
  const { bytes, ackSet } = arrival;
  let origin: EntryContents['metadata'] = UNKNOWN_ORIGIN;
  try {
    const { metadataStart, payloadStart } = arrival.summary ?? peekEntry(bytes);
    const metadata = parseMetadata(bytes, metadataStart, payloadStart);
    origin = metadata;
    const stored = payloadOf(arrival, payloadStart);
    const dataKey = arrival.encryption?.key as DataKey | undefined;
    if (metadata.encryptionKeys.length > 0 && !dataKey) {
      throw new WeirError('UNSUPPORTED', `It is encrypted for ${metadata.encryptionKeys.join(', ')}`);
    }
    const payload = decompress(metadata.compression, stored, metadata.uncompressedSize, MAX_UNPACKED_BYTES);
    const all = metadata.markerType === undefined ? splitBatch(metadata, payload) : [];
    const items = ackSet && metadata.isBatch ? all.filter((item) => !isAcknowledged(ackSet, item.batchIndex!)) : all;
    return {
      metadata,
      items,
      batchSize: metadata.isBatch ? metadata.messageCount : undefined,
      damage: undefined,
      dataKey,
    };
  } catch (cause) {
    const { code, message } = asWeirError(cause);
    const text = `The entry ${arrival.ledger}:${arrival.entry} of ${topic} cannot be opened. ${message}`;
    const whole: EntryItem = {
      batchIndex: undefined,
      key: null,
      keyIsBinary: false,
      orderingKey: undefined,
      properties: [],
      eventTime: undefined,
      sequenceId: 0,
      value: bytes.subarray(arrival.summary?.payloadStart ?? 0),
    };
    return { metadata: origin, items: [whole], batchSize: undefined, damage: new WeirError(code, text, { cause }) };
  }
}
