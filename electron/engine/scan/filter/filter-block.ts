import { addUnsearched } from '../../../../shared/model/coverage.ts';
import type { Unsearched } from '../../../../shared/model/coverage.ts';
import { messageOf } from '../../../../shared/model/errors.ts';
import { NO_TIME } from '../../../../shared/model/message.ts';
import type { Batch, Block, Unpacker } from '../../../brokers/block.ts';
import { compileColumn } from '../../../codecs/filter/filter.ts';
import type { FilterColumn } from '../../../codecs/filter/filter.ts';
import { exportLine } from '../export/formats.ts';
import type { Run, FilterTask } from '../task.ts';
import { cached } from './cached.ts';
import { Candidate } from './candidate.ts';
import { BlockCodecs, isRaw } from './codec.ts';
import type { RecordCodec } from './codec.ts';
import { timedColumn } from './filter-clock.ts';
import { JsonLines } from './json-lines.ts';
import { matcherFor } from './matcher.ts';
import type { Matcher } from './matcher.ts';
import { toMessage, toRow, weightOf } from './present.ts';
import { RecordLines } from './record-lines.ts';

const ROW_CELL_LENGTH = 256;
const OPAQUE_VALUE = 'Its value is binary or compressed, and no decoding is chosen for it.';
const OPAQUE_KEY = 'Its key is binary, and no decoding is chosen for it.';

const columnsFor = cached((sources: string[]) =>
  Promise.all(sources.map(async (source) => timedColumn(await compileColumn(source)))),
);

function linesFor(task: FilterTask): JsonLines | RecordLines | undefined {
  const { shape } = task.selection;
  if (shape === 'packed' || shape === 'envelope') return new RecordLines(shape === 'packed');
  return shape === 'jsonBytes' ? new JsonLines(task) : undefined;
}

class BlockFilter {
  readonly run: Run;
  readonly lines: JsonLines | RecordLines | undefined;
  readonly #task: FilterTask;
  readonly #matcher: Matcher;
  readonly #columns: FilterColumn[];
  /** Set where every message in the time range becomes a JSON line, so batches can be copied without testing each record. */
  readonly #copiesBatches: JsonLines | undefined;
  readonly #notBefore: number;
  readonly #notAfter: number;

  constructor(task: FilterTask, matcher: Matcher, columns: FilterColumn[]) {
    const { from, to, units } = task.block;
    const tally = { scanned: 0, ruledOut: 0, undecodable: 0, filterErrors: 0 };
    this.run = { from, to, units, ...tally, hits: [], problems: [], times: null, weight: 0 };
    this.lines = linesFor(task);
    this.#task = task;
    this.#matcher = matcher;
    this.#columns = columns;
    const takesAll = columns.length === 0 && matcher.matchesEverything;
    this.#copiesBatches = takesAll && this.lines instanceof JsonLines ? this.lines : undefined;
    this.#notBefore = task.selection.notBefore ?? -Infinity;
    this.#notAfter = task.selection.notAfter ?? Infinity;
  }

