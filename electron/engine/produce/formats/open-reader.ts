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

export async function openReader(chunks: FileChunks, reading: FileReading): Promise<FormatReader> {
  const { format, keyField, valueField, jsonColumns } = reading;
  if ((keyField ?? valueField) !== undefined && format !== 'json' && format !== 'csv') {
    const message = `A key or value field needs the format json or csv, and the format is ${format}.`;
    throw new WeirError('INVALID_INPUT', message);
  }
  if (jsonColumns !== undefined && format !== 'csv') {
    throw new WeirError('INVALID_INPUT', `JSON columns need the format csv, and the format is ${format}.`);
  }
  return READERS[format](chunks, reading);
}
