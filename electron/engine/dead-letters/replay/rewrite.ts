import { REPLAY_HEADER } from '../../../../shared/model/dead-letter.ts';
import type { ReplayStep } from '../../../../shared/model/dead-letter.ts';
import { fromFailure, toFailure } from '../../../../shared/model/errors.ts';
import type { Failure } from '../../../../shared/model/errors.ts';
import { offered } from '../../../brokers/adapter.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import { PackedRecord } from '../../scan/filter/packed.ts';
import { compileStep } from '../../scan/filter/steps.ts';
import type { EditableContent } from '../../scan/filter/steps.ts';
import type { Mended } from '../../scan/task.ts';
import { examine, examineAll } from '../examine.ts';
import type { Examination } from '../examine.ts';
import { markOf, positionOf } from '../letter.ts';
import type { Letter } from '../letter.ts';
import type { MessageSet } from '../message-set.ts';
import { nounOf } from '../noun.ts';
import { StepReview } from './step-review.ts';

/** A letter as it is stored, because its edit or a step failed on it. */
export class UnmendedRecord extends PackedRecord {
  readonly failure: Failure;

  constructor({ bytes, offset, publishedAt }: PackedRecord, failure: Failure) {
    super(bytes, offset, publishedAt);
    this.failure = failure;
  }
}

/** Refuses a step that is not valid, before anything is read for it. */
export async function checkSteps(steps: ReplayStep[]): Promise<void> {
  for (const [index, step] of steps.entries()) {
    try {
      await compileStep(step);
    } catch (error) {
      const failure = toFailure(error);
      throw fromFailure({ ...failure, message: `Step ${index + 1}: ${failure.message}` });
    }
  }
}

/**
 * Turns a letter into its copy: the edit, the steps in their order, and last the headers that are Weir's to change.
 * Edits and steps run in the scan's workers, for the plan and again for sending. They depend on nothing but the letter,
 * so both runs agree.
 */
export class Rewriter {
  /** The new value of each letter that was edited by hand, as the plan found it. */
  readonly edits: ReadonlyMap<Letter, string>;
  /** What `review` found. */
  warnings: string[] = [];
  readonly #messageSet: MessageSet;
  readonly #steps: ReplayStep[];
  readonly #changesAll: boolean;
  readonly #setHeaders: Set<string>;
  readonly #removed = new Map<string, boolean>();
  #targets: Topic[] = [];

  constructor(messageSet: MessageSet, steps: ReplayStep[], edits: ReadonlyMap<Letter, string>) {
    this.edits = edits;
    this.#messageSet = messageSet;
    this.#steps = steps;
    this.#changesAll = steps.some(({ kind }) => kind !== 'filter');
    this.#setHeaders = new Set(
      steps.flatMap((step) => ('name' in step && step.kind !== 'removeHeader' ? step.name : [])),
    );
  }

  changes(letter: Letter): boolean {
    return this.#changesAll || this.edits.has(letter);
  }

  /** Tries the edits and the steps on every letter. Gives those that a filter leaves out, each with the reason. */
  async review(letters: Letter[], signal: AbortSignal): Promise<Map<Letter, string>> {
    const leftOut = new Map<Letter, string>();
    if (this.#steps.length === 0 && this.edits.size === 0) return leftOut;
    const review = new StepReview(this.#steps, nounOf(this.#messageSet));
    const reasons = this.#steps.map((_, index) => `Left out by step ${index + 1}`);
    const tried = this.#steps.length > 0 ? letters : letters.filter((letter) => this.edits.has(letter));
    for await (const { matches } of examine(this.#messageSet, tried, this.#examination(true), signal)) {
      for (const { letter, message } of matches) {
        const step = review.add(positionOf(letter), message);
        if (step !== undefined) leftOut.set(letter, reasons[step]!);
      }
    }
    if (tried.length === letters.length) review.checkSomeRemain();
    this.warnings = review.warnings();
    return leftOut;
  }

  /** The letters' content after their edits and the steps. */
  async records(letters: Letter[], signal: AbortSignal): Promise<PackedRecord[]> {
    const stored = await this.#messageSet.records(letters);
    if (!this.#changesAll && this.edits.size === 0) return stored;
    const changing = letters.filter((letter) => this.changes(letter));
    const { matches } = await examineAll(this.#messageSet, changing, this.#examination(false), signal);
    const mended = new Map(matches.map(({ letter, message }) => [letter, message]));
    return letters.map((letter, index) =>
      this.changes(letter) ? toRecord(stored[index]!, mended.get(letter)!) : stored[index]!,
    );
  }

  setTargets(targets: Topic[]): void {
    this.#targets = targets;
    this.#removed.clear();
  }

  /** Whether the copies lose this header, because the failure added it or a broker would obey it. */
  removes(name: string): boolean {
    let removes = this.#removed.get(name);
    if (removes === undefined) {
      const { topics, reader } = this.#messageSet;
      const isControl = (topic: Topic): boolean => offered(topic, 'deadLetters')?.isControlHeader?.(name) ?? false;
      const isOwned = name === REPLAY_HEADER || reader.owns(name);
      removes = !this.#setHeaders.has(name) && (isOwned || [...topics, ...this.#targets].some(isControl));
      this.#removed.set(name, removes);
    }
    return removes;
  }

  /** `record` is what `records` gave. Throws if the letter could not be changed as asked. */
  copyOf(letter: Letter, record: PackedRecord): EditableContent {
    if (record instanceof UnmendedRecord) throw fromFailure(record.failure);
    const { value, headers } = record;
    const kept = headers.filter(([name]) => !this.removes(name));
    if (this.#targets.some((topic) => offered(topic, 'publish')?.unmarked)) return { value, headers: kept };
    kept.push([REPLAY_HEADER, Buffer.from(markOf(letter))]);
    return { value, headers: kept };
  }

  #examination(isReview: boolean): Examination<'mended'> {
    const editsOf = (letters: Letter[]): Record<string, string> =>
      Object.fromEntries(letters.filter((one) => this.edits.has(one)).map((one) => [one.offset, this.edits.get(one)!]));
    return {
      criteria: {},
      shape: 'mended',
      mendingOf: (letters) => ({ steps: this.#steps, edits: editsOf(letters), isReview }),
    };
  }
}

function toRecord(stored: PackedRecord, { copy, stop }: Mended): PackedRecord {
  if (copy !== undefined) return new PackedRecord(Buffer.from(copy, 'latin1'), stored.offset, stored.publishedAt);
  const failure = stop?.failure ?? {
    code: 'PLAN_STALE',
    message: 'A filter that it passed in the plan leaves it out.',
  };
  return new UnmendedRecord(stored, failure);
}
