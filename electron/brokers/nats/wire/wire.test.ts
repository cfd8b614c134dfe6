import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { hasCode } from '../../../../shared/model/errors.ts';
import { encodeHeaders, parseHeaders } from './headers.ts';
import { FrameParser } from './parser.ts';
import { fromGetReply } from './stored.ts';
import { covers } from './subjects.ts';

const SEEDED = { seed: 4222, numRuns: 300 };
const bytes = fc.uint8Array({ maxLength: 60 }).map((array) => Buffer.from(array));

function parse(chunks: Buffer[]): unknown[] {
  const frames: unknown[] = [];
  const parser = new FrameParser({ message: (one) => frames.push(one), control: (verb) => frames.push(verb) });
  for (const chunk of chunks) parser.push(chunk);
  return frames;
}

function framed(headers: Buffer, body: Buffer): Buffer {
  const line = `HMSG in.box 1 ${headers.length} ${headers.length + body.length}\r\n`;
  return Buffer.concat([Buffer.from(line), headers, body, Buffer.from('\r\nPING\r\n')]);
}

test('frames are the same however their bytes are cut up', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(bytes, bytes)), fc.integer({ min: 1, max: 50 }), async (messages, size) => {
      const all = Buffer.concat(messages.map(([headers, body]) => framed(headers, body)));
      const chunks = Array.from({ length: Math.ceil(all.length / size) }, (_, at) =>
        all.subarray(at * size, (at + 1) * size),
      );
      expect(parse(chunks)).toEqual(
        messages.flatMap(([headers, body]) => [{ subject: 'in.box', headers, body }, 'PING']),
      );
    }),
    { ...SEEDED, numRuns: 60 },
  );
});

test('a damaged frame is parsed or refused by name, and any header block can be read', async () => {
  await fc.assert(
    fc.asyncProperty(bytes, fc.nat(), fc.nat(255), async (body, at, byte) => {
      const frame = framed(encodeHeaders([['a', body]]), body);
      frame[at % frame.length] = byte;
      expect(parseHeaders(frame).length).toBeLessThan(frame.length);
      try {
        parse([frame]);
      } catch (error) {
        expect(hasCode(error, 'WRONG_PROTOCOL')).toBe(true);
      }
    }),
    SEEDED,
  );
  expect(() => parse([Buffer.from('MSG a 1 99999999999\r\n')])).toThrow('99999999999 bytes');
});

test.each([
  ['2026-01-31T09:30:00Z', 0, 0],
  ['2026-01-31T09:30:00.5Z', 500, 0],
  ['2026-01-31T09:30:00.999999999Z', 999, 999_999],
])('the time %s keeps every digit', (time, milliseconds, nanos) => {
  const stored = fromGetReply({ message: { subject: 'a', seq: 1, time } });
  expect(stored).toMatchObject({ time: Date.UTC(2026, 0, 31, 9, 30, 0, milliseconds), nanos });
});

test.each([
  ['a.>', 'a.b.c', true],
  ['a.>', 'a', false],
  ['a.*', 'a.b', true],
  ['a.*', 'a.b.c', false],
  ['a.*', 'a.>', false],
  ['a.b', 'a.*', false],
])('whether %s takes %s is %s', (filter, subject, expected) => {
  expect(covers(filter, subject)).toBe(expected);
});
