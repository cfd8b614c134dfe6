import { messageOf, WeirError } from '../../../../shared/model/errors.ts';
import type { MessageDraft } from '../../../../shared/model/produce.ts';
import { MAX_MESSAGE_BYTES } from '../../../brokers/block.ts';
import { strictUtf8 } from '../../../codecs/decoding/text.ts';

/** Room for the largest message with its escapes, and decoded a second time. */
export const MAX_RECORD_BYTES = 8 * MAX_MESSAGE_BYTES;
export const TOO_LONG = `it is longer than ${MAX_RECORD_BYTES / 2 ** 20} MiB.`;

/** A key or value whose bytes depend on the topic: it is encoded where there is a schema, and else sent as written. */
export type Content =
  | { json: string }
  /** A CSV cell or a JSON string, which may spell a number or an object where the schema wants one. */
  | { cell: string }
  /** A CSV row. `json` is undefined for a cell whose type is left to the schema. */
  | { row: { name: string; cell: string; json: string | undefined }[]; keyColumn?: string | undefined };

export interface FileMessage {
  draft: MessageDraft;
  key?: Content | undefined;
  value?: Content | undefined;
  /** Each follows a count, as in `3 messages: ...`. */
  remarks: string[];
}

export interface NumberedDraft extends FileMessage {
  /** Where it begins. In a JSON array it is the number of the item, since items can share a line. */
  line: number;
}

/** The file as UTF-8 without a byte order mark, from its start on each call. */
export type FileChunks = () => AsyncIterable<Buffer>;

export interface FormatReader {
  /** What the numbers of its drafts count. */
  unit: 'line' | 'item';
  /** How the file is read, for the plan. */
  description: string;
  /** In batches. Throws a `RecordFault` at the first record that is not a message. */
  drafts(afterLine: number): AsyncIterable<NumberedDraft[]>;
}

/** What is wrong at one line or item of a file. */
export class RecordFault extends Error {
  readonly line: number;
  readonly hint: string | undefined;

  constructor(line: number, cause: unknown) {
    super(messageOf(cause), { cause });
    this.line = line;
    this.hint = cause instanceof WeirError ? cause.hint : undefined;
  }
}

/** Parses the records after `afterLine`. `parse` gives nothing for a record that is blank. */
export async function* parseRecords<Raw extends { line: number }>(
  batches: AsyncIterable<Raw[]>,
  afterLine: number,
  parse: (record: Raw) => FileMessage | undefined,
): AsyncGenerator<NumberedDraft[]> {
  for await (const records of batches) {
    const drafts: NumberedDraft[] = [];
    for (const record of records) {
      if (record.line <= afterLine) continue;
      try {
        const message = parse(record);
        if (message) drafts.push({ line: record.line, ...message });
      } catch (error) {
        // The drafts before it go first, so that the earliest fault of the file is the one that is named.
        yield drafts;
        throw new RecordFault(record.line, error);
      }
    }
    yield drafts;
  }
}

export function textOf(bytes: Buffer): string {
  const text = strictUtf8(bytes);
  if (text === undefined || text.includes('\0')) throw new Error('it is not UTF-8 text. Save the file as UTF-8.');
  return text;
}

export function draftWith(fields: Partial<MessageDraft> = {}): MessageDraft {
  return { headers: [], eventAt: null, ...fields };
}

/** Enough of a file to tell its format or dialect by. Bytes that are not text are replaced. */
export async function startOf(chunks: FileChunks): Promise<string> {
  for await (const chunk of chunks()) return chunk.toString();
  return '';
}
