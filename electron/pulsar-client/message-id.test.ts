import { expect, test } from 'vitest';
import { Checkpoint } from './consumer/checkpoint.ts';
import { MessageId } from './message-id.ts';

const fromHex = (hex: string) => Buffer.from(hex.replaceAll(' ', ''), 'hex');
const PLACE = '0000000000000001 00000006 080b10063000';
const INVALID = expect.objectContaining({ code: 'INVALID_INPUT' });

test("Java's message id is read, and written back byte for byte", () => {
  const bytes = fromHex(`${PLACE} 00000001 ${PLACE} ffffffff ffffffff`);
  const id = MessageId.fromBytes(bytes);
  expect([id.toString(), id.toBytes()]).toEqual(['1:11:6', bytes]);
  expect(() => MessageId.fromBytes(bytes.subarray(0, 30))).toThrow(INVALID);
});

test.each([
  '01',
  '02',
  `00 00000001 ${PLACE}`,
  `00 00000001 0000000000000001 00000016 08${'ff'.repeat(8)}7f10${'ff'.repeat(8)}7f3000`,
])('the checkpoint %s is written back byte for byte', (hex) => {
  expect(Checkpoint.fromBytes(fromHex(hex)).toBytes()).toEqual(fromHex(hex));
});

test.each(['', '03', '0100', '00 7fffffff', '00 00000001 0000000000000001 00000000'])(
  '%j is not a checkpoint',
  (hex) => {
    expect(() => Checkpoint.fromBytes(fromHex(hex))).toThrow(INVALID);
  },
);

test('the earliest and latest ids lie around all others, and survive their bytes', () => {
  const middle = new MessageId(3, { ledger: 7, entry: 0 });
  const ids = [MessageId.latest, middle, MessageId.earliest].map((id) => MessageId.fromBytes(id.toBytes()));
  expect(ids.sort((a, b) => a.compare(b)).map(String)).toEqual(['earliest', '3:7:0', 'latest']);
  expect(MessageId.earliest.isDuplicate).toBe(false);
});
