import { undecodable } from './decoded.ts';

const LENGTH_SIZE = 4;
const NULL_LENGTH = -1;

/** Splits Pulsar's INLINE KeyValue encoding into views of `bytes`. */
export function splitKeyValue(bytes: Buffer): { key: Buffer | null; value: Buffer | null } {
  let at = 0;
  function take(side: string): Buffer | null {
    if (at + LENGTH_SIZE > bytes.length) throw undecodable('KeyValue', `it ends before the length of its ${side}`);
    const length = bytes.readInt32BE(at);
    at += LENGTH_SIZE;
    if (length === NULL_LENGTH) return null;
    if (length < 0 || length > bytes.length - at) {
      throw undecodable('KeyValue', `its ${side} claims ${length} bytes where ${bytes.length - at} remain`);
    }
    return bytes.subarray(at, (at += length));
  }
  const pair = { key: take('key'), value: take('value') };
  if (at < bytes.length) throw undecodable('KeyValue', `bytes are left over after the value (${bytes.length - at})`);
  return pair;
}
