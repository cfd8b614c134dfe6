import { messageOf } from '../../../shared/model/errors.ts';
import type { MessageState } from '../../../shared/model/message.ts';
import { looksBinary } from '../../codecs/binary.ts';
import { decompress, decompressBriefly } from '../../codecs/compression.ts';
import { hasPlainItems } from '../../pulsar-client/wire/batch.ts';
import { parseMetadata, peekEntry, splitBatch, verifyChecksum } from '../../pulsar-client/wire/entry.ts';
import type { EntryItem, EntryMetadata } from '../../pulsar-client/wire/entry.ts';
import { MAX_MESSAGE_BYTES, tooLarge } from '../block.ts';
import type { Batch, Block, RawRecord } from '../block.ts';
import { entriesOf } from './block-format.ts';
import type { StoredEntry } from './block-format.ts';
import { compareEntries, toOffset, toPoint, versionText } from './offsets.ts';

/** A damaged or encrypted batch gets one row per message it claims, and the claim is not to be trusted. */
const MAX_UNREADABLE_ROWS = 10_000;

/** What every record of an entry shares. */
interface EntryEnvelope {
  stored: StoredEntry;
  metadata: EntryMetadata;
}

/** Most records are only tested and dropped, so each field is worked out when it is asked for. */
class PulsarRecord implements RawRecord {
  readonly unreadable: string | undefined;
  readonly #envelope: EntryEnvelope;
  readonly #item: EntryItem;

  constructor(envelope: EntryEnvelope, item: EntryItem, unreadable?: string) {
    this.#envelope = envelope;
    this.#item = item;
    this.unreadable = unreadable;
  }

