import { Kind, MsgImpl, Parser } from '@nats-io/transport-node';
import type { ParserEvent, Publisher } from '@nats-io/transport-node';
import { messageOf, WeirError } from '../../shared/model/errors.ts';
import { BlockMaker } from '../brokers/nats/block-format.ts';
import { parseGreeting } from '../brokers/nats/client/greeting.ts';
import { toDelivery } from '../brokers/nats/client/raw-message.ts';
import { unpack } from '../brokers/nats/unpack.ts';
import { parseHeaders, statusOf } from '../brokers/nats/wire/headers.ts';
import { fromDirectReply } from '../brokers/nats/wire/stored.ts';
import { fuzz, inPieces } from './fuzzer.ts';
import { readEverything } from './records.ts';

const added =
  'Nats-Stream: S\r\nNats-Subject: a.b\r\nNats-Sequence: 7\r\nNats-Time-Stamp: 2026-01-31T09:30:00.1234567Z\r\n';
const headers = `NATS/1.0\r\nh: 1\r\nKV-Operation: DEL\r\n${added}\r\n`;

fuzz('NATS greetings', () => ({
  valid: [Buffer.from('INFO {"version":"2.15.3","max_payload":1048576,"connect_urls":["a:4222"]} \r\nPING\r\n')],
  parse: (bytes) => void parseGreeting(bytes, { host: 'nats', port: 4222, tls: false }),
}));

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
      const parser = new Parser({
        push({ kind, msg, data }: ParserEvent) {
          if (kind !== Kind.MSG) return;
          const delivery = toDelivery(new MsgImpl(msg!, data!, {} as Publisher));
          statusOf(delivery.headers);
          parseHeaders(delivery.headers);
        },
      });
      try {
        for (const piece of inPieces(bytes, random)) parser.parse(piece);
      } catch (error) {
        // The library refuses a frame with a plain Error, on which the transport ends the connection.
        if (!/^(parse error|process\w+Args) /.test(messageOf(error))) throw error;
        throw new WeirError('WRONG_PROTOCOL', messageOf(error));
      }
    },
  };
});

fuzz('NATS stored messages', () => ({
  valid: [Buffer.from(headers)],
  parse(bytes) {
    const stored = fromDirectReply({ headers: bytes, body: Buffer.from('hello') });
    for (const block of new BlockMaker('0', 1, 'a.').upTo(stored.sequence + 1, [stored])) readEverything(unpack(block));
  },
}));
