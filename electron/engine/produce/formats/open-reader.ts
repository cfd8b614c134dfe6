import { WeirError } from '../../../../shared/model/errors.ts';
import type { FileFormat, FileReading } from '../../../../shared/model/produce.ts';
import { csvReader } from './csv.ts';
import { envelopeReader } from './envelope.ts';
import { jsonReader } from './json.ts';
import { kcatReader } from './kcat.ts';
import type { FileChunks, FormatReader } from './reader.ts';
import { textReader } from './text.ts';

type OpenReader = (chunks: FileChunks, reading: FileReading) => FormatReader | Promise<FormatReader>;

const READERS: Record<FileFormat, OpenReader> = {
  weir: envelopeReader,
  text: textReader,
  json: jsonReader,
  csv: csvReader,
  kcat: kcatReader,
};

function onSubject(reader: FormatReader, subject: string): FormatReader {
  return {
    ...reader,
    description: `${reader.description}, to the subject ${subject}`,
    async *drafts(afterLine) {
      for await (const batch of reader.drafts(afterLine)) {
        yield batch.map((message) => ({ ...message, draft: { ...message.draft, subject } }));
      }
    },
  };
}

export async function openReader(chunks: FileChunks, reading: FileReading): Promise<FormatReader> {
  const { format, keyField, valueField, jsonColumns, subject } = reading;
  if ((keyField ?? valueField) !== undefined && format !== 'json' && format !== 'csv') {
    const message = `A key or value field needs the format json or csv, and the format is ${format}.`;
    throw new WeirError('INVALID_INPUT', message);
  }
  if (jsonColumns !== undefined && format !== 'csv') {
    throw new WeirError('INVALID_INPUT', `JSON columns need the format csv, and the format is ${format}.`);
  }
  const reader = await READERS[format](chunks, reading);
  return subject === undefined ? reader : onSubject(reader, subject);
}
