import { MAX_RECORD_BYTES, RecordFault, TOO_LONG } from './reader.ts';
import type { FileChunks } from './reader.ts';

const LF = 0x0a;
const CR = 0x0d;

export interface FileLine {
  line: number;
  /** Without its line end. */
  bytes: Buffer;
}

export async function* linesOf(chunks: FileChunks): AsyncGenerator<FileLine[]> {
  let line = 0;
  let begun: Buffer[] = [];
  let begunBytes = 0;
  const finish = (last: Buffer): FileLine => {
    const bytes = begunBytes > 0 ? Buffer.concat([...begun, last]) : last;
    [begun, begunBytes] = [[], 0];
    return { line: ++line, bytes: bytes.at(-1) === CR ? bytes.subarray(0, -1) : bytes };
  };
  for await (let rest of chunks()) {
    const lines: FileLine[] = [];
    for (let end = rest.indexOf(LF); end >= 0; end = rest.indexOf(LF)) {
      lines.push(finish(rest.subarray(0, end)));
      rest = rest.subarray(end + 1);
    }
    yield lines;
    begun.push(rest);
    begunBytes += rest.length;
    if (begunBytes > MAX_RECORD_BYTES) throw new RecordFault(line + 1, TOO_LONG);
  }
  const last = finish(Buffer.alloc(0));
  if (last.line === 1 && last.bytes.includes(CR)) {
    throw new RecordFault(1, 'its lines end with CR alone. Save the file with LF or CRLF.');
  }
  yield [last];
}
