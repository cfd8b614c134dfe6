import type { RuleTester } from 'oxlint/plugins-dev';

type Rule = Extract<Parameters<RuleTester['run']>[1], { create: unknown }>;
type RuleContext = Parameters<NonNullable<Rule['create']>>[0];
type Visitor = ReturnType<NonNullable<Rule['create']>>;
type NodeOf<Type extends keyof Visitor> = Parameters<NonNullable<Visitor[Type]>>[0];
type SyntaxNode = Parameters<RuleContext['sourceCode']['getScope']>[0];
type AnyNode = NodeOf<'CallExpression'>['parent'];
type Handler = NodeOf<'CatchClause'> | NodeOf<'ArrowFunctionExpression'> | NodeOf<'FunctionExpression'>;

const LISTENING_METHODS = new Set(['on', 'once', 'addListener', 'addEventListener']);
const FUNCTIONS = new Set(['ArrowFunctionExpression', 'FunctionExpression', 'FunctionDeclaration']);
const BODIES = new Set(['BlockStatement', 'ClassBody', 'ObjectExpression', 'SwitchCase', 'Program']);

function methodName({ callee }: NodeOf<'CallExpression'>): string | undefined {
  if (callee.type !== 'MemberExpression' || callee.property.type !== 'Identifier') return undefined;
  return callee.property.name;
}

/** The argument of `catch`, the second of `then`, or a listener for `error`. */
function handlerArgument(call: NodeOf<'CallExpression'>): AnyNode | undefined {
  const method = methodName(call) ?? '';
  const [first, second] = call.arguments;
  if (method === 'catch') return first;
  const listensForErrors = LISTENING_METHODS.has(method) && first?.type === 'Literal' && first.value === 'error';
  return method === 'then' || listensForErrors ? second : undefined;
}

function create(context: RuleContext): Visitor {
  const { sourceCode } = context;

  /** The function itself, or the one that a name in this file stands for. */
  function resolve(node: AnyNode): Handler | undefined {
    if (FUNCTIONS.has(node.type)) return node as Handler;
    if (node.type !== 'Identifier') return undefined;
    for (let scope = sourceCode.getScope(node); ; scope = scope.upper) {
      const definition = scope.set.get(node.name)?.defs[0];
      if (definition) {
        const declared = definition.node as AnyNode;
        const value = declared.type === 'VariableDeclarator' ? declared.init : declared;
        return definition.type !== 'Parameter' && value && FUNCTIONS.has(value.type) ? (value as Handler) : undefined;
      }
      if (!scope.upper) return undefined;
    }
  }

  function usesError(handler: Handler): boolean {
    const parameter = handler.type === 'CatchClause' ? handler.param : handler.params[0];
    if (!parameter) return false;
    if (parameter.type !== 'Identifier') return true;
    const variable = sourceCode.getDeclaredVariables(handler).find(({ name }) => name === parameter.name);
    return (variable?.references.length ?? 0) > 0;
  }

  function throwsAnother({ body }: Handler): boolean {
    return body?.type === 'BlockStatement' && body.body.at(-1)?.type === 'ThrowStatement';
  }

  /** A line comment directly above the handler or its statement. A doc comment describes a declaration, so it does not count. */
  function hasReasonAbove(node: AnyNode): boolean {
    const comments = sourceCode.getAllComments().filter(({ type }) => type === 'Line');
    for (let outer: AnyNode | null = node; outer && !BODIES.has(outer.type); outer = outer.parent) {
      const { line } = outer.loc.start;
      if (comments.some(({ loc }) => loc.end.line === line - 1)) return true;
    }
    return false;
  }

  function drops(handler: Handler): boolean {
    return !usesError(handler) && !throwsAnother(handler) && sourceCode.getCommentsInside(handler).length === 0;
  }

  const report = (node: SyntaxNode): void => context.report({ node, messageId: 'dropped' });

  return {
    CatchClause(clause) {
      if (drops(clause)) report(clause);
    },
    CallExpression(call) {
      if (methodName(call) === 'allSettled') {
        const user = call.parent.type === 'AwaitExpression' ? call.parent.parent : call.parent;
        const isUnread = user.type === 'ExpressionStatement' || user.type === 'UnaryExpression';
        if (isUnread && !hasReasonAbove(call)) report(call);
        return;
      }
      const argument = handlerArgument(call);
      const handler = argument && resolve(argument);
      if (handler && drops(handler) && !hasReasonAbove(argument)) report(argument);
    },
  };
}

export const noDroppedError: Rule = {
  meta: {
    messages: {
      dropped:
        'This drops an error. Pass it on, log it (`log.dropped`, `.catch(log.drop(…))`), or say in a comment why not.',
    },
  },
  create,
};

export default { meta: { name: 'weir' }, rules: { 'no-dropped-error': noDroppedError } };
