import { isDeepStrictEqual } from 'node:util';
import avro from 'avsc';
import protobuf from 'protobufjs';
import { type DecoderSpec, PRIMITIVE_TYPES } from '../../shared/model/schema.ts';
import { compress, decompress, decompressBriefly } from '../codecs/compression.ts';
import { compileDecoder, type Decoded, splitKeyValue, toExactJson } from '../codecs/decoding/decoder.ts';
import { projectionOf } from '../codecs/decoding/projection.ts';
import { memberOf } from '../codecs/editing/field-path.ts';
import { sizedBytes } from '../pulsar-client/position.ts';
import { fuzz, pick, type FuzzTarget } from './fuzzer.ts';

const LIMIT = 32 * 2 ** 20;
const text = Buffer.from(`${'a'.repeat(400)}${'order 17 paid; '.repeat(30)}and a literal of more than fifteen bytes`);

for (const codec of ['lz4-block', 'snappy', 'zlib', 'zstd'] as const) {
  fuzz(`Pulsar's ${codec} compression`, () => {
    const valid = compress(codec, text);
    return {
      valid: [valid],
      parse(bytes, random) {
        const size = bytes.equals(valid)
          ? text.length
          : pick([text.length, text.length, 0, -1, 70_000, 2 ** 31], random);
        const output = pick([decompress, decompressBriefly], random)(codec, bytes, size, LIMIT);
        if (output.length !== size) throw new Error(`${output.length} bytes in place of ${size}`);
      },
    };
  });
}

async function decoding(spec: DecoderSpec, valid: Buffer[]): Promise<FuzzTarget> {
  const decoder = await compileDecoder(spec);
  return { valid, parse: (bytes) => toExactJson(decoder.decode(bytes)) };
}

/** Reading only some fields must give what reading all of them does, and refuse the same data. */
async function projecting(spec: DecoderSpec, valid: Buffer[], paths: string[][]): Promise<FuzzTarget> {
  const decoder = await compileDecoder(spec);
  const projections = paths.map((path) => projectionOf([path])!);
  const outcome = (path: string[], decode: () => Decoded): unknown => {
    try {
      return path.reduce<Decoded | undefined>(memberOf, decode());
    } catch {
      return 'refused';
    }
  };
  const parse = (bytes: Buffer): void => {
    for (const [index, path] of paths.entries()) {
      const whole = outcome(path, () => decoder.decode(bytes));
      const part = outcome(path, () => decoder.decode(bytes, null, projections[index]));
      if (!isDeepStrictEqual(part, whole)) throw new Error(`another ${path.join('.')} than the whole message has`);
    }
  };
  return { valid, parse };
}

const framed = (...parts: Uint8Array[]): Buffer => Buffer.concat([Buffer.of(0, 0, 0, 0, 7), ...parts]);
const registry = (type: 'avro' | 'protobuf', schema: string): DecoderSpec => ({
  format: 'registry',
  id: 7,
  type,
  schema,
  references: [],
});

const avroFields: [type: unknown, value: unknown][] = [
  ['string', 'text'],
  ['double', 1.5],
  ['float', 0.1],
  ['boolean', true],
  [{ type: 'array', items: 'null' }, [null, null]],
  [{ type: 'array', items: 'long' }, [1, -(2 ** 50)]],
  [{ type: 'map', values: 'bytes' }, { a: Buffer.of(1) }],
  [{ type: 'enum', name: 'E', symbols: ['A', 'B'] }, 'B'],
  [{ type: 'fixed', name: 'F', size: 2, logicalType: 'decimal', precision: 4, scale: 2 }, Buffer.of(1, 2)],
  [{ type: 'bytes', logicalType: 'decimal', precision: 9, scale: 2 }, Buffer.of(0xfb, 0x32)],
  ...['timestamp-millis', 'timestamp-micros', 'local-timestamp-millis', 'time-micros'].map(
    (logicalType): [unknown, unknown] => [{ type: 'long', logicalType }, 70_000],
  ),
  [{ type: 'int', logicalType: 'date' }, 20_000],
  [['null', 'Order'], null],
];
const avroSchema = JSON.stringify({
  type: 'record',
  name: 'Order',
  fields: avroFields.map(([type], index) => ({ name: `f${index}`, type })),
});
const order = Object.fromEntries(avroFields.map(([, value], index) => [`f${index}`, value]));
const orderType = avro.Type.forSchema(JSON.parse(avroSchema) as avro.Schema);
const orders = [order, { ...order, [`f${avroFields.length - 1}`]: order }].map((each) => orderType.toBuffer(each));

