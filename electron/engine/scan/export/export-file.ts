import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { open, rename, rm } from 'node:fs/promises';
import { basename, extname } from 'node:path';
import type { Coverage } from '../../../../shared/model/coverage.ts';
import { messageOf, WeirError } from '../../../../shared/model/errors.ts';
import type { ExportMismatch, ExportProgress } from '../../../../shared/model/search.ts';
import type { Hit } from '../task.ts';
import type { ExportFormat } from './formats.ts';

const REPORT_EVERY_MS = 100;

/** What the lines come from. */
export interface ExportSource {
  /** How many the operator was shown, where they are read anew for the export. */
  expected?: number;
  coverage(): Coverage;
}

function freeNameBeside(file: string): string {
  const ending = extname(file);
  for (let number = 1; ; number++) {
    const name = `${file.slice(0, file.length - ending.length)}-differs${number > 1 ? `-${number}` : ''}${ending}`;
    if (!existsSync(name)) return name;
  }
}

function mismatchOf(written: number, expected: number, chosen: string): ExportMismatch {
  const isTaken = existsSync(chosen);
  const file = written === 0 ? null : isTaken ? freeNameBeside(chosen) : chosen;
  const [found, again] = [expected, written].map((count) => count.toLocaleString('en'));
  const sentences = [
    `The search found ${found} ${expected === 1 ? 'message' : 'messages'}, but reading the same range again found ${again}.`,
    'Some have been removed since, or the decoding has changed.',
    ...(isTaken ? ['The earlier file was kept as it was.'] : []),
    file === null
      ? 'Nothing was written.'
      : `The ${again} found now ${written === 1 ? 'is' : 'are'} in ${basename(file)}.`,
  ];
  return { expected, file, message: sentences.join(' ') };
}

/**
 * Writes to a temporary file and renames it at the end. So an earlier file stays as it was if the export fails, is
 * cancelled, or finds another number of messages than the operator was shown.
 */
export async function* exportToFile(
  batches: AsyncIterable<Pick<Hit<ExportFormat>, 'message'>[]>,
  header: string,
  file: string,
  source: ExportSource,
): AsyncGenerator<ExportProgress> {
  const cannotWrite = (cause: unknown): never => {
    throw new WeirError('INVALID_INPUT', `Cannot write ${file}: ${messageOf(cause)}`, { cause });
  };
  const partial = `${file}.${randomUUID().slice(0, 8)}.partial`;
  const handle = await open(partial, 'wx').catch(cannotWrite);
  let written = 0;
  let mismatch: ExportMismatch | undefined;
  try {
    await handle.appendFile(header).catch(cannotWrite);
    let reportedAt = 0;
    for await (const hits of batches) {
      await handle.appendFile(hits.map(({ message }) => message).join('')).catch(cannotWrite);
      written += hits.length;
      if (Date.now() - reportedAt < REPORT_EVERY_MS) continue;
      reportedAt = Date.now();
      yield { written, done: false };
    }
    await handle.close().catch(cannotWrite);
    const { expected = written } = source;
    mismatch = written === expected ? undefined : mismatchOf(written, expected, file);
    const target = mismatch ? mismatch.file : file;
    if (target !== null) await rename(partial, target).catch(cannotWrite);
  } finally {
    await handle.close();
    await rm(partial, { force: true });
  }
  yield { written, done: true, coverage: source.coverage(), ...(mismatch && { mismatch }) };
}
