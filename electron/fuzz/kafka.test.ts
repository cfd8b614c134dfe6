import { Socket } from 'node:net';
import { gzipSync, zstdCompressSync } from 'node:zlib';
import { KafkaConnection } from '../brokers/kafka/client/connection.ts';
import { writeLabel } from '../brokers/kafka/labels.ts';
import { unpack } from '../brokers/kafka/unpack.ts';
import { batchesIn, encodeBatch, markerOf } from '../brokers/kafka/wire/batch.ts';
import { WireReader } from '../brokers/kafka/wire/bytes.ts';
import { decompress } from '../brokers/kafka/wire/decompress.ts';
import * as groupApis from '../brokers/kafka/wire/group-apis.ts';
import * as logApis from '../brokers/kafka/wire/log-apis.ts';
import * as saslApis from '../brokers/kafka/wire/sasl-apis.ts';
import * as topicApis from '../brokers/kafka/wire/topic-apis.ts';
import * as transactionApis from '../brokers/kafka/wire/transaction-apis.ts';
import type { KafkaApi } from '../brokers/kafka/wire/types.ts';
import { wasmCodecs } from '../codecs/compression-wasm.ts';
import { crc32c } from '../codecs/crc32c.ts';
import { createDialer, type Dialer } from '../net/dialer.ts';
import { int32Bytes, sizedBytes } from '../pulsar-client/position.ts';
import { fuzz, inPieces, seeded } from './fuzzer.ts';
import { readEverything } from './records.ts';

const HEADER_BYTES = 61;
const LIMIT = 32 * 2 ** 20;
const xerial = (bytes: Buffer): Buffer =>
  Buffer.concat([
    Buffer.from('82534e41505059000000000100000001', 'hex'),
    sizedBytes(wasmCodecs().snappyCompress(bytes)),
  ]);
const COMPRESSORS: [codec: number, compress: (bytes: Buffer) => Buffer][] = [
  [0, (bytes) => bytes],
  [1, gzipSync],
  [2, xerial],
  [2, (bytes) => wasmCodecs().snappyCompress(bytes)],
  [3, (bytes) => wasmCodecs().lz4Compress(bytes)],
  [4, zstdCompressSync],
];

/** So that damage gets past the checksum. */
function resealed(batch: Buffer): Buffer {
  if (batch.length < HEADER_BYTES) return batch;
  batch.writeInt32BE(batch.length - 12, 8);
  batch.writeUInt32BE(crc32c(batch.subarray(21)), 17);
  return batch;
}

function withAttributes(batch: Buffer, attributes: number, compress = (bytes: Buffer) => bytes): Buffer {
  const changed = Buffer.concat([batch.subarray(0, HEADER_BYTES), compress(batch.subarray(HEADER_BYTES))]);
  changed.writeInt16BE(attributes, 21);
  return resealed(changed);
}

fuzz('Kafka record batches', () => {
  const author = { producerId: 5, epoch: 0, sequence: 0, transactional: false };
  const value = Buffer.from('\0\0\0\0\u0007{"status":"paid","status":"paid"}');
  const records = [value, null, value].map((each, index) => ({
    time: 1_700_000_000_000 + index,
    key: Buffer.from('key'),
    value: each,
    headers: [['h', each]] as [string, Buffer | null][],
  }));
  const plain = encodeBatch(records, author);
  const marker = encodeBatch([{ time: 1, key: int32Bytes(1), value: Buffer.alloc(6), headers: [] }], author);
  return {
    valid: [
      ...COMPRESSORS.map(([codec, compress]) => withAttributes(plain, codec, compress)),
      withAttributes(marker, 0x30),
    ],
    parse(bytes, random) {
      const batches = [...batchesIn(random(4) === 0 ? bytes : resealed(bytes))];
      for (const batch of batches)
        writeLabel(batch, {
          state: markerOf(batch) ? null : 'plain',
          framed: ([undefined, 'confluent', 'apicurio'] as const)[random(3)],
        });
      const range = { from: '0', to: String(Number.MAX_SAFE_INTEGER) };
      readEverything(unpack({ bytes: new Uint8Array(bytes), ...range, messages: 0, units: 0, schemaVersions: [] }));
    },
  };
});

fuzz("Kafka's LZ4 frames, Snappy blocks, gzip and zstd", () => {
  const text = Buffer.from(`${'a'.repeat(400)}${'order 17 paid; '.repeat(30)}`);
  return {
    valid: COMPRESSORS.map(([codec, compress]) => Buffer.concat([Buffer.of(codec), compress(text)])),
    parse: (bytes) => decompress((bytes[0] ?? 0) % 6, bytes.subarray(1), LIMIT),
  };
});

fuzz('Kafka responses of every API and version', () => {
  const apis = [groupApis, logApis, saslApis, topicApis, transactionApis]
    .flatMap((module): object[] => Object.values(module))
    .filter((each): each is KafkaApi => 'response' in each);
  const readers = apis.flatMap(({ response, versions: [oldest, newest], flexibleFrom }) =>
    Array.from({ length: newest - oldest + 1 }, (_, index) => oldest + index).map(
      (version) => (input: WireReader) => response.read(input, { version, flexible: version >= flexibleFrom }),
    ),
  );
  // Most strings of small numbers are valid up to some point. The longest found has lists with items in them.
  const random = seeded(1);
  const valid = readers.map((read, index) => {
    let longest = Buffer.alloc(0);
    for (let tries = 0; tries < 100; tries++) {
      const input = new WireReader(
        Buffer.from(Array.from({ length: 300 }, () => (random(4) === 0 ? 1 + random(2) : 0))),
      );
      try {
        read(input);
        if (input.at > longest.length) longest = Buffer.from(input.buffer.subarray(0, input.at));
      } catch {
        continue;
      }
    }
    return Buffer.concat([Buffer.of(index), longest]);
  });
  return {
    valid: valid.filter((bytes) => bytes.length > 1),
    parse: (bytes) => readers[(bytes[0] ?? 0) % readers.length]!(new WireReader(bytes, 1)),
  };
});

fuzz('Kafka frames', () => ({
  valid: [sizedBytes(Buffer.from('00000001' + '0000' + '00000002' + '00030000000c' + '000100040010', 'hex'))],
  parse(bytes, random) {
    // A socket that is never connected, and answers the first request with these bytes.
    const dial: Dialer['dial'] = (_address, _signal, onread) => {
      const socket = new Socket();
      socket.write = () => {
        const buffer = onread!.buffer as Buffer;
        for (const piece of inPieces(bytes, random)) onread!.callback(piece.copy(buffer), buffer);
        socket.destroy();
        return true;
      };
      return Promise.resolve(socket);
    };
    const access = { dialer: { ...createDialer(), dial }, sasl: undefined };
    return KafkaConnection.open(access, { host: 'broker', port: 1, tls: false }, new AbortController().signal);
  },
}));
