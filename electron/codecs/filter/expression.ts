import { EvaluationError, ParseError, TypeError as CelTypeError } from '@marcbachmann/cel-js';
import type { ASTNode, ParseResult } from '@marcbachmann/cel-js';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { FilterProblem } from '../../../shared/model/search.ts';
import { withoutAwkwardData } from './awkward-data.ts';
import { decimalEnvironment } from './decimal.ts';
import { environment } from './environment.ts';
import { CONTENT_FIELDS, VARIABLE_TYPES, type RecordView } from './record-view.ts';
import { allNodes, stringLiteral } from './syntax-tree.ts';

/** A `value` is written into a message, so no number may be rounded on its way. */
export type ExpressionRole = 'filter' | 'column' | 'value';

export interface Expression {
  tree: ASTNode;
  variables: Set<keyof RecordView>;
  evaluate(view: RecordView): unknown;
}

function isCelError(error: unknown): error is ParseError | CelTypeError | EvaluationError {
  return error instanceof ParseError || error instanceof CelTypeError || error instanceof EvaluationError;
}

function problemOf(error: unknown, source: string, node?: ASTNode): FilterProblem {
  const cel = isCelError(error) ? error : undefined;
  const { start, end } = node?.range ?? cel?.range ?? { start: 0, end: source.length };
  let message = (cel?.summary ?? messageOf(error)).replace('Unexpected token: EOF', 'The expression ends too early');
  if (cel?.code === 'unknown_variable') message += `. The variables are ${Object.keys(VARIABLE_TYPES).join(', ')}`;
  // An editor needs at least one character to mark.
  const from = Math.max(0, Math.min(start, source.length - 1));
  return { message, from, to: Math.min(source.length, Math.max(end, from + 1)) };
}

/** A bad pattern, time or duration would otherwise show only as an error on every record. */
function literalProblems(node: ASTNode, source: string): FilterProblem[] {
  if (node.op !== 'call' && node.op !== 'rcall') return [];
  const name = node.args[0];
  const [argument] = node.op === 'call' ? node.args[1] : node.args[2];
  const literal = stringLiteral(argument);
  if (literal === undefined) return [];
  try {
    if (name === 'matches') RegExp(literal);
    if (name === 'timestamp' || name === 'duration') environment.evaluate(`${name}(topic)`, { topic: literal });
    return [];
  } catch (error) {
    return [problemOf(error, source, argument)];
  }
}

function toExpression(parsed: ParseResult, role: ExpressionRole): Expression {
  const names = allNodes(parsed.ast).flatMap((node) => (node.op === 'id' ? [node.args] : []));
  const variables = new Set(names.filter((name): name is keyof RecordView => Object.hasOwn(VARIABLE_TYPES, name)));
  const content = CONTENT_FIELDS.filter((field) => variables.has(field));

  function evaluateAnyData(view: RecordView): unknown {
    try {
      return parsed(view);
    } catch (error) {
      const converted = error instanceof WeirError ? undefined : withoutAwkwardData(view, content, role === 'value');
      if (!converted) throw error;
      return parsed(converted);
    }
  }

  function evaluate(view: RecordView): unknown {
    // A field may be missing from millions of records, and a stack trace is most of an error's cost.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    try {
      return evaluateAnyData(view);
    } catch (error) {
      throw isCelError(error) ? new WeirError('INVALID_INPUT', error.summary) : error;
    } finally {
      Error.stackTraceLimit = stackTraceLimit;
    }
  }

  return { tree: parsed.ast, variables, evaluate };
}

/** The expression, or else what is wrong with it. A filter must be able to give true or false. */
export function analyse(source: string, role: ExpressionRole): Expression | FilterProblem[] {
  try {
    const parsed = (role === 'value' ? decimalEnvironment() : environment).parse(source);
    const { type, error } = parsed.check();
    if (error) return [problemOf(error, source)];
    if (role === 'filter' && type !== 'bool' && type !== 'dyn') {
      return [{ message: `A filter must be true or false, but this is of type ${type}`, from: 0, to: source.length }];
    }
    const problems = allNodes(parsed.ast).flatMap((node) => literalProblems(node, source));
    return problems.length > 0 ? problems : toExpression(parsed, role);
  } catch (error) {
    return [problemOf(error, source)];
  }
}
