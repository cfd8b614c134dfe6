import type { Offset } from '../../../../shared/model/offset.ts';
import { JsonWriter } from '../../../codecs/json-writer.ts';
import { packLines } from '../lines.ts';
import type { PackedLines } from '../task.ts';
import type { Candidate } from './candidate.ts';
import { pack } from './packed.ts';

/** The packed records of one block, each as a line. They stay bytes, since a string for each would keep the collector busy. */
export class RecordLines {
  readonly #out = new JsonWriter();
  readonly #withValues: boolean;
  readonly #offsets: Offset[] = [];
  readonly #times: number[] = [];
  readonly #ends: number[] = [];

  constructor(withValues: boolean) {
    this.#withValues = withValues;
  }

  add({ record, schemaVersion }: Candidate): void {
    this.#out.bytes(pack(record, schemaVersion, this.#withValues));
    this.#offsets.push(record.offset);
    this.#times.push(record.publishedAt);
    this.#ends.push(this.#out.size);
  }

  finish(): PackedLines {
    return packLines(this.#out.finish(), this.#offsets, this.#times, this.#ends);
  }
}
