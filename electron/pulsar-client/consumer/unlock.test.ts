import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { crc32c } from '../../codecs/crc32c.ts';
import { wrapSecret } from '../encryption/ciphers.ts';
import { KeyRing } from '../encryption/key-ring.ts';
import { encodeEntry } from '../producer/entry-encoder.ts';
import { toPending } from '../producer/pending.ts';
import { toArrival, unpack } from './arrivals.ts';
import { unlock } from './unlock.ts';

const pair = generateKeyPairSync('ec', {
  namedCurve: 'prime256v1',
  publicKeyEncoding: { type: 'spki', format: 'pem' },
  privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
});

function encryptedEntry(value: string): Buffer {
  const secret = randomBytes(32);
  const dataKey = { secret, wrapped: [{ name: 'k', value: wrapSecret(pair.publicKey, secret), metadata: {} }] };
  const message = toPending({ value }, undefined, 0, { resolve: () => undefined, reject: () => undefined }, dataKey);
  const settings = { producerName: 'p', schemaVersion: undefined, bucketed: false, chunkSize: undefined };
  return encodeEntry([message], () => 0, { ...settings, maxMessageSize: 1000, codec: 'none' }).parts[0]!;
}

async function open(bytes: Buffer, ring: KeyRing) {
  const arrival = toArrival({ consumerId: 1, ledger: 0, entry: 0, redeliveryCount: 0, ackSet: undefined, bytes });
  await new Promise<void>((resolve) => unlock(arrival, ring, resolve) && resolve());
  const { damage, items } = unpack(arrival, 't');
  return damage?.message ?? String(items[0]!.value);
}

test('a payload that was changed is refused, though its checksum was made to fit', async () => {
  const entry = encryptedEntry('paid');
  entry[entry.length - 17]! ^= 1;
  entry.writeUInt32BE(crc32c(entry.subarray(6)), 2);
  expect(await open(entry, new KeyRing({ privateKey: () => pair.privateKey }))).toContain(
    'changed after it was encrypted',
  );
});

test('a key service that failed is asked again, and one that answered is not', async () => {
  let calls = 0;
  const ring = new KeyRing({
    privateKey: () => (calls++ === 0 ? Promise.reject(new Error('it is down')) : pair.privateKey),
  });
  const entry = encryptedEntry('paid');
  expect(await open(entry, ring)).toContain('k (it is down)');
  expect([await open(entry, ring), await open(entry, ring), calls]).toEqual(['paid', 'paid', 2]);
});
