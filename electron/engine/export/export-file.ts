import { randomUUID } from 'node:crypto';
import { open, rename, rm } from 'node:fs/promises';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { ExportProgress } from '../../../shared/model/search.ts';
import type { Hit } from '../scan/task.ts';
import type { ExportFormat } from './formats.ts';

const REPORT_EVERY_MS = 100;

/** Writes beside the file and renames at the end, so a failed or cancelled export leaves an earlier file as it was. */
export async function* exportToFile(
  batches: AsyncIterable<Pick<Hit<ExportFormat>, 'message'>[]>,
  header: string,
  file: string,
): AsyncGenerator<ExportProgress> {
  const cannotWrite = (cause: unknown): never => {
    throw new WeirError('INVALID_INPUT', `Cannot write ${file}: ${messageOf(cause)}`, { cause });
  };
  const partial = `${file}.${randomUUID().slice(0, 8)}.partial`;
  const handle = await open(partial, 'wx').catch(cannotWrite);
  let written = 0;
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
    await rename(partial, file).catch(cannotWrite);
  } finally {
    await handle.close();
    await rm(partial, { force: true });
  }
  yield { written, done: true };
}
