import { spellingsOfKey, withoutEscapes } from '../../../codecs/typed-key.ts';
import type { WantedKey } from '../../../../shared/model/keys.ts';
import type { Batch } from '../../../brokers/block.ts';
import { canonicalJson, canonicalJsonOfText } from '../../../codecs/decoding/canonical-json.ts';
import type { Candidate } from './candidate.ts';
import type { RecordCodec } from './codec.ts';

/** Finds a key by its stored bytes, or as Weir shows it. A decoded key can be stored in many ways, so it is compared decoded. */
export class KeyMatcher {
  readonly #spellings: Buffer[];
  /** As canonical JSON. Empty where only the bytes count. */
  readonly #decoded = new Set<string>();

  constructor(key: WantedKey) {
    if (typeof key !== 'string') {
      this.#spellings = [Buffer.from(key.base64, 'base64')];
      return;
    }
    this.#spellings = spellingsOfKey(key);
    for (const text of [key, withoutEscapes(key)]) {
      // A decoded string may be typed without its quotes.
      this.#decoded.add(JSON.stringify(text)).add(canonicalJsonOfText(text) ?? JSON.stringify(text));
    }
  }

  rulesOut(batch: Batch, codec: RecordCodec): boolean {
    if (this.#decoded.size > 0 && (codec.key !== undefined || codec.keyFault !== undefined)) return false;
    return batch.verbatim()?.some((buffer) => this.#spellings.some((bytes) => buffer.includes(bytes))) === false;
  }

  matches(candidate: Candidate): boolean {
    const { key } = candidate.record;
    if (key && this.#spellings.some((bytes) => bytes.equals(key))) return true;
    const decoded = this.#decoded.size > 0 ? candidate.decoded('key') : undefined;
    return decoded !== undefined && this.#decoded.has(canonicalJson(decoded));
  }

  /** For a record that does not match: it might have, had its key's schema been available. */
  cannotTell({ record, codec }: Candidate): boolean {
    return this.#decoded.size > 0 && record.key !== null && codec.keyFault !== undefined;
  }
}