  /** Records the times that the scan has covered. Gives false for messages wholly outside its time range. */
  #coverTimes({ earliestTime, latestTime }: Pick<Batch, 'earliestTime' | 'latestTime'>): boolean {
    if (latestTime === NO_TIME) return this.#notBefore === -Infinity && this.#notAfter === Infinity;
    if (latestTime < this.#notBefore || earliestTime > this.#notAfter) return false;
    const { run } = this;
    run.times = {
      earliest: Math.min(run.times?.earliest ?? Infinity, Math.max(earliestTime, this.#notBefore)),
      latest: Math.max(run.times?.latest ?? -Infinity, Math.min(latestTime, this.#notAfter)),
    };
    return true;
  }

  takePassedOver({ passedOver }: Block): void {
    if (!passedOver || !this.#coverTimes(passedOver)) return;
    this.run.scanned += passedOver.count;
    this.run.ruledOut += passedOver.count;
  }

  takeBatch(batch: Batch, codec: RecordCodec): void {
    if (!this.#coverTimes(batch)) return;
    const { earliestTime, latestTime, schemaVersion } = batch;
    const { run } = this;
    const thorough = run.scanned < this.#task.thoroughMessages;
    const isWhollyInRange = earliestTime >= this.#notBefore && latestTime <= this.#notAfter;
    if (isWhollyInRange && this.#task.selection.shape === 'count') {
      run.scanned += batch.count;
      return;
    }
    if (!thorough && isWhollyInRange && this.#matcher.rulesOutBatch(batch, codec)) {
      run.scanned += batch.count;
      run.ruledOut += batch.count;
      return;
    }
    const cursor = isWhollyInRange && this.#copiesBatches && isRaw(codec) ? batch.cursor?.() : undefined;
    if (cursor) {
      run.scanned += batch.count;
      return this.#copiesBatches?.addAll(cursor, new Candidate(cursor.common, this.#task, schemaVersion, codec));
    }
    for (const record of batch.records()) {
      if (record.publishedAt < this.#notBefore || record.publishedAt > this.#notAfter) continue;
      run.scanned++;
      this.#takeRecord(new Candidate(record, this.#task, schemaVersion, codec), thorough);
    }
  }

  #takeRecord(candidate: Candidate, thorough: boolean): void {
    const matcher = this.#matcher;
    const isSelected = matcher.passesExactTests(candidate);
    const hasText = isSelected && matcher.findsText(candidate);
    // An unreadable message may have lost the key and headers by which it would be selected.
    const mayBeSelected = candidate.record.unreadable !== undefined || (!isSelected && matcher.mayHideKey(candidate));
    const mustDecode = thorough || mayBeSelected || (isSelected && matcher.mayMissInKey(candidate));
    const isExcluded =
      !mustDecode && (!isSelected || (candidate.codec.textual && (!hasText || matcher.filterCannotHold(candidate))));
    // Text that the bytes of a binary value lack may still be in it.
    if (isExcluded && !(isSelected && candidate.hasBinaryValue)) {
      this.run.ruledOut++;
      return;
    }
    if (!mustDecode && hasText && matcher.failsByNamedFields(candidate)) {
      this.run.ruledOut++;
      return;
    }
    let matches = false;
    let filterError: string | undefined;
    try {
      matches = hasText && (matcher.filter?.test(candidate) ?? true);
    } catch (error) {
      filterError = messageOf(error);
    }
    const lacksText = isSelected && !hasText;
    if (candidate.decodeError !== undefined) {
      this.run.undecodable++;
      const isUnknown = lacksText || filterError !== undefined || mayBeSelected;
      this.#noteProblem(candidate, isUnknown && !matches ? 'undecodable' : undefined);
    } else if (!matches && (lacksText || candidate.wasValueRead) && candidate.isOpaque) {
      this.#noteProblem(candidate, 'opaque', lacksText ? undefined : { filterError: OPAQUE_VALUE });
    } else if (!matches && (mayBeSelected || matcher.missedInKey(candidate, lacksText))) {
      this.#noteProblem(candidate, 'opaque', { filterError: OPAQUE_KEY });
    } else if (filterError !== undefined) {
      this.run.filterErrors++;
      this.#noteProblem(candidate, 'filterErrors', { filterError });
    }
    if (matches) this.#keep(candidate);
  }

  #noteProblem(candidate: Candidate, unsearched: keyof Unsearched | undefined, cause?: { filterError: string }): void {
    const { run } = this;
    if (unsearched) (run.unsearched ??= addUnsearched(undefined, {}))[unsearched]++;
    if (run.problems.length < this.#task.problemsWanted) run.problems.push({ ...toRow(candidate), ...cause });
  }

  #keepCell(candidate: Candidate): void {
    const { offset, publishedAt } = candidate.record;
    const message = this.#columns[0]?.cell(candidate) ?? null;
    this.run.hits.push({ offset, time: publishedAt, message });
    this.run.weight += message?.length ?? 0;
  }

  #keep(candidate: Candidate): void {
    const { shape } = this.#task.selection;
    if (shape === 'count') return;
    if (shape === 'cell') return this.#keepCell(candidate);
    const cells = this.#columns.length > 0 ? this.#columns.map((column) => column.cell(candidate)) : undefined;
    if (this.lines) return this.lines.add(candidate, cells);
    const whole = shape !== 'row';
    const message = whole ? toMessage(candidate) : toRow(candidate);
    if (cells) {
      const shorten = (cell: string | null): string | null =>
        cell !== null && cell.length > ROW_CELL_LENGTH ? `${cell.slice(0, ROW_CELL_LENGTH).toWellFormed()}…` : cell;
      message.cells = whole ? cells : cells.map(shorten);
    }
    const shaped = shape === 'jsonl' || shape === 'csv' ? exportLine(shape, message) : message;
    this.run.hits.push({ offset: candidate.record.offset, time: candidate.record.publishedAt, message: shaped });
    this.run.weight += weightOf(message);
  }
}

/** Finds what a task selects in its block. */
export async function filterBlock(task: FilterTask, unpack: Unpacker): Promise<Run> {
  const { selection } = task;
  const codecs = await BlockCodecs.of(task);
  const blockFilter = new BlockFilter(
    task,
    await matcherFor(selection.criteria),
    await columnsFor(selection.columns ?? []),
  );
  for (const batch of unpack(task.block)) {
    const codec = codecs.for(batch);
    if (codec) blockFilter.takeBatch(batch, codec);
  }
  blockFilter.takePassedOver(task.block);
  Object.assign(blockFilter.run, codecs.found);
  const lines = blockFilter.lines?.finish();
  return lines ? { ...blockFilter.run, lines, weight: lines.bytes.length } : blockFilter.run;
}
