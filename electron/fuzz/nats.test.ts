import { BlockMaker } from '../brokers/nats/block-format.ts';
import { unpack } from '../brokers/nats/unpack.ts';
import { parseHeaders, statusOf } from '../brokers/nats/wire/headers.ts';
import { FrameParser } from '../brokers/nats/wire/parser.ts';
import { fromDirectReply } from '../brokers/nats/wire/stored.ts';
import { fuzz, inPieces } from './fuzzer.ts';
import { readEverything } from './records.ts';

const added =
  'Nats-Stream: S\r\nNats-Subject: a.b\r\nNats-Sequence: 7\r\nNats-Time-Stamp: 2026-01-31T09:30:00.1234567Z\r\n';
const headers = `NATS/1.0\r\nh: 1\r\nKV-Operation: DEL\r\n${added}\r\n`;

fuzz('NATS frames', () => {
  const frames = [
    'INFO {"server_id":"a"}\r\nPING\r\n+OK\r\n',
    'MSG a.b 1 reply 5\r\nhello\r\n',
    `HMSG a.b 1 ${headers.length} ${headers.length + 5}\r\n${headers}hello\r\n`,
    "HMSG a 1 16 16\r\nNATS/1.0 503\r\n\r\n\r\n-ERR 'Stale Connection'\r\n",
  ];
  return {
    valid: [...frames, frames.join('')].map((text) => Buffer.from(text)),
    parse(bytes, random) {
      const parser = new FrameParser({
        message(delivery) {
          statusOf(delivery.headers);
          parseHeaders(delivery.headers);
        },
        control: () => undefined,
      });
      for (const piece of inPieces(bytes, random)) parser.push(piece);
    },
  };
});

fuzz('NATS stored messages', () => ({
  valid: [Buffer.from(headers)],
  parse(bytes) {
    const stored = fromDirectReply({ subject: 'inbox', headers: bytes, body: Buffer.from('hello') });
    for (const block of new BlockMaker('0', 1, 'a.').upTo(stored.sequence + 1, [stored])) readEverything(unpack(block));
  },
}));
