import { WeirError } from '../../../shared/model/errors.ts';
import type { FilterProblem } from '../../../shared/model/search.ts';
import { projectionOf, type Projection } from '../decoding/projection.ts';
import type { Expression, ExpressionRole } from './expression.ts';
import type { RecordView } from './record-view.ts';
import { requirementsOf, type RequiredText } from './required-text.ts';
import { usedPaths } from './syntax-tree.ts';

export type { ContentField, RecordView } from './record-view.ts';
export type { RequiredText } from './required-text.ts';

export interface Filter {
  /** Throws INVALID_INPUT where the expression fails on this record, as on a missing field. */
  test(view: RecordView): boolean;
  /**
   * For `test` to be true, each inner list has an alternative that occurs, in the same case, inside one string of the
   * view's key, value or headers; an object's field names count as its strings. That says nothing of stored bytes in
   * which strings are escaped, or which a decoder turns into strings, as it does Avro's enums, decimals and dates.
   */
  requiredText: string[][];
  /** `requiredText` again, with the field in which each text must occur. */
  requirements: RequiredText[][];
  /** The fields of the view that it may read. */
  variables: ReadonlySet<keyof RecordView>;
  /** The fields of the value that it may read. Null if it may read any. */
  projection: Projection | null;
}

export interface FilterColumn {
  /** A string as it is and anything else as exact JSON. Null where the record has no such field, or is undecodable. */
  cell(view: RecordView): string | null;
}

const EXAMPLES: Record<ExpressionRole, string> = {
  filter: 'value.status == "paid"',
  column: 'value.status',
  value: 'int(value.count)',
};

export async function compileExpression(source: string, role: ExpressionRole): Promise<Expression> {
  const result = (await import('./expression.ts')).analyse(source, role);
  if (!Array.isArray(result)) return result;
  const problems = result.map(({ message, from }) => `at character ${from + 1}: ${message}`);
  const [subject, kind] = role === 'value' ? ['expression', 'computed value'] : [role, role];
  throw new WeirError('INVALID_INPUT', `The ${subject} is not valid ${problems.join('; ')}.`, {
    hint: `A ${kind} is a CEL expression, such as: ${EXAMPLES[role]}`,
  });
}

export async function compileFilter(source: string): Promise<Filter> {
  const expression = await compileExpression(source, 'filter');
  const requirements = requirementsOf(expression.tree);
  return {
    test: (view) => {
      const result = expression.evaluate(view);
      if (typeof result === 'boolean') return result;
      throw new WeirError('INVALID_INPUT', 'The filter gave neither true nor false');
    },
    requiredText: requirements.map((alternatives) => alternatives.map(({ text }) => text)),
    requirements,
    variables: expression.variables,
    projection: projectionOf(usedPaths(expression.tree).flatMap(([name, ...path]) => (name === 'value' ? [path] : []))),
  };
}

/** What an editor should mark. A blank filter is no filter, and has no problems. */
export async function checkFilter(source: string, role: ExpressionRole = 'filter'): Promise<FilterProblem[]> {
  if (source.trim() === '') return [];
  const result = (await import('./expression.ts')).analyse(source, role);
  return Array.isArray(result) ? result : [];
}

export async function compileColumn(source: string): Promise<FilterColumn> {
  const [expression, { cellReader }] = await Promise.all([compileExpression(source, 'column'), import('./cell.ts')]);
  return { cell: cellReader(expression) };
}
