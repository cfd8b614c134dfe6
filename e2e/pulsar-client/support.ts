import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { createDialer } from '../../electron/net/dialer.ts';
import { PulsarSession, type SessionOptions } from '../../electron/pulsar-client/core/session.ts';
import { type ClientOptions, PulsarClient } from '../../electron/pulsar-client/index.ts';
import { freshNamespace, type PulsarServer, rest, sharedPulsar } from '../servers/pulsar.ts';

export const KEYS = 50;
const RESHAPING = ['split/0', 'merge/1/2', 'split/3'];

/** Closed when the test ends. */
export function openClient(options: Partial<ClientOptions> = {}, server: PulsarServer = sharedPulsar()): PulsarClient {
  const client = new PulsarClient({ serviceUrl: server.serviceUrl, adminUrl: server.adminUrl, ...options });
  onTestFinished(() => client.close());
  return client;
}

/** Closed when the test ends. */
export function openSession(
  options: Partial<SessionOptions> = {},
  server: PulsarServer = sharedPulsar(),
): PulsarSession {
  const { serviceUrl, adminUrl } = server;
  const session = new PulsarSession({ serviceUrl, adminUrl, dialer: createDialer(), ...options });
  onTestFinished(() => session.close());
  return session;
}

/** Started before the file's tests and closed after them. */
export function perFile<T extends { close(): Promise<void> }>(start: () => Promise<T>): () => T {
  let started: T;
  beforeAll(async () => void (started = await start()));
  afterAll(() => started.close());
  return () => started;
}

let sharedNamespace: Promise<string> | undefined;

export async function newName(domain: 'topic' | 'persistent', namespace?: string): Promise<string> {
  return `${domain}://${namespace ?? (await (sharedNamespace ??= freshNamespace()))}/t${randomBytes(4).toString('hex')}`;
}

function adminPath(topic: string): string {
  return `/admin/v2/${topic.replace('topic://', 'scalable/').replace('://', '/')}`;
}

/** Calls a route under the topic, such as `split/0`. */
export function onTopic<T>(
  method: Parameters<typeof rest>[0],
  topic: string,
  route: string,
  server?: PulsarServer,
): Promise<T> {
  return rest<T>(method, `${adminPath(topic)}/${route}`, undefined, server);
}

export async function newTopic(
  segments = 1,
  { namespace, properties = {}, server }: { namespace?: string; properties?: object; server?: PulsarServer } = {},
): Promise<string> {
  const topic = await newName('topic', namespace);
  await rest('PUT', `${adminPath(topic)}?numInitialSegments=${segments}`, properties, server);
  return topic;
}

export async function newClassicTopic(partitions = 0): Promise<string> {
  const topic = await newName('persistent');
  if (partitions > 0) await rest('PUT', `${adminPath(topic)}/partitions`, partitions);
  else await rest('PUT', adminPath(topic));
  return topic;
}

/** In entries, over all segments. */
export async function backlogOf(topic: string, subscription: string): Promise<number | undefined> {
  const stats = await onTopic<{ subscriptions: Record<string, { msgBacklog: number }> }>('GET', topic, 'stats');
  return stats.subscriptions[subscription]?.msgBacklog;
}

/** Message `n` has the value `n` and one of `KEYS` keys. */
export function numbered(from: number, count: number): { key: string; value: string }[] {
  return Array.from({ length: count }, (_, i) => ({ key: `k${(from + i) % KEYS}`, value: String(from + i) }));
}

export function expectAll(numbers: number[], count: number): void {
  expect(numbers.toSorted((a, b) => a - b)).toEqual(Array.from({ length: count }, (_, n) => n));
}

/** Those that came after a later message of their key. */
export function overtaken(numbers: number[]): number[] {
  const latest = new Map<number, number>();
  return numbers.filter((n) => {
    const previous = latest.get(n % KEYS) ?? -1;
    latest.set(n % KEYS, n);
    return previous > n;
  });
}

/** Each of `numbered(0, count)` once, and each key's in order. */
export function expectAllInKeyOrder(numbers: number[], count: number): void {
  expectAll(numbers, count);
  expect(overtaken(numbers)).toEqual([]);
}

/** Splits the first segment, merges its halves and splits again, while `write` runs without a pause. */
export async function whileReshaping(
  topic: string,
  write: (from: number, count: number) => Promise<unknown>,
): Promise<number> {
  const round = 200;
  let written = 0;
  const writeRound = (): Promise<unknown> => write((written += round) - round, round);
  await writeRound();
  for (const route of RESHAPING) {
    let done = false;
    const change = onTopic('POST', topic, route).finally(() => (done = true));
    const writing = async (): Promise<void> => {
      while (!done) await writeRound();
      await writeRound();
    };
    await Promise.all([change, writing()]);
  }
  return written;
}

/** Collects what an endless iterable yields until the test ends. `ending` gives the error that ended it sooner. */
export function record<T>(open: (signal: AbortSignal) => AsyncIterable<T>): { events: T[]; ending: Promise<unknown> } {
  const events: T[] = [];
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const collect = async (): Promise<void> => {
    for await (const event of open(stop.signal)) events.push(event);
  };
  return { events, ending: collect().catch((error: unknown) => error) };
}

/** The same changes with a write before and after each. For Java's producer, which can hang when a seal meets a send. */
export async function betweenReshapings(
  topic: string,
  write: (from: number, count: number) => Promise<unknown>,
): Promise<number> {
  const round = 500;
  await write(0, round);
  for (const [index, route] of RESHAPING.entries()) {
    await onTopic('POST', topic, route);
    await write((index + 1) * round, round);
  }
  return (RESHAPING.length + 1) * round;
}
