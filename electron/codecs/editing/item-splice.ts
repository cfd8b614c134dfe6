// Changes one item of MessagePack or CBOR. The others keep their bytes, and so their widths and types.

import { CborReader } from '../decoding/cbor.ts';
import { isRecord, parseExactJson, toExactJson } from '../decoding/decoder.ts';
import type { Decoded } from '../decoding/decoder.ts';
import { markerOf } from '../decoding/items.ts';
import type { ItemReader } from '../decoding/items.ts';
import { MsgpackReader } from '../decoding/msgpack.ts';
import { cborWriter } from '../encoding/cbor.ts';
import { encodeItem } from '../encoding/items.ts';
import type { ItemWriter } from '../encoding/items.ts';
import { msgpackWriter } from '../encoding/msgpack.ts';
import { Misfit, within } from '../encoding/scalars.ts';
import type { Path } from './field-path.ts';
import { removeFromJson, spliceJson } from './json-splice.ts';

interface ItemFormat {
  Reader: new (bytes: Buffer) => ItemReader;
  writer: ItemWriter;
}

const FORMATS: Record<'msgpack' | 'cbor', ItemFormat> = {
  msgpack: { Reader: MsgpackReader, writer: msgpackWriter },
  cbor: { Reader: CborReader, writer: cborWriter },
};

function noPlace(): Misfit {
  return new Misfit('has no such place');
}

/** For a path that leads into a marker, whose fields are no items of their own. */
function rewritten({ writer }: ItemFormat, item: Decoded, path: Path, value: Decoded | undefined): Buffer {
  const json = toExactJson(item);
  const changed = value === undefined ? removeFromJson(json, path) : spliceJson(json, path, toExactJson(value));
  if (changed === undefined) throw noPlace();
  return encodeItem(writer, parseExactJson(changed));
}

/** `stored` is one item. Without `value`, the member at `path` is removed. */
function splice(format: ItemFormat, stored: Buffer, path: Path, value: Decoded | undefined): Buffer {
  const { Reader, writer } = format;
  const [step, ...rest] = path;
  if (step === undefined) return encodeItem(writer, value ?? null);
  const item = new Reader(stored).whole();
  const reader = new Reader(stored);
  const preamble = stored.subarray(0, reader.at);
  const head = reader.container();
  if (!head || (isRecord(item) && markerOf(item))) return rewritten(format, item, path, value);

  const headEnd = reader.at;
  for (let index = 0, start = reader.at; reader.hasNext(head, index); index++, start = reader.at) {
    const name = head.isMap ? reader.item() : index;
    const valueStart = reader.at;
    reader.item();
    if (name !== step) continue;
    if (value === undefined && rest.length === 0) {
      const newHead = head.count === Infinity ? undefined : writer.head({ ...head, count: head.count - 1 });
      const before = newHead ? [preamble, newHead, stored.subarray(headEnd, start)] : [stored.subarray(0, start)];
      return Buffer.concat([...before, stored.subarray(reader.at)]);
    }
    const member = within(step, () => splice(format, stored.subarray(valueStart, reader.at), rest, value));
    return Buffer.concat([stored.subarray(0, valueStart), member, stored.subarray(reader.at)]);
  }
  if (value === undefined) return stored;
  if (head.isMap !== (typeof step === 'string') || rest.length > 0) throw noPlace();

  const member = within(step, () => encodeItem(writer, value));
  const added = head.isMap ? [encodeItem(writer, step), member] : [member];
  if (head.count === Infinity) return Buffer.concat([stored.subarray(0, -1), ...added, stored.subarray(-1)]);
  return Buffer.concat([preamble, writer.head({ ...head, count: head.count + 1 }), stored.subarray(headEnd), ...added]);
}

export function itemSplice(
  format: keyof typeof FORMATS,
): (stored: Buffer, path: Path, value: Decoded | undefined) => Buffer {
  return (stored, path, value) => splice(FORMATS[format], stored, path, value);
}
