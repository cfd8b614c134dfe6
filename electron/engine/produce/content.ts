import { isDeepStrictEqual } from 'node:util';
import type { MessageDraft } from '../../../shared/model/produce.ts';
import type { DecoderSpec } from '../../../shared/model/schema.ts';
import { Misfit, UnknownField } from '../../codecs/encoding/scalars.ts';
import type { Binding, Composer } from './composer.ts';
import { cellAsJson } from './formats/cell.ts';
import type { Content, FileMessage } from './formats/reader.ts';

type Side = 'key' | 'value';

const DECODED = { key: 'decodedKey', value: 'decodedValue' } as const;
/** Stands for a key or value that is one cell. No column has this name. */
const WHOLE = '';

/** Whether the stored bytes are the text or the JSON itself, with nothing around it. */
function isStoredAs(form: 'text' | 'json', spec: DecoderSpec | undefined): boolean {
  if (!spec) return form === 'text';
  return isDeepStrictEqual(spec, form === 'text' ? { format: 'primitive', type: 'string' } : { format: 'json' });
}

/** What a cell could spell. That an empty cell of a column must be null says nothing of one that holds 12345. */
function kindOf(cell: string): string {
  return /^\s*(|true|false|null)\s*$/i.exec(cell)?.[1]!.toLowerCase() ?? 'other';
}

function cellOf(content: Content | undefined, column: string): string | undefined {
  if (!content || 'json' in content) return undefined;
  return 'cell' in content ? content.cell : content.row.find(({ name }) => name === column)?.cell;
}

/** Makes the records of a file into drafts for one topic, by what that topic's schema asks for. */
export class ContentFitter {
  readonly #composer: Composer;
  /** By column, the kinds of cell that the schema would not take as text. */
  readonly #typed: Record<Side, Map<string, Set<string>>> = { key: new Map(), value: new Map() };
  /** The columns whose empty cell fits neither as text nor as null, and so is no field. */
  readonly #absentIfEmpty = new Set<string>();
  /** Set once the value's schema has shown that it has no field for the key's column. */
  #leavesKeyOut = false;

  constructor(composer: Composer) {
    this.#composer = composer;
  }

  /** A misfit that no other reading of a cell mends is left for the composer to name. */
  fit(message: FileMessage, binding: Binding): MessageDraft {
    if (!message.key && !message.value) return message.draft;
    const hasCells = [message.key, message.value].some((content) => content && !('json' in content));
    for (;;) {
      const draft = {
        ...message.draft,
        ...this.#fieldsOf('key', message.key, binding),
        ...this.#fieldsOf('value', message.value, binding),
      };
      const hasSchema = binding.decoding.key ?? binding.decoding.value;
      if (!hasCells || !hasSchema || !this.#retypeMisfit(message, draft, binding)) return draft;
    }
  }

  #fieldsOf(side: Side, content: Content | undefined, { decoding }: Binding): Partial<MessageDraft> {
    if (!content) return {};
    const spec = decoding[side];
    const isApart = !decoding.inlineKey && (decoding.unsupported ?? decoding.keyUnsupported) === undefined;
    if ('cell' in content && isApart && isStoredAs('text', spec)) return { [side]: { text: content.cell } };
    const json = this.#jsonOf(side, content, spec);
    // A JSON key goes to the composer, since the topic may have it in another spelling.
    const isOwnBytes = isStoredAs('text', spec) || (side === 'value' && isStoredAs('json', spec));
    if (!isApart || !isOwnBytes) return { [DECODED[side]]: json };
    return { [side]: json === 'null' ? null : { text: json } };
  }

  #jsonOf(side: Side, content: Content, spec: DecoderSpec | undefined): string {
    const jsonOfCell = (cell: string, asJson: boolean): string =>
      (asJson ? cellAsJson(cell) : undefined) ?? JSON.stringify(cell);
    const isTyped = (column: string, cell: string): boolean =>
      this.#typed[side].get(column)?.has(kindOf(cell)) ?? false;
    const holdsJson = (spec?.format === 'chain' ? spec.data : spec)?.format === 'json';
    if ('json' in content) return content.json;
    if ('cell' in content) return jsonOfCell(content.cell, holdsJson || isTyped(WHOLE, content.cell));
    const isLeftOut = (name: string, cell: string): boolean =>
      (this.#leavesKeyOut && name === content.keyColumn) || (kindOf(cell) === '' && this.#absentIfEmpty.has(name));
    const fields = content.row
      .filter(({ name, cell }) => !isLeftOut(name, cell))
      .map(({ name, cell, json }) => `${JSON.stringify(name)}:${json ?? jsonOfCell(cell, isTyped(name, cell))}`);
    return `{${fields.join(',')}}`;
  }

  /** Whether a cell was found that does not fit as text, and that can yet be read in another way. */
  #retypeMisfit(message: FileMessage, draft: MessageDraft, binding: Binding): boolean {
    try {
      const { key, value } = this.#composer.compose(draft, binding);
      binding.codec.check(key, value);
      return false;
    } catch (error) {
      if (!(error instanceof Error && error.cause instanceof Misfit)) return false;
      const side = error.message.startsWith('key') ? 'key' : 'value';
      const column = 'row' in (message[side] ?? {}) ? String(error.cause.path[0] ?? WHOLE) : WHOLE;
      const cell = cellOf(message[side], column);
      const kinds = this.#typed[side].get(column) ?? new Set();
      if (cell === undefined) return false;
      if (error.cause instanceof UnknownField && error.cause.path.length === 1)
        return this.#leaveKeyOut(message[side], column);
      if (kinds.has(kindOf(cell))) {
        if (column === WHOLE || kindOf(cell) !== '' || this.#absentIfEmpty.has(column)) return false;
        this.#absentIfEmpty.add(column);
        return true;
      }
      this.#typed[side].set(column, kinds.add(kindOf(cell)));
      return true;
    }
  }

  /** The key's column is sent as the key. Any other that the schema lacks would be lost, and stays an error. */
  #leaveKeyOut(content: Content | undefined, column: string): boolean {
    if (this.#leavesKeyOut || !content || !('row' in content) || content.keyColumn !== column) return false;
    this.#leavesKeyOut = true;
    return true;
  }
}
