import { strictUtf8 } from '../../../codecs/decoding/text.ts';
import { linesOf } from './lines.ts';
import { draftWith, parseRecords } from './reader.ts';
import type { FileChunks, FileMessage, FormatReader } from './reader.ts';

function parseLine(bytes: Buffer): FileMessage | undefined {
  const text = strictUtf8(bytes);
  if (text?.trim() === '') return undefined;
  if (text === undefined || text.includes('\0')) {
    const draft = draftWith({ value: { base64: bytes.toString('base64') } });
    return { draft, remarks: ['not UTF-8 text, and sent byte for byte'] };
  }
  const remarks = text.startsWith('\ufeff') ? ['sent with the byte order mark that it begins with'] : [];
  return { draft: draftWith({ value: { text } }), remarks };
}

export function textReader(chunks: FileChunks): FormatReader {
  return {
    unit: 'line',
    description: 'Text, a value on each line that is not blank',
    drafts: (afterLine) => parseRecords(linesOf(chunks), afterLine, ({ bytes }) => parseLine(bytes)),
  };
}
