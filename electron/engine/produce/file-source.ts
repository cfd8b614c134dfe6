import { WeirError } from '../../../shared/model/errors.ts';
import type { FileReading } from '../../../shared/model/produce.ts';
import type { Remedy } from '../../../shared/model/remedy.ts';
import type { DraftFile } from './draft-file.ts';
import { likelyFormat } from './formats/likely-format.ts';
import { openReader } from './formats/open-reader.ts';
import { RecordFault, startOf } from './formats/reader.ts';
import type { FormatReader } from './formats/reader.ts';

/** The files of a spreadsheet or an archiver, by their first bytes. */
const NOT_TEXT: [start: string, advice: string][] = [
  ['504b0304', 'is a workbook or a ZIP archive. Save it as CSV, or unpack it.'],
  ['d0cf11e0', 'is an Excel workbook. Save it as CSV.'],
  ['1f8b08', 'is compressed with gzip. Unpack it first.'],
  ['28b52ffd', 'is compressed with zstd. Unpack it first.'],
];

export interface FileSource extends FormatReader {
  /** Set if the file looks like another format than it is read as. */
  otherFormat: FileReading | undefined;
}

async function refuseBinary(file: DraftFile): Promise<void> {
  for await (const chunk of file.text()) {
    const advice = NOT_TEXT.find(([start]) => chunk.toString('hex', 0, 4).startsWith(start))?.[1];
    if (advice) throw new WeirError('INVALID_INPUT', `${file.label} ${advice}`, { hint: 'Nothing was sent.' });
    return;
  }
}

/** The drafts of a file. A failure names the file and its line, and the format to choose if it seems to have another. */
export async function openFileSource(file: DraftFile, reading: FileReading): Promise<FileSource> {
  await refuseBinary(file);
  const chunks = (): AsyncIterable<Buffer> => file.text();
  const likely = likelyFormat(await startOf(chunks));
  // Any file can be taken for text, so that says little against a format that the operator chose.
  const isOther = likely.format !== reading.format && (likely.format !== 'text' || reading.format === 'weir');
  const otherFormat = isOther ? likely : undefined;
  const explained = (error: unknown, unit: FormatReader['unit']): unknown => {
    if (!(error instanceof RecordFault)) return error;
    const message = `${file.label}, ${unit} ${error.line}: ${error.message}`;
    let remedy: Remedy | undefined = reading.format === 'weir' ? { kind: 'useExportFormat' } : undefined;
    if (otherFormat) remedy = { kind: 'chooseFormat', reading: otherFormat };
    const hint = remedy ? undefined : `Nothing was sent. ${error.hint ?? ''}`.trim();
    return new WeirError('INVALID_INPUT', message, { hint, remedy });
  };
  const reader = await openReader(chunks, reading).catch((error: unknown) => {
    throw explained(error, 'line');
  });
  return {
    ...reader,
    otherFormat,
    async *drafts(afterLine) {
      try {
        yield* reader.drafts(afterLine);
      } catch (error) {
        throw explained(error, reader.unit);
      }
    },
  };
}
