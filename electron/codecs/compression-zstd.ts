import { constants, createZstdDecompress } from 'node:zlib';

type Write = (flush: number, ...inputAndOutput: [Buffer, number, number, Buffer, number, number]) => void;

/** The part of a zlib stream that Node does not document, though `tar` has relied on it for years. */
interface ZstdHandle {
  _handle?: { writeSync?: Write } | null;
  /** What is left after a write: of the output, and of the input. */
  _writeState?: Uint32Array;
  destroyed: boolean;
  destroy(): void;
}

let engine: ZstdHandle | undefined;

/**
 * Decompresses one frame into `output`, which has one byte more than the frame should need.
 * Node's own function builds a context for every call, which takes longer than a small batch does; this keeps one.
 * False means that something was off, and that the caller should let Node's function say what.
 */
export function zstdDecompressInto(frame: Buffer, output: Buffer): boolean {
  // A failure shows as `destroyed` below, and Node's own function then reports it.
  const current = (engine ??= createZstdDecompress().on('error', () => undefined) as ZstdHandle);
  if (!current._handle?.writeSync || !current._writeState) return false;
  current._handle.writeSync(constants.ZSTD_e_continue, frame, 0, frame.length, output, 0, output.length);
  const [outputLeft, inputLeft] = current._writeState;
  if (!current.destroyed && outputLeft === 1 && inputLeft === 0) return true;
  current.destroy();
  engine = undefined;
  return false;
}
