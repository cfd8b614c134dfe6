import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { createEngine } from '../../electron/engine/api/engine.ts';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import type { InputOf } from '../../shared/contract/api.ts';
import { connection } from './engine.ts';

export function testHome(): string {
  const home = mkdtempSync(join(tmpdir(), 'weir-identity-'));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  return home;
}

/** An engine that knows only what the store in `home` says, as a new process does. The profile is its `connection`. */
export async function newProcess(
  home: string,
  profile?: Omit<InputOf<'connections.attach'>['profile'], 'name'>,
): Promise<EngineClient> {
  const engine = createEngine({ home });
  onTestFinished(() => engine.close());
  const api = engine.client();
  if (profile) await api.call('connections.attach', { profile: { name: connection, readOnly: false, ...profile } });
  return api;
}

/** Waits until the engine has noticed that its socket was cut, and has a new one. */
export async function reconnected(api: EngineClient): Promise<void> {
  const listTopics = () =>
    api.call('topics.list', { connection }).then(
      () => true,
      () => false,
    );
  await expect.poll(listTopics, { timeout: 30_000 }).toBe(true);
}
