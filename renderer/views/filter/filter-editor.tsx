import './filter.css';
import { acceptCompletion, autocompletion } from '@codemirror/autocomplete';
import { history, historyKeymap, standardKeymap } from '@codemirror/commands';
import { Compartment } from '@codemirror/state';
import { Decoration, EditorView, keymap, placeholder } from '@codemirror/view';
import { useEffect, useLayoutEffect, useRef } from 'react';
import type { ReactNode, RefObject } from 'react';
import { exampleFilter } from '../../../shared/model/filter-example.ts';
import type { FilterProblem, SampledField } from '../../../shared/model/search.ts';
import { useCall } from '../../state/tasks.ts';
import { clamp } from '../../ui/format.ts';
import { useSettled } from '../../ui/hooks.ts';
import { celColours, celTheme, completeCel } from './cel-language.ts';

interface FilterEditorProps {
  value: string;
  fields: SampledField[];
  onChange: (value: string) => void;
  onEnter?: () => void;
  /** A `value` is an expression of any type, which a replay's step writes into a message. */
  language?: 'filter' | 'value';
  label?: string;
  /** Shown inside the box, before the text. */
  prefix?: string;
  example?: string;
}

const problemMarks = new Compartment();
const example = new Compartment();

function createEditor(host: HTMLElement, props: RefObject<FilterEditorProps>): EditorView {
  const run = (): boolean => {
    props.current.onEnter?.();
    return true;
  };
  return new EditorView({
    // In a shadow root CodeMirror adopts its style sheet instead of adding a style element, which the CSP forbids.
    parent: host.shadowRoot ?? host.attachShadow({ mode: 'open' }),
    extensions: [
      history(),
      autocompletion({
        icons: false,
        override: [(context) => completeCel(context, props.current.fields, props.current.language)],
      }),
      keymap.of([
        { key: 'Enter', run, shift: () => false },
        { key: 'Tab', run: acceptCompletion },
        ...standardKeymap,
        ...historyKeymap,
      ]),
      example.of([]),
      celColours,
      celTheme,
      problemMarks.of([]),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ 'aria-label': props.current.label ?? 'Filter' }),
      EditorView.updateListener.of(({ docChanged, state }) => {
        if (docChanged) props.current.onChange(state.doc.toString());
      }),
    ],
  });
}

function markProblems(view: EditorView, problems: FilterProblem[]): void {
  const { length } = view.state.doc;
  const marks = (length === 0 ? [] : problems).map(({ from, to }) => {
    const start = clamp(from, 0, length - 1);
    return Decoration.mark({ class: 'problem' }).range(start, clamp(to, start + 1, length));
  });
  view.dispatch({ effects: problemMarks.reconfigure(EditorView.decorations.of(Decoration.set(marks, true))) });
}

/** The sampled fields can arrive after the operator has begun to type the name of one. */
function completeTypedName(view: EditorView): void {
  // This acts as one more keystroke. `startCompletion` would keep the list open after the name has ended.
  if (view.root.activeElement === view.contentDOM) view.dispatch({ userEvent: 'input.type' });
}

export function FilterEditor(props: FilterEditorProps): ReactNode {
  const { value, language = 'filter', prefix = 'Filter' } = props;
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const latest = useRef(props);
  useLayoutEffect(() => {
    latest.current = props;
  });
  useLayoutEffect(() => {
    if (host.current) view.current = createEditor(host.current, latest);
    return () => view.current?.destroy();
  }, []);
  useLayoutEffect(() => {
    const text = view.current?.state.doc.toString();
    if (text !== value) view.current?.dispatch({ changes: { from: 0, to: text?.length, insert: value } });
  }, [value]);
  const hint = props.example ?? exampleFilter(props.fields);
  useLayoutEffect(() => view.current?.dispatch({ effects: example.reconfigure(placeholder(hint)) }), [hint]);
  const hasFields = props.fields.length > 0;
  useEffect(() => {
    if (hasFields && view.current) completeTypedName(view.current);
  }, [hasFields]);

  const isChecked = useSettled(value, 300) === value && value.trim() !== '';
  const { value: problems, failure } = useCall('filter.check', isChecked ? { where: value, role: language } : null);
  useEffect(() => {
    if (view.current) markProblems(view.current, problems ?? []);
  }, [problems]);

  const problem = failure?.message ?? problems?.[0]?.message;
  return (
    <>
      <div className={`input filter ${problem ? 'invalid' : ''}`}>
        <span className="row muted prefix" aria-hidden>
          {prefix}
        </span>
        <div ref={host} className="grow" />
      </div>
      {problem && (
        <p className="danger-text small" role="alert">
          {problem}
        </p>
      )}
    </>
  );
}
