// A replay's edits and steps, compiled. They run in the scan's workers, where an expression that hangs can be ended.
import type { ReplayStep } from '../../../../shared/model/dead-letter.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import type { RawRecord } from '../../../brokers/block.ts';
import { toExactJson } from '../../../codecs/decoding/decoder.ts';
import type { Decoded } from '../../../codecs/decoding/decoder.ts';
import type { Editor } from '../../../codecs/editing/editor.ts';
import { checkedJson, findMissing, formatPath, parseFieldPath } from '../../../codecs/editing/field-path.ts';
import type { FieldPath, Path } from '../../../codecs/editing/field-path.ts';
import type { Expression } from '../../../codecs/filter/expression.ts';
import { compileExpression, compileFilter } from '../../../codecs/filter/filter.ts';
import type { Filter, RecordView } from '../../../codecs/filter/filter.ts';
import { allNodes, literalPath } from '../../../codecs/filter/syntax-tree.ts';
import type { MissingName } from '../task.ts';
import type { Candidate } from './candidate.ts';
import { timed } from './filter-clock.ts';

export type EditableContent = Pick<RawRecord, 'value' | 'headers'>;

export interface CompiledStep {
  /** What it changes, or null if it leaves the message out. */
  apply(message: Candidate, editor: () => Editor): Partial<EditableContent> | null;
  /** What it sets, removes or renames, if the message lacks that. */
  missingSubject?(message: Candidate): MissingName | undefined;
  /** The first field that its expression reads and the message lacks. */
  missingOperand?(message: Candidate): MissingName | undefined;
  /** Why its expression cannot read a field of this name, if that is because the key or value has no fields at all. */
  whyFieldless?(message: Candidate, name: string): string | undefined;
  /** The names of fields that its expression spells out. */
  names?: ReadonlySet<string>;
  /** Whether it writes over a field that its operator did not ask to lose. */
  overwrites?(message: Candidate): boolean;
}

function missingIn(message: Candidate, variable: 'key' | 'value' | 'headers', path: Path): MissingName | undefined {
  if (variable !== 'headers' && message.decodeError !== undefined) return undefined;
  const missing = findMissing(message[variable], path);
  if (!missing) return undefined;
  const parent = path.slice(0, missing.depth);
  return { parent: formatPath(variable, parent), name: path[missing.depth]!, others: missing.names };
}

/** Undefined for what can have fields or items. */
function describeFieldless(variable: 'key' | 'value', content: Decoded): string | undefined {
  if (content === null) return variable === 'key' ? 'It has no key' : 'Its value is null, as in a tombstone';
  if (typeof content === 'string') return `Its ${variable} is plain text and not a JSON object`;
  if (content instanceof Uint8Array) return `Its ${variable} is binary and has no schema`;
  return typeof content === 'object'
    ? undefined
    : `Its ${variable} is a bare ${typeof content === 'boolean' ? 'boolean' : 'number'}`;
}

/** The side that a filter read and could not look into, so that its "no" says nothing of the message. */
function opaqueOperand(message: Candidate, { variables }: Filter): 'key' | 'value' | undefined {
  if (variables.has('value') && message.wasValueRead && message.isOpaque) return 'value';
  return variables.has('key') && message.wasKeyRead && message.hasOpaqueKey ? 'key' : undefined;
}

function operandsOf({ tree }: Expression): Pick<CompiledStep, 'missingOperand' | 'whyFieldless' | 'names'> {
  const spelled = allNodes(tree).map((node) => literalPath(node) ?? []);
  const paths = spelled.flatMap(([variable, ...path]) =>
    variable === 'key' || variable === 'value' || variable === 'headers' ? [{ variable, path } as const] : [],
  );
  return {
    missingOperand: (message) => paths.map(({ variable, path }) => missingIn(message, variable, path)).find(Boolean),
    whyFieldless(message, name) {
      for (const { variable, path } of paths) {
        if (variable === 'headers' || path.length === 0 || String(path[0]) !== name) continue;
        const cause = describeFieldless(variable, message[variable]);
        if (cause) return `${cause}, so there is no ${formatPath(variable, path.slice(0, 1))}.`;
      }
      return undefined;
    },
    names: new Set(spelled.flat().map(String)),
  };
}

function innerField(name: string): FieldPath {
  const field = parseFieldPath(name);
  if (field.path.length > 0) return field;
  throw new WeirError('INVALID_INPUT', 'Name a field of the value, such as value.email, and not the whole value.');
}