  get offset(): string {
    return toOffset(this.#envelope.stored, this.#item.batchIndex);
  }

  get publishedAt(): number {
    return this.#envelope.metadata.publishTime;
  }

  get eventAt(): number | null {
    // Pulsar's clients write zero for none.
    return this.#item.eventTime ? Number(this.#item.eventTime) : null;
  }

  get key(): Buffer | null {
    return this.#item.key;
  }

  get value(): Buffer | null {
    return this.#item.value;
  }

  get headers(): [string, Buffer][] {
    return this.#item.properties.map(({ key, value }) => [key.toString(), value]);
  }

  /** The broker hands a reader no message of a transaction but committed ones. */
  get state(): MessageState {
    const { stored, metadata } = this.#envelope;
    return stored.note?.state ?? (metadata.transaction ? 'committed' : 'plain');
  }

  /** Pulsar's compaction takes an empty payload for a delete, as it does a null one. */
  get deletesKey(): boolean {
    return !this.#item.value?.length;
  }

  get orderingKey(): Buffer | undefined {
    return this.#item.orderingKey;
  }

  get producer(): string {
    return this.#envelope.metadata.producerName;
  }

  get transactionId(): string | undefined {
    const { transaction } = this.#envelope.metadata;
    return transaction && `${transaction.most}:${transaction.least}`;
  }

  get details(): Record<string, string> {
    const { metadata, stored } = this.#envelope;
    const details: Record<string, string> = { sequenceId: String(this.#item.sequenceId) };
    if (metadata.isBatch) details.batchSize = String(metadata.messageCount);
    if (metadata.compression !== 'none') details.compression = metadata.compression.replace('-block', '');
    if (stored.note && stored.note.chunks > 1) details.chunks = String(stored.note.chunks);
    if (this.#item.keyIsBinary) details.keyType = 'binary';
    if (metadata.deliverAt)
      details.deliverAt = new Date(Number(metadata.deliverAt)).toJSON() ?? String(metadata.deliverAt);
    if (metadata.replicatedFrom) details.replicatedFrom = metadata.replicatedFrom;
    if (metadata.encryptionKeys.length > 0) details.encryptedWith = metadata.encryptionKeys.join(', ');
    return details;
  }
}

class PulsarBatch implements Batch {
  readonly #envelope: EntryEnvelope;
  readonly #payloadStart: number;
  /** The batch indexes within the block's range. */
  readonly #first: number;
  readonly #end: number;
  #opened: Buffer | { unreadable: string } | undefined;
  #holdsBinary = false;

  constructor(envelope: EntryEnvelope, payloadStart: number, first: number, end: number) {
    this.#envelope = envelope;
    this.#payloadStart = payloadStart;
    this.#first = first;
    this.#end = Math.min(end, envelope.metadata.messageCount);
  }

  get count(): number {
    return Math.max(0, this.#end - this.#first);
  }

  get earliestTime(): number {
    return this.#envelope.metadata.publishTime;
  }

  get latestTime(): number {
    return this.earliestTime;
  }

  get schemaVersion(): string | undefined {
    const { schemaVersion } = this.#envelope.metadata;
    return schemaVersion && versionText(schemaVersion);
  }

  verbatim(): Buffer[] | null {
    const { metadata, stored } = this.#envelope;
    // Only zstd has a cheaper way to look. With the others, a batch that may match is spared a second pass.
    const payload = metadata.compression === 'zstd' ? this.#decompress(decompressBriefly) : this.#open();
    if (!Buffer.isBuffer(payload)) return null;
    const visit = (start: number, end: number): void => void (this.#holdsBinary ||= looksBinary(payload, start, end));
    if (metadata.isBatch) return hasPlainItems(metadata, payload, visit) ? [payload] : null;
    visit(0, payload.length);
    if (metadata.keyIsBinary) return null;
    return metadata.compression === 'none' ? [stored.bytes] : [stored.bytes.subarray(0, this.#payloadStart), payload];
  }

  holdsBinary(): boolean {
    return this.#holdsBinary;
  }

  records(): RawRecord[] {
    const { metadata, stored } = this.#envelope;
    // The checksum of joined chunks was tested on each of them.
    if (!stored.note && !verifyChecksum(stored.bytes)) return this.#unreadable('Its checksum does not match.');
    const payload = this.#open();
    if (!Buffer.isBuffer(payload)) return this.#unreadable(payload.unreadable);
    try {
      return splitBatch(metadata, payload)
        .filter(({ batchIndex = 0 }) => batchIndex >= this.#first && batchIndex < this.#end)
        .map((item) => new PulsarRecord(this.#envelope, item));
    } catch (error) {
      return this.#unreadable(`${messageOf(error)}.`);
    }
  }

  #open(): Buffer | { unreadable: string } {
    return (this.#opened ??= this.#decompress(decompress));
  }

  #decompress(inflate: typeof decompress): Buffer | { unreadable: string } {
    const { metadata, stored } = this.#envelope;
    const { compression, uncompressedSize, encryptionKeys } = metadata;
    if (stored.note?.unreadable) return { unreadable: stored.note.unreadable };
    if (encryptionKeys.length > 0) return { unreadable: `It is encrypted, with the key ${encryptionKeys.join(', ')}.` };
    if (compression !== 'none' && uncompressedSize > MAX_MESSAGE_BYTES)
      return { unreadable: tooLarge(uncompressedSize) };
    try {
      return inflate(compression, stored.bytes.subarray(this.#payloadStart), uncompressedSize, MAX_MESSAGE_BYTES);
    } catch (error) {
      return { unreadable: `${messageOf(error)}.` };
    }
  }

  #unreadable(reason: string): RawRecord[] {
    const { metadata } = this.#envelope;
    // Each message of a batch has its own key and properties, which are out of reach with the rest of it.
    const own = metadata.isBatch ? { key: null, properties: [], orderingKey: undefined, eventTime: undefined } : {};
    return Array.from({ length: Math.min(this.count, MAX_UNREADABLE_ROWS) }, (_, index) => {
      const item: EntryItem = { ...metadata, ...own, batchIndex: this.#first + index, value: null };
      return new PulsarRecord(this.#envelope, item, reason);
    });
  }
}

function openEnvelope(stored: StoredEntry): { envelope: EntryEnvelope; payloadStart: number } {
  // The reader has peeked at the same bytes, so only the closer reading can fail.
  const { metadataStart, payloadStart, publishTime, messageCount } = peekEntry(stored.bytes);
  try {
    return { envelope: { stored, metadata: parseMetadata(stored.bytes, metadataStart, payloadStart) }, payloadStart };
  } catch (error) {
    const metadata = { ...parseMetadata(stored.bytes, 0, 0), publishTime, messageCount };
    const note = { chunks: stored.note?.chunks ?? 1, unreadable: `${messageOf(error)}.` };
    return { envelope: { stored: { ...stored, note }, metadata }, payloadStart };
  }
}

export function* unpack(block: Block): Generator<Batch> {
  const [from, to] = [toPoint(block.from), toPoint(block.to)];
  for (const stored of entriesOf(block)) {
    const { envelope, payloadStart } = openEnvelope(stored);
    const first = compareEntries(stored, from) === 0 ? from.index : 0;
    const end = compareEntries(stored, to) === 0 ? to.index : Infinity;
    const batch = new PulsarBatch(envelope, payloadStart, first, end);
    if (batch.count > 0 && envelope.metadata.markerType === undefined) yield batch;
  }
}
