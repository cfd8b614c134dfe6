import { randomUUID } from 'node:crypto';
import { open, rm } from 'node:fs/promises';
import type { FileHandle } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf, WeirError } from '../../../../shared/model/errors.ts';

const ROWS_PER_PAGE = 256;

/** Unlinked at once, so that no message is left on disk however Weir ends. */
export async function openUnlinked(): Promise<FileHandle> {
  const path = join(tmpdir(), `weir-${randomUUID()}`);
  const file = await open(path, 'wx+', 0o600);
  await rm(path);
  return file;
}

/** A list that grows on disk, a page at a time, and can be read anywhere. */
export class DiskList<Row> {
  readonly #pages: { position: number; length: number }[] = [];
  #unwritten: Row[] = [];
  #file: Promise<FileHandle> | undefined;
  #size = 0;

  get length(): number {
    return this.#pages.length * ROWS_PER_PAGE + this.#unwritten.length;
  }

  /** The rows are readable at once, and stay so even if the disk is full. Wait for one append before the next. */
  async append(rows: Row[]): Promise<void> {
    this.#unwritten = this.#unwritten.concat(rows);
    const pages = Array.from({ length: Math.floor(this.#unwritten.length / ROWS_PER_PAGE) }, (_, page) =>
      Buffer.from(JSON.stringify(this.#unwritten.slice(page * ROWS_PER_PAGE, (page + 1) * ROWS_PER_PAGE))),
    );
    if (pages.length === 0) return;
    try {
      const expected = pages.reduce((sum, { length }) => sum + length, 0);
      const { bytesWritten } = await (await (this.#file ??= openUnlinked())).writev(pages, this.#size);
      if (bytesWritten < expected) throw new Error('the disk is full');
    } catch (cause) {
      throw new WeirError('STORE_FAILED', `Cannot keep the results in ${tmpdir()}: ${messageOf(cause)}`, { cause });
    }
    for (const { length } of pages) {
      this.#pages.push({ position: this.#size, length });
      this.#size += length;
    }
    this.#unwritten = this.#unwritten.slice(pages.length * ROWS_PER_PAGE);
  }

  async slice(start: number, count: number): Promise<Row[]> {
    const firstPage = Math.min(Math.floor(start / ROWS_PER_PAGE), this.#pages.length);
    const pages = this.#pages.slice(firstPage, Math.ceil((start + count) / ROWS_PER_PAGE));
    const rest = firstPage + pages.length === this.#pages.length ? this.#unwritten : [];
    const stored = await Promise.all(
      pages.map(async ({ position, length }) => {
        const buffer = Buffer.alloc(length);
        await (await this.#file)?.read(buffer, 0, length, position);
        return JSON.parse(buffer.toString()) as Row[];
      }),
    );
    const skip = start - firstPage * ROWS_PER_PAGE;
    return stored
      .flat()
      .concat(rest)
      .slice(skip, skip + count);
  }

  async close(): Promise<void> {
    // A file that failed to open has failed its first write, and needs no closing.
    await (await this.#file?.catch(() => undefined))?.close();
  }
}
