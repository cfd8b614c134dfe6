import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import type { Check } from '../../../../shared/model/check-file.ts';
import type { CheckFile, Mistake } from '../../../../shared/model/check.ts';
import { messageOf, WeirError } from '../../../../shared/model/errors.ts';
import { strictUtf8 } from '../../../codecs/decoding/text.ts';
import { validate } from './validate.ts';
import { parseYaml } from './yaml-tree.ts';
import type { Report } from './yaml-tree.ts';

/** Room for the most checks that a file may have. It is parsed on the main thread, so it is kept small. */
const MAX_BYTES = 256 * 1024;
const MAX_MISTAKES = 1000;
const EXCERPT_LENGTH = 200;
const NAMING_FIELDS = ['queue', 'topic', 'subscription', 'key'];

function nameOf(check: Check): string {
  const fields: Record<string, unknown> = check;
  return check.name ?? [check.check, ...NAMING_FIELDS.map((name) => fields[name])].filter(Boolean).join(' ');
}

export async function parseCheckFile(written: string): Promise<CheckFile> {
  const text = written.replace(/^\ufeff/, '').replaceAll(/\r\n?/g, '\n');
  const lines = text.split('\n');
  const starts = [0];
  for (const line of lines.slice(0, -1)) starts.push(starts.at(-1)! + line.length + 1);
  const lineAt = (at: number): number => starts.findLastIndex((start) => start <= at) + 1;

  // A mistake under an anchor is met again at each alias.
  const mistakes = new Map<string, Mistake>();
  const report: Report = (at, message, suggestion) => {
    if (mistakes.size >= MAX_MISTAKES) return;
    const line = lineAt(at);
    const excerpt = lines[line - 1]!.slice(0, EXCERPT_LENGTH).toWellFormed();
    const mistake = { line, column: at - starts[line - 1]! + 1, message, ...(suggestion && { suggestion }), excerpt };
    if (!mistakes.has(`${line} ${message}`)) mistakes.set(`${line} ${message}`, mistake);
  };
  const root = parseYaml(text, report);
  const checks = root ? await validate(root, report) : [];
  return {
    checks: mistakes.size > 0 ? [] : checks.map(({ at, check }) => ({ name: nameOf(check), line: lineAt(at), check })),
    mistakes: [...mistakes.values()].sort((one, other) => one.line - other.line || one.column - other.column),
  };
}

export async function loadCheckFile(file: string, signal: AbortSignal): Promise<CheckFile> {
  const bytes = await buffer(createReadStream(file, { end: MAX_BYTES, signal })).catch((cause: unknown) => {
    throw new WeirError('INVALID_INPUT', `Cannot read ${file}: ${messageOf(cause)}`, { cause });
  });
  if (bytes.length > MAX_BYTES) {
    throw new WeirError('LIMIT_EXCEEDED', `${file} is larger than ${MAX_BYTES / 1024} KiB.`, {
      hint: 'Divide its checks among several files.',
    });
  }
  const text = strictUtf8(bytes);
  if (typeof text !== 'string' || text.includes('\0')) {
    throw new WeirError('INVALID_INPUT', `${file} is not UTF-8 text.`, { hint: 'Save it as UTF-8.' });
  }
  return parseCheckFile(text);
}
