import { once } from 'node:events';
import { NEEDS_QUOTES } from '../codecs/typed-key.ts';
import type { Bytes, Message } from '../../shared/model/message.ts';
import { escapeCode, inertJson } from '../codecs/inert-json.ts';
import { stringifyWithHints } from './remedies.ts';

export { inertJson };

/** Controls, and the marks that reorder or break a line: a terminal would obey them instead of showing them. */
const UNSAFE = /[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu;
const NAMED: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

export function inert(text: string): string {
  return text.replace(UNSAFE, (character) => NAMED[character] ?? escapeCode(character));
}

/** Null, empty and the text `null` must not look alike, so text that could pass for a marker is quoted. */
export function showBytes(bytes: Bytes): string {
  if (bytes === null) return '(null)';
  if ('base64' in bytes) return `(hex) ${Buffer.from(bytes.base64, 'base64').toString('hex')}`;
  if (bytes.text === '') return '(empty)';
  return NEEDS_QUOTES.test(bytes.text) ? JSON.stringify(bytes.text) : bytes.text;
}

export function showKey({ key, decodedKey }: Pick<Message, 'key' | 'decodedKey'>): string {
  return decodedKey ?? showBytes(key);
}

let isOutputDropped = false;

/** For a command that goes on after stdout has failed. */
export function dropOutput(): void {
  isOutputDropped = true;
}

/** Waits while the reader of stdout is behind, which is what slows a scan down to its sink. */
export async function print(text: string): Promise<void> {
  if (text === '' || isOutputDropped || process.stdout.write(text)) return;
  // The entry point listens for the error too, and decides what it means.
  await once(process.stdout, 'drain').catch((error: unknown) => (isOutputDropped ? undefined : Promise.reject(error)));
}

/** For bytes that own their ArrayBuffer. The collector would let a hundred megabytes of them pile up. */
export async function printAndFree(bytes: Uint8Array<ArrayBuffer>): Promise<void> {
  if (bytes.length > 0 && !process.stdout.write(bytes, () => bytes.buffer.transfer(0)))
    await once(process.stdout, 'drain');
}

export function printJson(values: unknown[]): Promise<void> {
  return print(values.map((value) => `${inertJson(stringifyWithHints(value))}\n`).join(''));
}

let progressShown = false;

/** One line on stderr that rewrites itself. Only a terminal gets it. */
export function showProgress(text: string | null): void {
  if (!process.stderr.isTTY || (text === null && !progressShown)) return;
  progressShown = text !== null;
  process.stderr.write(`\r\u001b[K${inert(text ?? '').slice(0, (process.stderr.columns || 80) - 1)}`);
}

/** Something for people on stderr, which never mixes with the data. */
export function note(text: string): void {
  showProgress(null);
  process.stderr.write(`${inert(text)}\n`);
}

export function count(number: number, noun: string, plural = `${noun}s`): string {
  return `${number.toLocaleString('en')} ${number === 1 ? noun : plural}`;
}
