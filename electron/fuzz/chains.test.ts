import { deflateSync } from 'node:zlib';
import { COMPRESSIONS, type DecoderSpec } from '../../shared/model/schema.ts';
import { compressValue } from '../codecs/encoding/chain.ts';
import { compileDecoder, toExactJson } from '../codecs/decoding/decoder.ts';
import { suggestChain } from '../codecs/decoding/suggest.ts';
import { fuzz, type FuzzTarget } from './fuzzer.ts';

const hex = (text: string): Buffer => Buffer.from(text.replaceAll(' ', ''), 'hex');

async function decoding(spec: DecoderSpec, valid: Buffer[], key?: Buffer): Promise<FuzzTarget> {
  const decoder = await compileDecoder(spec);
  return { valid, parse: (bytes) => toExactJson(decoder.decode(bytes, key)) };
}

const msgpack = hex(
  '84 a161 93 cfffffffffffffffff ca3f800000 c0 a162 c40200ff 01 d7ff1d6f34546553f100 a163 de0001 a0 c7010507',
);
const cbor = hex('bf 6161 9f 01 3bffffffffffffffff f93e00 ff 6162 7f 6178 ff 6163 c2420100 01 c1a1f74101 ff');
const text = Buffer.from(`{"note":"${'order 17 paid; '.repeat(30)}"}`);
const compressed = COMPRESSIONS.map((compression) => compressValue(compression, text));
const message = hex('0805');
const glueId = '11'.repeat(16);
const framed = {
  confluent: [hex('0000000007 00 0805'), hex('0000000007 040000 0805')],
  apicurio: [hex('000000000000000007 030a0141 0805')],
  glue: [hex(`0300 ${glueId} 01 0805`), Buffer.concat([hex(`0305 ${glueId}`), deflateSync(Buffer.of(0, ...message))])],
};

fuzz('MessagePack', () => decoding({ format: 'msgpack' }, [msgpack]));
fuzz('CBOR', () => decoding({ format: 'cbor' }, [cbor]));

for (const [index, compression] of COMPRESSIONS.entries()) {
  fuzz(`A value in ${compression}`, () =>
    decoding({ format: 'chain', compression, data: { format: 'json' } }, [compressed[index]!]),
  );
}

for (const type of ['confluent', 'apicurio', 'glue'] as const) {
  const sources = { 'z.proto': 'syntax = "proto3"; message Z { int32 z = 1; message A { int32 a = 1; } }' };
  const data = { format: 'protobuf', messageType: 'Z', sources } as const;
  fuzz(`Protobuf behind ${type}'s frame`, () => decoding({ format: 'chain', frame: { type }, data }, framed[type]));
}

const offsetKey = hex('0001 0001 67 0001 74 00000002');
const uuid = 'ab'.repeat(16);
const internal = [
  ['consumer-offsets', offsetKey, `0004 0000000000000001 00000000 01 0000018000000000 01 00 10 ${uuid}`],
  [
    'consumer-offsets',
    hex('0002 0001 67'),
    '0001 0001 63 00000001 ffff ffff 00000001 0000 0000 0000 00000001 00000001 00000001 00 00000000',
  ],
  ['consumer-offsets', hex('0008 0001 67 0001 6d'), `0000 00000001 00000000 00 02 ${uuid} 02 00000000 00 01 00`],
  [
    'transaction-state',
    hex('0000 0001 74'),
    `0001 ${'00'.repeat(14)} 01 02 0274 02 00000000 00 ${'00'.repeat(16)} 01 02 02 0002`,
  ],
] as const;

fuzz("Keys of Kafka's consumer offsets", () =>
  decoding({ format: 'kafka-internal', log: 'consumer-offsets', side: 'key' }, [offsetKey]),
);

for (const [log, key, value] of internal) {
  fuzz(`Values of type ${key[1]} in Kafka's ${log}`, () =>
    decoding({ format: 'kafka-internal', log, side: 'value' }, [hex(value)], key),
  );
}

fuzz('The suggestion of a chain', () => ({
  valid: [msgpack, cbor, text, message, ...compressed, ...Object.values(framed).flat()],
  parse: (bytes) => suggestChain(bytes.length > 0 ? [bytes] : []),
}));
