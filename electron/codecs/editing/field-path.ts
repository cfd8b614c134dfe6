import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import { isRecord } from '../decoding/decoded.ts';
import type { Decoded } from '../decoding/decoded.ts';
import { parseExactJson } from '../decoding/json.ts';

export type Path = (string | number)[];

/** A place in a message's value. */
export interface FieldPath {
  /** As the operator wrote it. */
  name: string;
  path: Path;
}

const STEP = /\.([A-Za-z_]\w*)|\[(\d{1,9}|"(?:[^"\\]|\\.)*")\]/g;

export function parseFieldPath(name: string): FieldPath {
  try {
    if (name.replace(STEP, '') !== 'value' || !name.startsWith('value')) throw new Error('it is not a plain path');
    const steps = name.matchAll(STEP);
    return { name, path: Array.from(steps, ([, field, index]) => field ?? (JSON.parse(index!) as string | number)) };
  } catch (cause) {
    const hint = 'Write it as in value.address.zip, value.items[0] or value["odd name"].';
    throw new WeirError('INVALID_INPUT', `${name} is not a field of the value.`, { hint, cause });
  }
}

/** The new value of the field `name`, as the operator typed it. */
export function checkedJson(name: string, json: string): string {
  const hint = 'Text needs its quotes, as in "paid", and empty text is "".';
  if (json.trim() === '') throw new WeirError('INVALID_INPUT', `The new value of ${name} is empty.`, { hint });
  try {
    parseExactJson(json);
  } catch (cause) {
    throw new WeirError('INVALID_INPUT', `The new value of ${name} is not JSON. ${messageOf(cause)}`, { hint, cause });
  }
  return json.trim();
}

export function formatPath(variable: string, path: Path): string {
  const format = (step: string | number): string =>
    typeof step === 'string' && /^[A-Za-z_]\w*$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`;
  return variable + path.map(format).join('');
}

export function memberOf(container: Decoded | undefined, step: string | number): Decoded | undefined {
  if (container === undefined) return undefined;
  if (typeof step === 'number') return Array.isArray(container) ? container[step] : undefined;
  return isRecord(container) && Object.hasOwn(container, step) ? container[step] : undefined;
}

/** Where a path leaves the data: how many of its steps exist, and the names that there are in place of the next. */
export function findMissing(root: Decoded, path: Path): { depth: number; names: string[] } | undefined {
  let container = root;
  for (const [depth, step] of path.entries()) {
    const member = memberOf(container, step);
    if (member === undefined) return { depth, names: isRecord(container) ? Object.keys(container) : [] };
    container = member;
  }
  return undefined;
}
