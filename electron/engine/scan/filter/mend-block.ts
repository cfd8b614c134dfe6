// The hit shape `mended`: what a replay's edits and steps make of each record, and how well each step fitted.
import type { ReplayStep } from '../../../../shared/model/dead-letter.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import type { Failure } from '../../../../shared/model/errors.ts';
import type { Decoding } from '../../../../shared/model/schema.ts';
import type { RawRecord, Unpacker } from '../../../brokers/block.ts';
import { parseExactJson } from '../../../codecs/decoding/decoder.ts';
import { compileEditor } from '../../../codecs/editing/editor.ts';
import type { Editor } from '../../../codecs/editing/editor.ts';
import { compileValidator, explaining } from '../../../codecs/encoding/message-codec.ts';
import type { JsonValidator } from '../../../codecs/encoding/json-schema.ts';
import { Log } from '../../../log/log.ts';
import type { FilterTask, Hit, Mended, Mending, MissingName, Run, StepNote } from '../task.ts';
import { cached } from './cached.ts';
import { Candidate } from './candidate.ts';
import { codecFor, decodingIn } from './codec.ts';
import { pack, withContent } from './packed.ts';
import { compileStep } from './steps.ts';
import type { CompiledStep, EditableContent } from './steps.ts';
import { missingKeyOf, unquotedFailure } from './unquoted.ts';

const log = new Log('scan');

