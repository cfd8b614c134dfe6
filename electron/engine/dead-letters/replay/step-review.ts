import type { ReplayStep } from '../../../../shared/model/dead-letter.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import type { Failure } from '../../../../shared/model/errors.ts';
import { formatPath } from '../../../codecs/editing/field-path.ts';
import type { Mended, MissingName } from '../../scan/task.ts';
import { nearest } from '../../text/nearest.ts';
import { counted } from '../../text/words.ts';

/** The names of a map can be as many as the messages. */
const MAX_NAMES_COMPARED = 2000;
const EDIT_WARNINGS_SHOWN = 5;

/** The names that messages have in place of one that they lack. */
class NearbyNames {
  #first: MissingName | undefined;
  readonly #names = new Set<string>();

  add(missing: MissingName): void {
    this.#first ??= missing;
    if (missing.parent !== this.#first.parent || missing.name !== this.#first.name) return;
    for (const name of missing.others) if (this.#names.size < MAX_NAMES_COMPARED) this.#names.add(name);
  }

  nearest(): { name: string; isLikely: boolean } | undefined {
    if (typeof this.#first?.name !== 'string' || this.#names.size === 0) return undefined;
    const { parent, name } = this.#first;
    const { word, isLikely } = nearest(name, [...this.#names]);
    return { name: parent === 'headers' ? word : formatPath(parent, [word]), isLikely };
  }
}

class StepTally {
  reached = 0;
  lacking = 0;
  overwritten = 0;
  leftOut = 0;
  failed = 0;
  firstFailure: { position: string; failure: Failure } | undefined;
  readonly nearSubject = new NearbyNames();
  readonly nearFailure = new NearbyNames();
}

function subjectOf(step: ReplayStep): string {
  if (step.kind === 'filter') return 'the filter';
  return 'path' in step ? step.path : `the header ${step.name}`;
}

export function sentence(text: string): string {
  return /[.?]$/.test(text) ? text : `${text}.`;
}

function suggestion(names: NearbyNames, always: boolean): string {
  const near = names.nearest();
  return near && (always || near.isLikely) ? ` The nearest name is ${near.name}.` : '';
}

/** The names in a map are data, such as addresses, and nothing tells them from the names of fields. */
export function withoutSuggestion(warning: string): string {
  return warning.replace(/ The nearest name is .*$/s, '');
}

/** Counts how a replay's edits and steps fit each of its messages, and puts that into warnings. */
export class StepReview {
  readonly #steps: ReplayStep[];
  readonly #noun: string;
  readonly #tallies: StepTally[];
  readonly #editWarnings: string[] = [];
  #remaining = 0;
  #failed = 0;
  #firstFailure: { step: number | 'edit'; position: string; failure: Failure } | undefined;

  constructor(steps: ReplayStep[], noun: string) {
    this.#steps = steps;
    this.#noun = noun;
    this.#tallies = steps.map(() => new StepTally());
  }

  /**
   * Gives the index of the filter that leaves the message out, if one does. A message on which any other step fails
   * stays in, so that it fails when sent and holds back its key.
   */
  add(position: string, { notes, stop, editProblem }: Mended): number | undefined {
    if (editProblem) this.#editWarnings.push(`The edit of ${position} ${editProblem}`);
    const last = stop?.step === 'edit' ? -1 : (stop?.step ?? this.#steps.length - 1);
    for (let index = 0; index <= last; index++) this.#tallies[index]!.reached++;
    for (const { step, missing } of notes) {
      const tally = this.#tallies[step]!;
      tally[missing ? 'lacking' : 'overwritten']++;
      if (missing) tally.nearSubject.add(missing);
    }
    const tally = stop && this.#tallies[last];
    if (tally && stop.failure) {
      tally.failed++;
      tally.firstFailure ??= { position, failure: stop.failure };
      if (stop.missing) tally.nearFailure.add(stop.missing);
    }
    if (tally && this.#steps[last]!.kind === 'filter') {
      tally.leftOut++;
      return last;
    }
    this.#remaining++;
    if (!stop?.failure) return undefined;
    this.#failed++;
    this.#firstFailure ??= { step: stop.step, position, failure: stop.failure };
    if (!tally) this.#editWarnings.push(`The edit of ${position} cannot be sent. ${sentence(stop.failure.message)}`);
    return undefined;
  }

  /** Throws if there are messages to send, and none of them can be changed as asked. */
  checkSomeRemain(): void {
    if (!this.#firstFailure || this.#failed < this.#remaining) return;
    const { step, position, failure } = this.#firstFailure;
    const message =
      step === 'edit' ? `The edit of ${position} cannot be sent. ${sentence(failure.message)}` : this.#failing(step)!;
    throw new WeirError(failure.code, message);
  }

  warnings(): string[] {
    const more = this.#editWarnings.length - EDIT_WARNINGS_SHOWN;
    return [
      ...this.#editWarnings.slice(0, EDIT_WARNINGS_SHOWN),
      more > 0 ? `Weir has warnings for ${counted(more, 'more edit')}.` : undefined,
      ...this.#steps.flatMap((_, index) => [this.#failing(index), this.#misfit(index), this.#loss(index)]),
    ].filter((warning) => warning !== undefined);
  }

  #share(count: number, { reached }: StepTally): string {
    if (count < reached) return `${count.toLocaleString('en')} of ${counted(reached, this.#noun)}`;
    return count === 1 ? `the ${this.#noun}` : `all ${counted(count, this.#noun)}`;
  }

  #failing(index: number): string | undefined {
    const [step, tally] = [this.#steps[index]!, this.#tallies[index]!];
    if (!tally.firstFailure) return undefined;
    const { position, failure } = tally.firstFailure;
    const effect = step.kind === 'filter' ? `, which ${tally.failed === 1 ? 'is' : 'are'} left out` : '';
    const near = suggestion(tally.nearFailure, false);
    return `Step ${index + 1} (${subjectOf(step)}) fails on ${this.#share(tally.failed, tally)}${effect}. At ${position}: ${sentence(failure.message)}${near}`;
  }

  #misfit(index: number): string | undefined {
    const [step, tally] = [this.#steps[index]!, this.#tallies[index]!];
    const { reached, lacking, leftOut, failed, nearSubject } = tally;
    if (step.kind === 'filter') {
      const keepsNone = leftOut === reached && failed < reached;
      return keepsNone ? `Step ${index + 1} (the filter) leaves out ${this.#share(reached, tally)}.` : undefined;
    }
    if (lacking === 0) return undefined;
    const adds = 'value' in step || 'expression' in step;
    if (lacking < reached - failed) {
      const effect = adds ? 'so it is added there' : 'where the step changes nothing';
      return `Step ${index + 1}: ${subjectOf(step)} is missing from ${this.#share(lacking, tally)}, ${effect}.${suggestion(nearSubject, false)}`;
    }
    // To add a header is what the step is mostly for, so only a likely slip is worth a warning.
    if (adds && 'name' in step && !nearSubject.nearest()?.isLikely) return undefined;
    const effect = adds ? 'so it is added and nothing is replaced' : 'so the step changes nothing';
    const which = failed > 0 ? `other ${this.#noun}` : this.#noun;
    return `Step ${index + 1}: no ${which} has ${subjectOf(step)}, ${effect}.${suggestion(nearSubject, true)}`;
  }

  #loss(index: number): string | undefined {
    const [step, tally] = [this.#steps[index]!, this.#tallies[index]!];
    if (step.kind === 'setHeader' && step.value === '')
      return `Step ${index + 1} sets ${subjectOf(step)} to an empty value.`;
    if (step.kind !== 'renameField' || tally.overwritten === 0) return undefined;
    return `Step ${index + 1} replaces what ${step.to} holds in ${this.#share(tally.overwritten, tally)}.`;
  }
}
