import type { Criteria } from '../../../../shared/model/search.ts';
import type { Batch, RawRecord } from '../../../brokers/block.ts';
import { isSpelledAsNumber } from '../../../codecs/binary.ts';
import { compileFilter } from '../../../codecs/filter/filter.ts';
import type { Filter } from '../../../codecs/filter/filter.ts';
import { cached } from './cached.ts';
import type { Candidate } from './candidate.ts';
import type { RecordCodec } from './codec.ts';
import { timedFilter } from './filter-clock.ts';
import { KeyMatcher } from './key-matcher.ts';
import { Needle } from './text-search.ts';

function someBytes(record: RawRecord, test: (bytes: Buffer) => boolean): boolean {
  const { key, value } = record;
  if ((value !== null && test(value)) || (key !== null && test(key))) return true;
  return record.headers.some(([name, bytes]) => (bytes !== null && test(bytes)) || test(Buffer.from(name)));
}

/** Criteria, compiled into tests that run from the cheapest to the most expensive. */
export class Matcher {
  readonly filter: Filter | undefined;
  readonly #key: KeyMatcher | undefined;
  readonly #header: { name: string; value: Buffer | undefined } | undefined;
  readonly #contains: Needle | undefined;
  /** Bytes that a match must have, whatever its format. */
  readonly #requiredBytes: Buffer[];
  /** In a textual format, a matching message contains at least one needle of each list. */
  readonly #requiredByFilter: Needle[][];
  readonly #requiredText: Needle[][];
  readonly #containsNumber: boolean;
  /** The text or the filter may ask for something that the bytes of a binary key do not show. */
  readonly #looksIntoKeys: boolean;

  constructor({ key, header, contains, ignoreCase }: Criteria, filter: Filter | undefined) {
    this.filter = filter;
    this.#key = key === undefined ? undefined : new KeyMatcher(key);
    this.#header = header && {
      name: header.name,
      value: header.value === undefined ? undefined : Buffer.from(header.value),
    };
    this.#contains = contains === undefined ? undefined : new Needle(contains, ignoreCase);
    this.#containsNumber = contains !== undefined && isSpelledAsNumber(contains);
    this.#looksIntoKeys = this.#containsNumber || filter?.variables.has('key') === true;
    const headerName = header && !header.name.includes('\ufffd') ? Buffer.from(header.name) : undefined;
    this.#requiredBytes = [this.#header?.value, headerName].filter((bytes) => bytes !== undefined);
    this.#requiredByFilter = (filter?.requiredText ?? []).map((texts) => texts.map((text) => new Needle(text)));
    this.#requiredText = [...(this.#contains ? [[this.#contains]] : []), ...this.#requiredByFilter];
  }

  get matchesEverything(): boolean {
    return !this.filter && !this.#key && !this.#header && !this.#contains;
  }

  /** True only if no message of the batch can match. Its bytes are fetched only when there is a test to run. */
  rulesOutBatch(batch: Batch, codec: RecordCodec): boolean {
    if (this.#key?.rulesOut(batch, codec)) return true;
    const requiredText = codec.textual ? this.#requiredText : [];
    if (this.#requiredBytes.length === 0 && requiredText.length === 0) return false;
    const buffers = batch.verbatim();
    if (!buffers) return false;
    return (
      this.#requiredBytes.some((bytes) => !buffers.some((buffer) => buffer.includes(bytes))) ||
      (requiredText.some((needles) => !needles.some((needle) => buffers.some((buffer) => needle.mayBeIn(buffer)))) &&
        batch.holdsBinary?.() === false &&
        !(this.#looksIntoKeys && batch.holdsBinaryKey?.()))
    );
  }

  /** True only if the filter cannot hold, which spares parsing the record. */
  filterCannotHold({ record, codec }: Candidate): boolean {
    const isPresent = (needle: Needle): boolean => someBytes(record, (bytes) => needle.mayBeIn(bytes));
    return codec.textual && this.#requiredByFilter.some((needles) => !needles.some(isPresent));
  }

  /** True only if the filter is false by the fields that it names, which spares building the others. */
  failsByNamedFields(candidate: Candidate): boolean {
    const { filter } = this;
    if (!filter?.projection || !candidate.codec.skipsFields) return false;
    try {
      return !filter.test(candidate.narrowedTo(filter.projection));
    } catch {
      // The test of the whole record meets the same error, and counts it.
      return false;
    }
  }

  /** Whether a message that was not selected might have been, had its key been decoded. */
  mayHideKey(candidate: Candidate): boolean {
    return this.#key?.cannotTell(candidate) ?? false;
  }

  /** Whether the text or the filter may ask for something that this record's key has and does not show. */
  mayMissInKey(candidate: Candidate): boolean {
    return this.#looksIntoKeys && candidate.hasOpaqueKey;
  }

  /** For a record that did not match: whether that answer hangs on a key that nothing decodes. */
  missedInKey(candidate: Candidate, lacksText: boolean): boolean {
    return (lacksText ? this.#containsNumber : candidate.wasKeyRead) && candidate.hasOpaqueKey;
  }

  /** The key and the header. */
  passesExactTests(candidate: Candidate): boolean {
    const { record } = candidate;
    if (this.#key && !this.#key.matches(candidate)) return false;
    const header = this.#header;
    const isWanted = ([name, value]: RawRecord['headers'][number]): boolean =>
      name === header?.name && (header.value === undefined || value?.equals(header.value) === true);
    return !header || record.headers.some(isWanted);
  }

  /** As stored, as decoded, or in between: JSON within gzip keeps its own spelling, such as 12.30. */
  findsText(candidate: Candidate): boolean {
    const needle = this.#contains;
    if (!needle || someBytes(candidate.record, (bytes) => needle.isIn(bytes))) return true;
    if (candidate.codec.textual) return false;
    return (['value', 'key'] as const).some((side) => {
      const unwrapped = candidate.unwrapped(side);
      if (unwrapped && needle.isIn(unwrapped)) return true;
      const json = candidate.decodedJson(side);
      return json !== undefined && needle.isInText(json);
    });
  }
}

export const matcherFor = cached(async (criteria: Criteria): Promise<Matcher> => {
  return new Matcher(
    criteria,
    criteria.where === undefined ? undefined : timedFilter(await compileFilter(criteria.where)),
  );
});
