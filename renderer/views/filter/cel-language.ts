import type { Completion, CompletionContext, CompletionResult } from '@codemirror/autocomplete';
import { Decoration, EditorView, MatchDecorator, ViewPlugin } from '@codemirror/view';
import type { DecorationSet, ViewUpdate } from '@codemirror/view';
import { describeTypes } from '../../../shared/model/search.ts';
import type { SampledField } from '../../../shared/model/search.ts';

const MESSAGE_FIELDS = ['key', 'value', 'headers', 'topic', 'part', 'position', 'publishedAt', 'eventAt', 'producer'];
const FUNCTIONS = ['has', 'size', 'timestamp', 'duration', 'int', 'double', 'string', 'sha256'];
const METHODS = ['contains', 'startsWith', 'endsWith', 'matches', 'exists', 'all'];
const STRING = /"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?/g;

const colours = new MatchDecorator({
  regexp: new RegExp(`(${STRING.source})|\\b(\\d[\\d.]*)|\\b(?:true|false|null|in)\\b`, 'g'),
  decoration: ([, text, number]) => Decoration.mark({ class: text ? 'string' : number ? 'number' : 'word' }),
});

export const celColours = ViewPlugin.define(
  (view) => ({
    decorations: colours.createDeco(view),
    update(this: { decorations: DecorationSet }, update: ViewUpdate) {
      this.decorations = colours.updateDeco(update, this.decorations);
    },
  }),
  { decorations: (plugin) => plugin.decorations },
);

function isInString({ state, pos }: CompletionContext): boolean {
  return [...state.sliceDoc(0, pos).concat(' ').matchAll(STRING)].some((match) => match.index + match[0].length > pos);
}

/** Offers whole paths, so that `stat` finds `value.status`, and methods after a path that is known. */
export function completeCel(
  context: CompletionContext,
  fields: SampledField[],
  language = 'filter',
): CompletionResult | null {
  const word = context.matchBefore(/[A-Za-z_][\w.]*/);
  if ((!word && !context.explicit) || isInString(context)) return null;
  const owner = word?.text.slice(0, Math.max(0, word.text.lastIndexOf('.')));
  const isLeaf = fields.some(({ path }) => path === owner) && !fields.some(({ path }) => path.startsWith(`${owner}.`));
  const call = (name: string): Completion => ({ label: name, apply: `${name}(`, detail: 'function', boost: -2 });
  const options = [
    ...fields.map((field) => ({ label: field.path, detail: describeTypes(field) })),
    ...MESSAGE_FIELDS.filter((name) => !fields.some(({ path }) => path === name)).map((label) => ({
      label,
      boost: -1,
    })),
    ...FUNCTIONS.map(call),
    ...(language === 'value' ? [call('decimal')] : []),
    ...(isLeaf ? METHODS.map((method) => call(`${owner}.${method}`)) : []),
  ];
  return { from: word?.from ?? context.pos, options };
}

export const celTheme = EditorView.theme({
  '&': { fontSize: '12px' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { fontFamily: 'var(--mono)', fontVariantLigatures: 'none', lineHeight: '18px', maxHeight: '120px' },
  '.cm-content': { padding: '4px 0', caretColor: 'var(--text)' },
  '.cm-line': { padding: '0 1px' },
  '.cm-placeholder': { color: 'var(--muted)' },
  '.string': { color: 'var(--syntax-string)' },
  '.number': { color: 'var(--syntax-number)' },
  '.word': { color: 'var(--syntax-word)' },
  '.problem': {
    textDecoration: 'underline wavy var(--danger)',
    textDecorationSkipInk: 'none',
    textUnderlineOffset: '3px',
  },
  '.cm-tooltip': {
    padding: '4px',
    border: '1px solid var(--line-strong)',
    borderRadius: '8px',
    background: 'var(--raised)',
    boxShadow: 'var(--shadow)',
  },
  '.cm-tooltip.cm-tooltip-autocomplete > ul': { maxHeight: '240px', fontFamily: 'var(--mono)' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul > li': {
    display: 'flex',
    gap: '24px',
    padding: '0 8px',
    borderRadius: '5px',
    lineHeight: '24px',
  },
  '.cm-tooltip-autocomplete ul li[aria-selected]': { background: 'var(--accent-soft)', color: 'var(--accent)' },
  '.cm-completionMatchedText': { fontWeight: '700', textDecoration: 'none' },
  '.cm-completionDetail': { marginLeft: 'auto', color: 'var(--muted)', fontFamily: 'var(--sans)', fontStyle: 'normal' },
});
