import type { ASTNode } from '@marcbachmann/cel-js';

function isNode(value: unknown): value is ASTNode {
  return typeof value === 'object' && value !== null && 'op' in value;
}

function childrenOf(node: ASTNode): ASTNode[] {
  return node.op === 'value' ? [] : ([node.args] as unknown[]).flat(3).filter(isNode);
}

/** The node and everything under it, as written: macros are not expanded. */
export function allNodes(node: ASTNode): ASTNode[] {
  return [node, ...childrenOf(node).flatMap(allNodes)];
}

export function stringLiteral(node: ASTNode | undefined): string | undefined {
  return node?.op === 'value' && typeof node.args === 'string' ? node.args : undefined;
}

/** The variable and the steps of an expression such as `value.items[0]["sku"]`; undefined for any other kind. */
export function literalPath(node: ASTNode): (string | number)[] | undefined {
  if (node.op === 'id') return [node.args];
  if (node.op === '.') return literalPath(node.args[0])?.concat(node.args[1]);
  if (node.op !== '[]') return undefined;
  const [container, index] = node.args;
  const step = index.op === 'value' && typeof index.args === 'bigint' ? Number(index.args) : stringLiteral(index);
  return step === undefined ? undefined : literalPath(container)?.concat(step);
}

/** Each use of a variable, as the longest literal path that begins with it. */
export function usedPaths(node: ASTNode): (string | number)[][] {
  const path = literalPath(node);
  return path ? [path] : childrenOf(node).flatMap(usedPaths);
}
