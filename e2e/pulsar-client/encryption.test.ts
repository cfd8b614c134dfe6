import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import type { ConsumerEncryption, ProducerEncryption, WeirError } from '../../electron/pulsar-client/index.ts';
import { freshNamespace, rest } from '../servers/pulsar.ts';
import { receiveSome, startJavaConsumer } from './peers.ts';
import { backlogOf, newTopic, openClient } from './support.ts';

const publicKeyEncoding = { type: 'spki', format: 'pem' } as const;
const PAIRS: Record<string, { publicKey: string; privateKey: string }> = {
  rsa: generateKeyPairSync('rsa', {
    modulusLength: 2048,
    publicKeyEncoding,
    privateKeyEncoding: { type: 'pkcs1', format: 'pem' },
  }),
  ec: generateKeyPairSync('ec', {
    namedCurve: 'secp521r1',
    publicKeyEncoding,
    privateKeyEncoding: { type: 'sec1', format: 'pem' },
  }),
};

const encryptFor = (...keyNames: string[]): ProducerEncryption => ({
  keyNames,
  publicKey: (name) => ({ key: PAIRS[name]!.publicKey, metadata: { version: '2' } }),
});
const holding = (...names: string[]): ConsumerEncryption => ({
  privateKey: (name) => Promise.resolve(names.includes(name) ? PAIRS[name]!.privateKey : undefined),
});

test('Java opens our dead letters and we its messages, with either kind of key, compressed and in chunks', async () => {
  const folder = await mkdtemp(join(tmpdir(), 'weir-keys-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  for (const [name, { publicKey, privateKey }] of Object.entries(PAIRS)) {
    await writeFile(join(folder, `${name}.pub`), publicKey);
    await writeFile(join(folder, `${name}.pem`), privateKey);
  }
  const namespace = await freshNamespace();
  await rest('POST', `/admin/v2/namespaces/${namespace}/encryptionRequired`, true);
  const [topic, letters, back] = await Promise.all([
    newTopic(1, { namespace }),
    newTopic(1, { namespace }),
    newTopic(),
  ]);
  const client = openClient();
  await expect(client.createProducer({ topic })).rejects.toThrow(/encryption is required/i);

  const values = ['', 'secret', randomBytes(3000).toString('hex')];
  const encryption = encryptFor('rsa', 'ec');
  const producer = await client.createProducer({
    topic,
    encryption,
    compression: 'zstd',
    chunking: { chunkSize: 1000 },
  });
  await producer.sendAll(values.map((value) => ({ value })));
  const asked: unknown[] = [];
  const consumer = await client.createQueueConsumer({
    topic,
    subscription: 's',
    deadLetter: { maxRedeliveries: 1, topic: letters },
    encryption: { privateKey: (name, metadata) => (asked.push([name, metadata]), PAIRS.ec!.privateKey) },
  });
  for (const message of await receiveSome(consumer, 3)) await consumer.deadLetter(message);
  expect(asked).toEqual(['rsa', 'ec'].map((name) => [name, { version: '2' }]));
  const stored = await receiveSome(await client.createCheckpointConsumer({ topic: letters }), 3);
  expect(stored.filter(({ error, data }) => !error || data!.includes('secret'))).toEqual([]);

  // The chunks that Java must open are the producer's own, since a letter of this size is not cut.
  await (
    await client.createProducer({ topic: letters, encryption, chunking: { chunkSize: 1000 } })
  ).send({ value: values[2]! });
  await (await startJavaConsumer('reencrypt', letters, back, folder, '4')).succeeds();
  const returned = await receiveSome(
    await client.createCheckpointConsumer({ topic: back, encryption: holding('rsa', 'ec') }),
    8,
  );
  expect(returned.map(({ key, value }) => [key, String(value)])).toEqual(
    ['rsa', 'ec'].flatMap((name) => [...values, values[2]].map((value) => [name, value])),
  );
});

test('a message that no key opens is handed over, discarded or ends the consumer, as it chose', async () => {
  const topic = await newTopic();
  const client = openClient();
  for (const name of ['rsa', 'ec', 'rsa', 'ec']) {
    await (await client.createProducer({ topic, encryption: encryptFor(name) })).send({ value: name });
  }
  const warnings: WeirError[] = [];
  const subscribe = (onFailure: ConsumerEncryption['onFailure']) =>
    client.createStreamConsumer({
      topic,
      subscription: String(onFailure),
      encryption: { ...holding('rsa'), onFailure },
      onError: (error) => warnings.push(error),
    });
  const unopened = { code: 'SECRET_UNAVAILABLE', message: expect.stringContaining('ec (none was given)') };
  const delivered = await receiveSome(await subscribe(undefined), 2);
  expect(delivered.map(({ error }) => error)).toMatchObject([undefined, unopened]);

  const discarding = await subscribe('discard');
  const kept = await receiveSome(discarding, 2);
  expect(kept.map(({ value }) => String(value))).toEqual(['rsa', 'rsa']);
  discarding.acknowledgeCumulative(kept[1]!);
  const waiting = discarding.receive().catch((error: unknown) => error);
  await expect.poll(() => backlogOf(topic, 'discard')).toBe(0);
  expect(warnings).toMatchObject([unopened, unopened]);
  await discarding.close();
  expect(await waiting).toMatchObject({ code: 'CLOSED' });

  const failing = await subscribe('fail');
  failing.acknowledgeCumulative(await failing.receive());
  await expect(failing.receive()).rejects.toMatchObject(unopened);
  await failing.close();
  expect(await backlogOf(topic, 'fail')).toBe(3);
});

test('a public key that cannot be used fails the creation, unless the producer may send unencrypted', async () => {
  const topic = await newTopic();
  const client = openClient();
  const encryption = { keyNames: ['orders'], publicKey: () => 'not a key' };
  await expect(client.createProducer({ topic, encryption })).rejects.toThrow('The public key orders cannot be used');
  const producer = await client.createProducer({ topic, encryption: { ...encryption, onFailure: 'send-unencrypted' } });
  await producer.send({ value: 'plain' });
  expect(String((await (await client.createCheckpointConsumer({ topic })).receive()).value)).toBe('plain');
});