function headerStep(name: string, valueOf?: (message: Candidate) => Buffer): CompiledStep {
  if (valueOf && name.trim() === '') throw new WeirError('INVALID_INPUT', 'A header to set needs a name.');
  return {
    apply(message) {
      const headers = message.record.headers.filter(([other]) => other !== name);
      if (valueOf) headers.push([name, valueOf(message)]);
      return { headers };
    },
    missingSubject: (message) => missingIn(message, 'headers', [name]),
  };
}

function setStep(field: FieldPath, jsonOf: (message: Candidate, editor: Editor) => string): CompiledStep {
  return {
    apply: (message, editor) => ({ value: editor().set(message.record.value, field, jsonOf(message, editor())) }),
    missingSubject: (message) => missingIn(message, 'value', field.path),
  };
}

/** Removes a field, after copying it to `to`. A message without the field stays as it is. */
function removeStep(field: FieldPath, to?: FieldPath): CompiledStep {
  if (to && (startsWith(to.path, field.path) || startsWith(field.path, to.path))) {
    throw new WeirError('INVALID_INPUT', `${field.name} cannot be renamed to ${to.name}: one of them holds the other.`);
  }
  return {
    apply({ record: { value } }, editor) {
      const json = value === null ? undefined : editor().read(value, field);
      if (json === undefined) return {};
      return { value: editor().remove(to ? editor().set(value, to, json) : value, field) };
    },
    missingSubject: (message) => missingIn(message, 'value', field.path),
    overwrites: (message) => !!to && !missingIn(message, 'value', field.path) && !missingIn(message, 'value', to.path),
  };
}

function startsWith(path: Path, start: Path): boolean {
  return start.every((step, index) => step === path[index]);
}

function headerBytes(value: Decoded): Buffer {
  if (value === null) throw new WeirError('INVALID_INPUT', 'The expression gave null');
  return value instanceof Uint8Array
    ? Buffer.from(value)
    : Buffer.from(typeof value === 'string' ? value : toExactJson(value));
}

async function computingStep(step: Extract<ReplayStep, { expression: string }>): Promise<CompiledStep> {
  if (step.expression.trim() === '') {
    throw new WeirError('INVALID_INPUT', `The expression for ${'path' in step ? step.path : step.name} is empty.`);
  }
  const expression = await compileExpression(step.expression, 'value');
  const { computeValue } = await import('../../../codecs/editing/computed-value.ts');
  const compute = timed((view: RecordView) => computeValue(expression, view));
  const operands = operandsOf(expression);
  if (step.kind === 'computeHeader') {
    return { ...headerStep(step.name, (message) => headerBytes(compute(message))), ...operands };
  }
  const [variable, ...path] = literalPath(expression.tree) ?? [];
  const jsonOf = (message: Candidate, editor: Editor): string => {
    const value = compute(message);
    // A number that is only copied keeps its spelling, such as the last zero of 12.30.
    const isCopy = variable === 'value' && typeof value === 'number';
    return (isCopy && editor.read(message.record.value, { name: step.expression, path })) || toExactJson(value);
  };
  return { ...setStep(parseFieldPath(step.path), jsonOf), ...operands };
}

/** Compiling runs nothing, so any thread may call it to refuse a step that is not valid. */
export async function compileStep(step: ReplayStep): Promise<CompiledStep> {
  switch (step.kind) {
    case 'filter': {
      const filter = await compileFilter(step.where);
      const test = timed((view: RecordView) => filter.test(view));
      const operands = operandsOf(await compileExpression(step.where, 'filter'));
      const apply: CompiledStep['apply'] = (message) => {
        if (test(message)) return {};
        const side = opaqueOperand(message, filter);
        if (side) throw new WeirError('INVALID_INPUT', `Its ${side} is binary, and no decoding is chosen for it.`);
        return null;
      };
      return { apply, ...operands };
    }
    case 'setHeader': {
      const value = Buffer.from(step.value);
      return headerStep(step.name, () => value);
    }
    case 'removeHeader':
      return headerStep(step.name);
    case 'setField': {
      const field = parseFieldPath(step.path);
      const json = checkedJson(step.path, step.value);
      return setStep(field, () => json);
    }
    case 'removeField':
      return removeStep(innerField(step.path));
    case 'renameField':
      return removeStep(innerField(step.path), innerField(step.to));
    case 'computeField':
    case 'computeHeader':
      return computingStep(step);
  }
}