fuzz('Avro', () => decoding({ format: 'avro', schema: avroSchema }, orders));

fuzz('Some fields of Avro', () =>
  projecting({ format: 'avro', schema: avroSchema }, orders, [['f0'], ['f6', 'a'], ['f15', 'f1'], ['none']]),
);

fuzz("Avro behind a registry's prefix", () =>
  decoding(
    registry('avro', avroSchema),
    orders.map((bytes) => framed(bytes)),
  ),
);

const fields = 'string s = 1; repeated sint64 n = 2; map<int64, bytes> m = 3; Order next = 4; float f = 5;';
const proto = `syntax = "proto3"; import "google/protobuf/timestamp.proto";
  message Order { ${fields} google.protobuf.Timestamp at = 6; message Line { int32 count = 1; } }`;
const writer = protobuf.parse(`syntax = "proto3"; message Order { ${fields} At at = 6; } message At { int64 s = 1; }`);
const message = writer.root
  .lookupType('Order')
  .encode({ s: 'text', n: [1, -5], m: { 7: Buffer.of(1) }, next: { next: { f: 0.1 } }, at: { s: 1_700_000_000 } })
  .finish();

fuzz("Protobuf behind a registry's prefix and message indexes", () =>
  decoding(registry('protobuf', proto), [framed(Buffer.of(0), message), framed(Buffer.of(4, 0, 0, 8, 3))]),
);

fuzz('Some fields of Protobuf', () => {
  const choice = 'oneof choice { string a = 7; Order b = 8; } repeated Order list = 9; repeated fixed32 x = 10;';
  const sources = { 'order.proto': proto.replace(fields, `${fields} ${choice}`) };
  // Protobuf merges messages that follow one another.
  const more = ['3a0161', '42030a0162', '22030a0163', '4a030a0164', '520401000000'].map((hex) =>
    Buffer.from(hex, 'hex'),
  );
  const valid = [Buffer.concat([message, ...more]), Buffer.concat([...more.toReversed(), message])];
  const paths = [
    ['s'],
    ['a'],
    ['b', 's'],
    ['next', 'next', 'f'],
    ['next', 's'],
    ['m', '7'],
    ['at'],
    ['list'],
    ['@unknown'],
  ];
  return projecting({ format: 'protobuf', messageType: 'Order', sources }, valid, paths);
});

fuzz('JSON', () =>
  decoding({ format: 'json' }, [
    Buffer.from('{"id":9007199254740993,"a":[1.0,-1e400,null,true],"s":"\\u00e9\\n","__proto__":{"b":{}}}'),
  ]),
);

fuzz('KeyValue', () => ({
  valid: [Buffer.concat([sizedBytes(Buffer.from('key')), sizedBytes(Buffer.from('value'))])],
  parse: splitKeyValue,
}));

fuzz('Primitive schemas', async () => {
  const decoders = await Promise.all(PRIMITIVE_TYPES.map((type) => compileDecoder({ format: 'primitive', type })));
  const parse = (bytes: Buffer) => toExactJson(decoders[(bytes[0] ?? 0) % decoders.length]!.decode(bytes.subarray(1)));
  const fits = (bytes: Buffer): boolean => {
    try {
      return Boolean(parse(bytes));
    } catch {
      return false;
    }
  };
  const zeros = decoders.flatMap((_, index) =>
    [1, 2, 4, 8, 12, 16].map((size) => Buffer.of(index, ...Buffer.alloc(size))),
  );
  return { valid: zeros.filter(fits), parse };
});
