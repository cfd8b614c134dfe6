import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { errorTraceSchema } from '../../../shared/model/error-trace-schema.ts';
import { FIELD_NAMES } from '../../log/fields.ts';
import { logPaths } from '../../log/log-file.ts';

const MAX_LINES = 5000;

const text = z.string().max(500);
const field = z.union([text, z.number()]).optional();
/** Whatever else is in the file, another version of Weir or another program wrote it, and it stays out. */
const lineSchema = z.object({
  at: z.iso.datetime(),
  level: z.enum(['debug', 'info', 'warning', 'error']),
  area: text,
  message: text,
  ...Object.fromEntries(FIELD_NAMES.map((name) => [name, field])),
  error: errorTraceSchema.optional(),
  pid: z.number(),
});

async function linesOf(path: string): Promise<string[]> {
  try {
    return (await readFile(path, 'utf8')).split('\n').filter((line) => line !== '');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
    throw error;
  }
}

function parseLine(line: string): object[] {
  try {
    return [lineSchema.parse(JSON.parse(line))];
  } catch {
    // The bundle counts the lines that could not be read.
    return [];
  }
}

/** The newest lines of the app's log, oldest first. */
export async function readLog(home: string): Promise<{ olderLines: number; unreadableLines: number; lines: object[] }> {
  const { previous, current } = logPaths(home);
  const all = [...(await linesOf(previous)), ...(await linesOf(current))];
  const newest = all.slice(-MAX_LINES);
  const lines = newest.flatMap(parseLine);
  return { olderLines: all.length - newest.length, unreadableLines: newest.length - lines.length, lines };
}
