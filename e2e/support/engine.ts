import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { createEngine } from '../../electron/engine/api/engine.ts';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import type { InputOf } from '../../shared/contract/api.ts';
import type { Bytes, Message } from '../../shared/model/message.ts';
import { sharedPulsar } from '../servers/pulsar.ts';

export const connection = 'test';

/** A folder that is removed when the file's tests are done. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'weir-test-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

type ProfileInput = InputOf<'connections.attach'>['profile'];

/** An engine with a store of its own, and this profile as its `connection`. */
export async function attachedEngine(profile: Partial<ProfileInput> & { url: string }): Promise<EngineClient> {
  const engine = createEngine({ home: scratchFolder() });
  afterAll(() => engine.close());
  const api = engine.client();
  await api.call('connections.attach', { profile: { name: connection, ...profile } });
  return api;
}

/** Its `connection` points at the shared Pulsar unless told otherwise. */
export function testEngine(profile: Partial<ProfileInput> = {}): Promise<EngineClient> {
  const { serviceUrl: url, adminUrl } = sharedPulsar();
  return attachedEngine({ url, adminUrl, ...profile });
}

export async function read(
  api: EngineClient,
  topic: string,
  input: Partial<InputOf<'messages.read'>> = {},
): Promise<Message[]> {
  const updates = await Array.fromAsync(api.stream('messages.read', { connection, topics: [topic], ...input }));
  return updates.flatMap(({ messages }) => messages);
}

/** Gathers a stream in the background, for a test to poll. */
export function gather<T>(
  open: (signal: AbortSignal) => AsyncIterable<T>,
): { items: T[]; error: unknown } & AsyncDisposable {
  const stopping = new AbortController();
  const gathered = {
    items: [] as T[],
    error: undefined as unknown,
    async [Symbol.asyncDispose]() {
      stopping.abort();
      await running;
    },
  };
  const running = (async () => {
    for await (const item of open(stopping.signal)) gathered.items.push(item);
  })().catch((error: unknown) => (gathered.error = error));
  return gathered;
}

export function textOf(bytes: Bytes): string | undefined {
  return bytes && 'text' in bytes ? bytes.text : undefined;
}

export function valuesOf(messages: Message[]): (string | undefined)[] {
  return messages.map(({ value }) => textOf(value));
}

export function valuesByKey(messages: Message[]): Record<string, unknown> {
  const groups = Object.entries(Object.groupBy(messages, ({ key }) => String(textOf(key))));
  return Object.fromEntries(groups.map(([key, group = []]) => [key, valuesOf(group)]));
}

/** Messages `first` to `first + count - 1`, over eleven keys. */
export function numbered(first: number, count: number): { key: string; value: string }[] {
  return Array.from({ length: count }, (_, index) => ({ key: `k${(first + index) % 11}`, value: `v${first + index}` }));
}

export function expectedByKey(messages: { key: string; value: string }[]): Record<string, unknown> {
  const groups = Object.entries(Object.groupBy(messages, ({ key }) => key));
  return Object.fromEntries(groups.map(([key, group = []]) => [key, group.map(({ value }) => value)]));
}
