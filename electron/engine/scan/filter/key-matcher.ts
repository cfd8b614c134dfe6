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
  /** It is a number or a structure, which a binary key can hold without having its text. */
  readonly #isEncodable: boolean = false;

  constructor(key: WantedKey) {
    if (typeof key !== 'string') {
      this.#spellings = [Buffer.from(key.base64, 'base64')];
      return;
    }
    this.#spellings = spellingsOfKey(key);
    this.#isEncodable = /^[-\d[{]/.test(key) && canonicalJsonOfText(key) !== undefined;
    for (const text of [key, withoutEscapes(key)]) {
      // A decoded string may be typed without its quotes.
      this.#decoded.add(JSON.stringify(text)).add(canonicalJsonOfText(text) ?? JSON.stringify(text));
    }
  }

  rulesOut(batch: Batch, codec: RecordCodec): boolean {
    if (this.#decoded.size > 0 && (codec.key !== undefined || codec.keyFault !== undefined)) return false;
    const isAbsent =
      batch.verbatim()?.some((buffer) => this.#spellings.some((bytes) => buffer.includes(bytes))) === false;
    return isAbsent && !(this.#isEncodable && batch.holdsBinaryKey?.());
  }

  matches(candidate: Candidate): boolean {
    const { key } = candidate.record;
    if (key && this.#spellings.some((bytes) => bytes.equals(key))) return true;
    const decoded = this.#decoded.size > 0 ? candidate.decoded('key') : undefined;
    return decoded !== undefined && this.#decoded.has(canonicalJson(decoded));
  }

  /** For a record that does not match: it might have, had its key been decoded. */
  cannotTell(candidate: Candidate): boolean {
    const { key } = candidate.record;
    if (this.#decoded.size === 0 || key === null) return false;
    if (candidate.codec.keyFault !== undefined) return true;
    if (!candidate.hasOpaqueKey) return false;
    // A string ends an encoded key, behind its frame and its length. A key that was typed as bytes means those bytes.
    const [text, ...asBytes] = this.#spellings;
    return this.#isEncodable || (asBytes.length === 0 && text!.length > 0 && key.subarray(-text!.length).equals(text!));
  }
}
