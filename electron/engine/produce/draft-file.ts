import { createHash } from 'node:crypto';
import { mkdir, mkdtemp, open, rm } from 'node:fs/promises';
import type { FileHandle } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describeInFile, validate } from '../../../shared/input/validate.ts';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import { draftSchema } from '../../../shared/model/produce.ts';
import type { MessageDraft } from '../../../shared/model/produce.ts';
import { MAX_MESSAGE_BYTES } from '../../brokers/block.ts';
import { isRecord, parseExactJson, toExactJson } from '../../codecs/decoding/decoder.ts';
import { strictUtf8 } from '../../codecs/decoding/text.ts';

const CHUNK_BYTES = 256 * 1024;
/** Room for the largest message with its escapes, and decoded a second time. */
const MAX_LINE_BYTES = 8 * MAX_MESSAGE_BYTES;
const COPY_NAME = 'messages';
const NEWLINE = 0x0a;
/** Fields of an export that say where a message was, and are not sent. */
const IGNORED = ['part', 'position', 'publishedAt', 'producer', 'transactionId', 'subject', 'cells'];
const KNOWN = new Set([...Object.keys(draftSchema.shape), ...IGNORED]);

export interface NumberedDraft {
  line: number;
  draft: MessageDraft;
  /** What it has besides the fields of a message. */
  strayFields: string[];
}

/**
 * The JSON text of a decoded key or value. One that will be encoded is parsed exactly, since JSON.parse rounds large
 * numbers.
 */
function decodedText(record: Record<string, unknown>, text: string, side: 'Key' | 'Value'): string | undefined {
  const name = `decoded${side}`;
  if (!Object.hasOwn(record, name)) return undefined;
  if (Object.hasOwn(record, side.toLowerCase())) return JSON.stringify(record[name]);
  const exact = parseExactJson(text);
  return isRecord(exact) ? toExactJson(exact[name] ?? null) : undefined;
}

/** JSON that is sound, but not laid out as one message on each line. */
function layoutFault(text: string): string | undefined {
  if (text === '[') return "it begins a JSON array. `jq -c '.[]'` puts each of its messages on one line.";
  if (text === '{') return 'its object goes on over several lines. `jq -c .` puts each message on one line.';
  return /\}\s*\r\s*\{/.test(text) ? 'its lines end with CR alone. Save the file with LF or CRLF.' : undefined;
}

function parseLine(bytes: Buffer): Omit<NumberedDraft, 'line'> | undefined {
  // Trimming also drops a byte-order mark, which joined files have on any line.
  const text = strictUtf8(bytes)?.trim();
  if (text === undefined || text.includes('\0')) throw new Error('it is not UTF-8 text. Save the file as UTF-8.');
  if (text === '') return undefined;
  let parsed: unknown;
  try {
    parsed = JSON.parse(text);
  } catch (error) {
    throw new Error(layoutFault(text) ?? `it is not one whole JSON object (${messageOf(error)}).`, { cause: error });
  }
  if (typeof parsed !== 'object' || parsed === null || Array.isArray(parsed))
    throw new Error('it is not a JSON object.');
  const record = parsed as Record<string, unknown>;
  const strayFields = Object.keys(record).filter((name) => !KNOWN.has(name));
  const decoded = { decodedKey: decodedText(record, text, 'Key'), decodedValue: decodedText(record, text, 'Value') };
  const { data: draft, invalid } = validate(draftSchema, Object.assign(record, decoded));
  if (invalid) throw new Error(`${describeInFile(invalid[0]!)}.`);
  return { draft, strayFields };
}

/** A private copy of a file of messages, so that what is sent is what was checked, even from a pipe. */
export class DraftFile {
  readonly #copy: FileHandle;
  readonly #label: string;

  private constructor(copy: FileHandle, label: string) {
    this.#copy = copy;
    this.#label = label;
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

  /** In batches. Throws at the first line that is not a message. */
  async *drafts(afterLine: number): AsyncGenerator<NumberedDraft[]> {
    let line = 0;
    for await (const lines of this.#lines()) {
      yield lines.flatMap((bytes): NumberedDraft[] => {
        if (++line <= afterLine) return [];
        try {
          if (!bytes) throw new Error(`it is longer than ${MAX_LINE_BYTES / 2 ** 20} MiB.`);
          const parsed = parseLine(bytes);
          return parsed ? [{ line, ...parsed }] : [];
        } catch (error) {
          throw new WeirError('INVALID_INPUT', `${this.#label}, line ${line}: ${messageOf(error)}`, {
            remedy: { kind: 'useExportFormat' },
          });
        }
      });
    }
  }

  close(): Promise<void> {
    return this.#copy.close();
  }

  async *#chunks(): AsyncGenerator<Buffer> {
    for (let position = 0; ;) {
      const { buffer, bytesRead } = await this.#copy.read({ buffer: Buffer.allocUnsafe(CHUNK_BYTES), position });
      if (bytesRead === 0) return;
      position += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }

  /** Null stands for a line that is too long to hold. */
  async *#lines(): AsyncGenerator<(Buffer | null)[]> {
    let begun: Buffer[] = [];
    for await (let rest of this.#chunks()) {
      const lines: Buffer[] = [];
      for (let end = rest.indexOf(NEWLINE); end >= 0; end = rest.indexOf(NEWLINE)) {
        lines.push(begun.length > 0 ? Buffer.concat([...begun, rest.subarray(0, end)]) : rest.subarray(0, end));
        begun = [];
        rest = rest.subarray(end + 1);
      }
      begun.push(rest);
      if (begun.length * CHUNK_BYTES > MAX_LINE_BYTES) return yield [null];
      yield lines;
    }
    yield [Buffer.concat(begun)];
  }
}
