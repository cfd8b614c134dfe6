import { NULL_FIELD } from '../block.ts';
import type { RawRecord, RecordCursor } from '../block.ts';
import type { BatchHeader } from './wire/batch.ts';
import { WireReader } from './wire/bytes.ts';

type BatchBase = Pick<BatchHeader, 'baseOffset' | 'baseTime' | 'appendTime'>;

/** Finds the fields that `readRecord` would give, and leaves them where they are. */
export class FieldCursor implements RecordCursor {
  readonly common: RawRecord;
  readonly source: DataView;
  readonly fields: number[] = [];
  offset = 0;
  publishedAt = 0;
  readonly #input: WireReader;
  readonly #base: BatchBase;

  private constructor(records: Buffer, base: BatchBase, common: RawRecord) {
    this.common = common;
    this.source = new DataView(records.buffer, records.byteOffset, records.length);
    this.#input = new WireReader(records);
    this.#base = base;
  }

  /** Goes through the records once beforehand, so that a reader never meets damage halfway. */
  static over(records: Buffer, base: BatchBase, common: RawRecord): FieldCursor | undefined {
    const cursor = new FieldCursor(records, base, common);
    try {
      while (cursor.next() > 0);
    } catch {
      // The caller then unpacks the batch record by record, which reports the damage.
      return undefined;
    }
    cursor.#input.at = 0;
    return cursor;
  }

  next(): number {
    const input = this.#input;
    if (input.at === input.buffer.length) return 0;
    const end = input.zigzag() + input.at;
    input.skip(1);
    const timeDelta = input.zigzag();
    this.publishedAt = this.#base.appendTime ?? this.#base.baseTime + timeDelta;
    this.offset = this.#base.baseOffset + input.zigzag();
    let length = this.#noteField(this.#noteField(0));
    for (let headers = input.zigzag(); headers > 0; headers--) length = this.#noteField(this.#noteField(length));
    input.skip(end - input.at);
    return length;
  }

  #noteField(at: number): number {
    const size = this.#input.zigzag();
    this.fields[at] = size < 0 ? NULL_FIELD : this.#input.skip(size);
    this.fields[at + 1] = this.#input.at;
    return at + 2;
  }
}
