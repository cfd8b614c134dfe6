import type { ASTNode } from '@marcbachmann/cel-js';
import { CONTENT_FIELDS, type ContentField } from './record-view.ts';
import { stringLiteral } from './syntax-tree.ts';

export interface RequiredText {
  text: string;
  field: ContentField;
}

/** All of the outer list must hold, each by any one of its alternatives. Empty means that nothing is known. */
type Requirements = RequiredText[][];

/** The variables whose strings are strings of a field of the record. */
type VariableScope = ReadonlyMap<string, ContentField | undefined>;

const SUBSTRING_TESTS = new Set(['contains', 'startsWith', 'endsWith']);
/** Each `||` multiplies the clauses of its sides. Dropping some is always safe. */
const MAX_CLAUSES = 16;

function fieldOf(node: ASTNode, scope: VariableScope): ContentField | undefined {
  if (node.op === 'id') return scope.get(node.args);
  return node.op === '.' || node.op === '[]' ? fieldOf(node.args[0], scope) : undefined;
}

/** The field that holds a collection's members. Those of `headers` are names, which are not promised as its text. */
function fieldOfMembers(collection: ASTNode, scope: VariableScope): ContentField | undefined {
  const field = fieldOf(collection, scope);
  return field === 'headers' ? undefined : field;
}

/** Text that cannot be looked for in UTF-8 proves nothing. */
function isSearchable(text: string | undefined): text is string {
  return text !== undefined && text !== '' && text.isWellFormed() && !text.includes('\ufffd');
}

function anyOf(literals: ASTNode[], field: ContentField | undefined): Requirements {
  const texts = literals.map(stringLiteral);
  return field && texts.length > 0 && texts.every(isSearchable) ? [texts.map((text) => ({ text, field }))] : [];
}

function ofMethod(name: string, receiver: ASTNode, args: ASTNode[], scope: VariableScope): Requirements {
  if (SUBSTRING_TESTS.has(name)) return anyOf(args, fieldOf(receiver, scope));
  const [variable, predicate] = args;
  // Unlike `all`, these two are true only if their predicate was true once.
  if ((name !== 'exists' && name !== 'exists_one') || variable?.op !== 'id' || !predicate) return [];
  return whenTrue(predicate, new Map(scope).set(variable.args, fieldOfMembers(receiver, scope)));
}

function whenTrue(node: ASTNode, scope: VariableScope): Requirements {
  switch (node.op) {
    case '&&':
      return node.args.flatMap((side) => whenTrue(side, scope)).slice(0, MAX_CLAUSES);
    case '||': {
      const right = whenTrue(node.args[1], scope);
      return whenTrue(node.args[0], scope)
        .flatMap((clause) => right.map((other) => [...clause, ...other]))
        .slice(0, MAX_CLAUSES);
    }
    case '==': {
      const [left, right] = node.args;
      return [...anyOf([right], fieldOf(left, scope)), ...anyOf([left], fieldOf(right, scope))];
    }
    case 'in': {
      const [member, collection] = node.args;
      if (collection.op === 'list') return anyOf(collection.args, fieldOf(member, scope));
      return anyOf([member], fieldOfMembers(collection, scope));
    }
    case 'rcall':
      return ofMethod(...node.args, scope);
    default:
      return [];
  }
}

/** Text that a record must hold for the expression to be true. Whatever is not provable here requires nothing. */
export function requirementsOf(expression: ASTNode): Requirements {
  return whenTrue(expression, new Map(CONTENT_FIELDS.map((field) => [field, field])));
}
