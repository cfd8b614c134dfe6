import { readFileSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { makeCertificates } from '../servers/credentials.ts';
import { startKafka } from '../servers/kafka.ts';
import { applied } from '../support/changes.ts';
import { connection, read, scratchFolder, valuesOf } from '../support/engine.ts';
import { kafkaEngine } from './support.ts';

const { caFile, certificateFile, keyFile } = await makeCertificates(scratchFolder());
const inline = (file: string) => readFileSync(file, 'utf8').replaceAll(/\r?\n/g, ' ');
const cluster = await startKafka(1, {
  'listener.security.protocol.map': 'PLAINTEXT:SSL,CONTROLLER:PLAINTEXT',
  'inter.broker.listener.name': 'PLAINTEXT',
  'ssl.keystore.type': 'PEM',
  'ssl.keystore.key': inline(keyFile),
  'ssl.keystore.certificate.chain': inline(certificateFile),
  'ssl.truststore.type': 'PEM',
  'ssl.truststore.certificates': inline(caFile),
});
afterAll(() => cluster.stop());
const url = cluster.url.replace('kafka', 'kafka+ssl');
const api = await kafkaEngine({ url, tls: { caFile } });

test('over TLS a topic is created, written and read', async () => {
  const [topic, text] = ['secured', 'x'.repeat(600_000)];
  await applied(api, api.call('topic.create', { connection, topic }));
  await applied(api, api.call('messages.produce', { connection, topic, source: { message: { value: { text } } } }));
  expect(valuesOf(await read(api, topic))).toEqual([text]);
});

test('an unknown authority, and a URL without TLS, each fail with their cause', async () => {
  const failureOf = async (tried: string) =>
    (await api.call('connections.test', { profile: { name: 'tried', url: tried } })).find((step) => step.failure)
      ?.failure;
  expect(await failureOf(url)).toMatchObject({ code: 'TLS_FAILED' });
  expect(await failureOf(cluster.url)).toMatchObject({ hint: expect.stringContaining('kafka+ssl://') });
});
