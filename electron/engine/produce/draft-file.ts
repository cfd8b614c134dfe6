import { createHash } from 'node:crypto';
import { mkdir, mkdtemp, open, rm } from 'node:fs/promises';
import type { FileHandle } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import { encodingOf } from '../../codecs/decoding/text.ts';

const CHUNK_BYTES = 256 * 1024;
const COPY_NAME = 'messages';
const BYTE_ORDER_MARK = Buffer.from('\ufeff');

/** A private copy of a file of messages, so that what is sent is what was checked, even from a pipe. */
export class DraftFile {
  readonly label: string;
  readonly #copy: FileHandle;

  private constructor(copy: FileHandle, label: string) {
    this.#copy = copy;
    this.label = label;
  }

  static async copyOf(path: string, label: string, signal: AbortSignal): Promise<DraftFile> {
    const folder = await mkdtemp(join(tmpdir(), 'weir-produce-'));
    // The copy is unlinked at once, so a killed process leaves no messages behind.
    const copy = await open(join(folder, COPY_NAME), 'w+', 0o600);
    await rm(folder, { recursive: true, force: true });
    try {
      await using source = await open(path);
      await copy.writeFile(source.createReadStream({ autoClose: false, highWaterMark: CHUNK_BYTES }), { signal });
      return new DraftFile(copy, label);
    } catch (error) {
      await copy.close();
      signal.throwIfAborted();
      throw new WeirError('INVALID_INPUT', `Cannot read ${label}: ${messageOf(error)}`);
    }
  }

  /** Opens what `save` wrote, and refuses it unless it is the same to the byte. */
  static async restore(
    folder: string,
    saved: { label: string; sha256: string },
    signal: AbortSignal,
  ): Promise<DraftFile> {
    const refusal = (what: string): WeirError =>
      new WeirError('PLAN_STALE', `The job's copy of ${saved.label} ${what}, so it cannot be resumed.`, {
        hint: 'Abandon the job, and produce the lines that it has not sent.',
      });
    const copy = await open(join(folder, COPY_NAME)).catch((error: unknown) => {
      throw refusal(`cannot be read (${messageOf(error)})`);
    });
    const file = new DraftFile(copy, saved.label);
    try {
      if ((await file.sha256(signal)) !== saved.sha256) throw refusal('has changed since the preview');
      return file;
    } catch (error) {
      await file.close();
      throw error;
    }
  }

  async sha256(signal: AbortSignal): Promise<string> {
    const hash = createHash('sha256');
    for await (const chunk of this.#chunks()) {
      signal.throwIfAborted();
      hash.update(chunk);
    }
    return hash.digest('hex');
  }

  /** Writes a copy that outlives this process. */
  async save(folder: string): Promise<void> {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await using saved = await open(join(folder, COPY_NAME), 'w', 0o600);
    await saved.writeFile(this.#chunks());
    await saved.sync();
  }

  /** Its content as UTF-8, without a byte order mark. The bytes of a file that is not UTF-16 stay as they are. */
  async *text(): AsyncGenerator<Buffer> {
    const { buffer: mark } = await this.#copy.read({ buffer: Buffer.alloc(BYTE_ORDER_MARK.length), position: 0 });
    const encoding = encodingOf(mark);
    if (encoding === 'utf-8') return yield* this.#chunks(mark.equals(BYTE_ORDER_MARK) ? mark.length : 0);
    const decoder = new TextDecoder(encoding, { fatal: true });
    try {
      for await (const chunk of this.#chunks()) yield Buffer.from(decoder.decode(chunk, { stream: true }));
      decoder.decode();
    } catch (cause) {
      throw new WeirError('INVALID_INPUT', `Cannot read ${this.label}: ${messageOf(cause)}`, { cause });
    }
  }

  close(): Promise<void> {
    return this.#copy.close();
  }

  async *#chunks(start = 0): AsyncGenerator<Buffer> {
    for (let position = start; ;) {
      const { buffer, bytesRead } = await this.#copy.read({ buffer: Buffer.allocUnsafe(CHUNK_BYTES), position });
      if (bytesRead === 0) return;
      position += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }
}
