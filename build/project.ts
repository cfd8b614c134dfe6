import { dirname, join, resolve } from 'node:path';
import { toFailure } from '../shared/model/errors.ts';

export const ROOT = dirname(import.meta.dirname);

/** WEIR_DIST names another output folder, relative to the checkout, so that two builds can exist side by side. */
export const DIST = resolve(ROOT, process.env.WEIR_DIST || 'dist');

export function inProject(...names: string[]): string {
  return join(ROOT, ...names);
}

/** Progress goes to stderr, because stdout belongs to whatever the task runs. */
export function say(text: string): void {
  console.error(text);
}

export function sayFailure(error: unknown): void {
  const { message, hint } = toFailure(error);
  say(hint ? `${message}\n${hint}` : message);
}