const JSON_STRUCTURE = /^\s*[[{]/;

const stepsFor = cached((steps: ReplayStep[]) => Promise.all(steps.map(compileStep)));

/** The editor is behind a function, because a schema that cannot be used fails only the steps that change a value. */
const editorFor = cached(async (decoding: Decoding): Promise<() => Editor> => {
  try {
    if (decoding.unsupported) throw new WeirError('UNSUPPORTED', decoding.unsupported);
    const editor = await compileEditor(decoding.value, decoding.inlineKey === true);
    return () => editor;
  } catch (error) {
    return () => {
      throw error;
    };
  }
});

const validatorFor = cached((decoding: Decoding) =>
  compileValidator(decoding.value).catch(log.drop('Could not use a JSON Schema, so edits are not held against it')),
);

/** Without a schema nothing refuses an edit, yet a consumer of JSON will. */
function editProblem(before: Candidate, text: string): string | undefined {
  if (text.trim() === '') return 'is empty.';
  if (!JSON_STRUCTURE.test(text) && !wasJson(before)) return undefined;
  try {
    parseExactJson(text);
    return undefined;
  } catch (error) {
    // Text such as "[WARN] late" was never JSON.
    return wasJson(before) || text.trimStart().startsWith('{')
      ? `breaks the format. ${unquotedFailure(error).message}`
      : undefined;
  }
}

function wasJson(message: Candidate): boolean {
  if (message.decodeError !== undefined) return false;
  const { value } = message;
  return typeof value === 'object' && value !== null && !(value instanceof Uint8Array);
}

function changed(message: Candidate, content: Partial<EditableContent>): Candidate {
  if (!('value' in content) && !content.headers) return message;
  const { record, source, schemaVersion, codec } = message;
  const next: RawRecord = withContent(record, { value: record.value, headers: record.headers, ...content });
  return new Candidate(next, source, schemaVersion ?? undefined, codec);
}

function failureOf(step: CompiledStep, message: Candidate, error: unknown): Failure {
  const failure = unquotedFailure(error, step.names);
  const key = missingKeyOf(error);
  const cause = key === undefined || message.decodeError !== undefined ? undefined : step.whyFieldless?.(message, key);
  return cause === undefined ? failure : { ...failure, message: cause };
}

class BlockMender {
  readonly #steps: CompiledStep[];
  readonly #edits: Record<string, string>;
  readonly #isReview: boolean;
  /** A block's records have much the same names, and each crosses to the main thread once. */
  readonly #namesSent = new Set<string>();

  constructor(steps: CompiledStep[], { edits, isReview }: Mending) {
    this.#steps = steps;
    this.#edits = edits;
    this.#isReview = isReview;
  }

  mend(stored: Candidate, editor: () => Editor, validate: JsonValidator | undefined): Mended {
    const notes: StepNote[] = [];
    const edit = this.#edits[stored.record.offset];
    let message = stored;
    let problem: string | undefined;
    let lastChange: number | 'edit' = 'edit';
    try {
      if (edit !== undefined) message = changed(stored, { value: editor().replace(stored.record.value, edit) });
      if (edit !== undefined && this.#isReview) problem = editProblem(stored, edit);
    } catch (error) {
      return { notes, stop: { step: 'edit', failure: unquotedFailure(error) } };
    }
    for (const [index, step] of this.#steps.entries()) {
      try {
        const content = step.apply(message, editor);
        if (!content) return { notes, editProblem: problem, stop: { step: index } };
        if (this.#isReview) this.#noteFit(notes, index, message);
        if ('value' in content) lastChange = index;
        message = changed(message, content);
      } catch (error) {
        const missing = this.#missingOnFailure(index, message);
        return {
          notes,
          editProblem: problem,
          stop: { step: index, failure: failureOf(step, message, error), missing },
        };
      }
    }
    try {
      // Only the end result has to fit, since one step may remove what the next puts back.
      const value = message.record.value === stored.record.value ? undefined : message.decoded('value');
      if (validate && value !== undefined) explaining('value', () => validate(value));
    } catch (error) {
      return { notes, editProblem: problem, stop: { step: lastChange, failure: unquotedFailure(error) } };
    }
    if (this.#isReview) return { notes, editProblem: problem };
    return { notes, copy: pack(message.record, message.schemaVersion, true).toString('latin1') };
  }

  #noteFit(notes: StepNote[], step: number, message: Candidate): void {
    const missing = this.#steps[step]!.missingSubject?.(message);
    if (missing) notes.push({ step, missing: this.#withNewNames(step, missing) });
    else if (this.#steps[step]!.overwrites?.(message)) notes.push({ step, overwrites: true });
  }

  #missingOnFailure(index: number, message: Candidate): MissingName | undefined {
    const step = this.#steps[index]!;
    try {
      const missing = step.missingOperand?.(message) ?? step.missingSubject?.(message);
      return missing && this.#withNewNames(index, missing);
    } catch {
      // The value cannot be read at all, which the step's own failure says.
      return undefined;
    }
  }

  #withNewNames(step: number, missing: MissingName): MissingName {
    const isNew = (other: string): boolean => {
      const { size } = this.#namesSent;
      return this.#namesSent.add(`${step} ${missing.parent} ${missing.name} ${other}`).size > size;
    };
    return { ...missing, others: missing.others.filter(isNew) };
  }
}

export async function mendBlock(task: FilterTask, unpack: Unpacker): Promise<Run> {
  const { selection, block } = task;
  const mender = new BlockMender(await stepsFor(selection.mending!.steps), selection.mending!);
  const hits: Hit<'mended'>[] = [];
  for (const [version, batches] of Map.groupBy(unpack(block), ({ schemaVersion }) => schemaVersion)) {
    const decoding = decodingIn(task, version);
    const [codec, editor, validate] = await Promise.all([
      codecFor(decoding),
      editorFor(decoding),
      validatorFor(decoding),
    ]);
    for (const record of batches.flatMap((batch) => [...batch.records()])) {
      const message = mender.mend(new Candidate(record, task, version, codec), editor, validate);
      hits.push({ offset: record.offset, time: record.publishedAt, message });
    }
  }
  const counts = { scanned: hits.length, ruledOut: 0, undecodable: 0, filterErrors: 0 };
  return { from: block.from, to: block.to, units: block.units, ...counts, hits, problems: [], times: null, weight: 0 };
}
