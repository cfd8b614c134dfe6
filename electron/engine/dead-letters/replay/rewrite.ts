import { REPLAY_HEADER } from '../../../../shared/model/dead-letter.ts';
import type { ReplayStep } from '../../../../shared/model/dead-letter.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import { offered } from '../../../brokers/adapter.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import type { RawRecord } from '../../../brokers/block.ts';
import { compileEditor } from '../../../codecs/editing/editor.ts';
import { checkedJson, parseFieldPath } from '../../../codecs/editing/field-path.ts';
import type { Editor } from '../../../codecs/editing/editor.ts';
import { decodingsOf } from '../examine.ts';
import { copyMark, positionOf } from '../letter.ts';
import type { Letter, SchemaRef } from '../letter.ts';
import type { MessageSet } from '../message-set.ts';
import { conventionsOf } from '../records.ts';

export type EditableContent = Pick<RawRecord, 'value' | 'headers'>;
type Apply = (content: EditableContent, editor: () => Editor) => EditableContent;

function compile(step: ReplayStep): Apply {
  if (step.kind === 'filter') return (content) => content;
  if (step.kind === 'setField') {
    const [field, json] = [parseFieldPath(step.path), checkedJson(step.path, step.value)];
    return ({ value, headers }, editor) => ({ headers, value: editor().set(value, field, json) });
  }
  const added: EditableContent['headers'] = step.kind === 'setHeader' ? [[step.name, Buffer.from(step.value)]] : [];
  return ({ value, headers }) => ({ value, headers: [...headers.filter(([name]) => name !== step.name), ...added] });
}

/** Turns a letter into its copy: the edit, the steps in their order, and last the headers that are Weir's to change. */
export class Rewriter {
  readonly changesValues: boolean;
  readonly #messageSet: MessageSet;
  readonly #steps: Apply[];
  readonly #edit: string | undefined;
  readonly #setHeaders: Set<string>;
  readonly #editors = new Map<string | null, Map<SchemaRef | null, Editor>>();
  readonly #removed = new Map<string, boolean>();
  #targets: Topic[] = [];

  constructor(messageSet: MessageSet, steps: ReplayStep[], edit: string | undefined) {
    this.#messageSet = messageSet;
    this.#steps = steps.map(compile);
    this.#edit = edit;
    this.#setHeaders = new Set(steps.flatMap((step) => (step.kind === 'setHeader' ? [step.name] : [])));
    this.changesValues = edit !== undefined || steps.some(({ kind }) => kind === 'setField');
  }

  /** Fetches the schemas that changing these letters' values needs. */
  async prepare(letters: Letter[], signal: AbortSignal): Promise<void> {
    for (const letter of this.changesValues ? letters : []) {
      const { source, schema } = letter;
      const editors = this.#editors.get(source) ?? new Map<SchemaRef | null, Editor>();
      if (editors.has(schema)) continue;
      const { decodings, override } = await decodingsOf(
        this.#messageSet,
        letter,
        schema ? [schema.version] : [],
        signal,
      );
      const decoding = (schema && decodings[schema.version]) ?? {};
      const chosen = override?.value?.format === 'bytes' ? undefined : (override?.value ?? decoding.value);
      if (decoding.unsupported && !override?.value) throw new WeirError('UNSUPPORTED', decoding.unsupported);
      this.#editors.set(source, editors.set(schema, await compileEditor(chosen, decoding.inlineKey === true)));
    }
  }

  setTargets(targets: Topic[]): void {
    this.#targets = targets;
  }

  /** Whether the copies lose this header, because a convention added it or a broker would obey it. */
  removes(name: string): boolean {
    let removes = this.#removed.get(name);
    if (removes === undefined) {
      const { topics } = this.#messageSet;
      const isControl = (topic: Topic): boolean => offered(topic, 'deadLetters')?.isControlHeader?.(name) ?? false;
      const isOwned = name === REPLAY_HEADER || topics.flatMap(conventionsOf).some((each) => each.owns(name));
      removes = !this.#setHeaders.has(name) && (isOwned || [...topics, ...this.#targets].some(isControl));
      this.#removed.set(name, removes);
    }
    return removes;
  }

  /** The letter after the edit and the first `count` steps. Throws if its value cannot be changed as asked. */
  upTo(count: number, letter: Letter, record: EditableContent): EditableContent {
    const editor = (): Editor => this.#editors.get(letter.source)!.get(letter.schema)!;
    let content = record;
    if (this.#edit !== undefined)
      content = { headers: record.headers, value: editor().replace(record.value, this.#edit) };
    for (let index = 0; index < count; index++) content = this.#steps[index]!(content, editor);
    return content;
  }

  copyOf(letter: Letter, record: EditableContent): EditableContent {
    const { value, headers } = this.upTo(this.#steps.length, letter, record);
    const kept = headers.filter(([name]) => !this.removes(name));
    if (this.#targets.some((topic) => offered(topic, 'publish')?.unmarked)) return { value, headers: kept };
    kept.push([REPLAY_HEADER, Buffer.from(copyMark(letter.storedIn.summary.name, positionOf(letter)))]);
    return { value, headers: kept };
  }
}

export function withContent(record: RawRecord, { value, headers }: EditableContent): RawRecord {
  const { offset, publishedAt, eventAt, key, state, orderingKey, producer, transactionId, details, unreadable } =
    record;
  const stored = { offset, publishedAt, state, producer, transactionId, details, unreadable };
  const { subject, rank } = record;
  return { ...stored, subject, rank, eventAt, key, orderingKey, value, headers };
}
