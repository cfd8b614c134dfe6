// Tables that the Vulkan library wrote, and the answers that it gave. They are not part of this project.

import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { inProject } from '../../build/project.ts';
import { runProgram } from '../../electron/sandbox/programs.ts';
import type { Message } from '../../shared/model/message.ts';
import { applied } from '../support/changes.ts';
import { attachedEngine, connection, textOf } from '../support/engine.ts';
import { groupsOf, headsOf, historyOf, idOf, lettersOf, ownServer, messageSetOf } from './support.ts';

const FOLDER = inProject('..', 'shared', 'samples', 'sqlstreams');

interface Expected {
  streams: {
    name: string;
    positions: {
      group: string;
      cursor: Record<string, number>;
      exceptions: Record<string, number>;
      open_leases: number;
    }[];
    heads: object[];
    histories: Record<string, { created_at: string }[]>;
    keys_without_head: string[];
    dead_letters: { group: string }[];
  }[];
  reconstructed: { name: string; head_ids: object; history_ids: Record<string, number[]>; keys_without_head: string[] };
}

function asTheLibraryGives(message: Message): object {
  return {
    message_id: Number(idOf(message)),
    message: JSON.parse(textOf(message.value)!),
    // Go leaves out trailing zeros.
    created_at: message.details?.createdAt?.replace(/\.?0*Z$/, 'Z'),
    routing_key: message.subject,
    compaction_key: textOf(message.key),
    compaction_rank: message.rank,
  };
}

/** Declares its tests only where the sample is present. */
export async function checkAgainstSample(): Promise<void> {
  if (!existsSync(FOLDER)) return;
  const { streams, reconstructed } = JSON.parse(readFileSync(`${FOLDER}/expected.json`, 'utf8')) as Expected;
  const { server, sql } = await ownServer();
  const [psql, ...args] = server.psqlCommand;
  await runProgram(psql, [...args, '-f', `${FOLDER}/dump.sql`]);
  await sql.run('CREATE DATABASE copy TEMPLATE postgres');
  const api = await attachedEngine({ url: server.url });
  const writer = await attachedEngine({
    url: server.url.replace(/postgres$/, 'copy'),
    readOnly: false,
    allowUnsupportedWrites: true,
  });
  const expectNoHeads = async (topic: string, keys: string[]) => {
    for (const key of keys)
      await expect(api.call('key.get', { connection, topic, key })).rejects.toMatchObject({ brokerCode: 'SQL0066' });
  };

  describe.each(
    ['public', 'sqlstreams'].flatMap((schema) =>
      streams.map((stream) => ({ ...stream, topic: `${schema}.${stream.name}` })),
    ),
  )('$topic', ({ topic, positions, heads, histories, keys_without_head: headless, dead_letters: dead }) => {
    test("heads and histories are the library's", async () => {
      expect((await headsOf(api, topic)).map(asTheLibraryGives)).toEqual(heads);
      for (const [key, history] of Object.entries(histories)) {
        expect((await historyOf(api, topic, key)).messages.map(asTheLibraryGives)).toEqual(history);
      }
      await expectNoHeads(topic, headless);
    });

    test("positions are the library's", async () => {
      const found = (await groupsOf(api, topic)).map(({ name, backlog, facts }) => {
        const fact = Object.fromEntries(facts!);
        const [leases, ready] = [
          fact.Leases!.split('ids').length - 1,
          Number(/(\d+) waiting/.exec(fact.Retries!)?.[1] ?? 0),
        ];
        const cursor = { backlog, claimed: Number(fact['Claimed id']), committed: Number(fact['Committed id']) };
        return { group: name, cursor, exceptions: { ready, dead: Number(fact['Dead letters']) }, open_leases: leases };
      });
      expect(positions).toMatchObject(found);
    });

    test('dead letters are those that the handlers recorded', async () => {
      const letters = await Promise.all(positions.map(({ group }) => lettersOf(api, `${topic}:dead:${group}`)));
      const found = letters.flat().map((letter) => {
        return {
          group: letter.consumer,
          message_id: Number(idOf(letter)),
          runs: letter.attempts,
          last_error: letter.reason,
        };
      });
      expect(found).toEqual(dead);
    });
  });

  test('mixed schema versions give the heads that the released source implies', async () => {
    const topic = `sqlstreams.${reconstructed.name}`;
    const heads = (await headsOf(api, topic)).map((head) => [textOf(head.key), Number(idOf(head))]);
    expect(Object.fromEntries(heads)).toEqual(reconstructed.head_ids);
    for (const [key, ids] of Object.entries(reconstructed.history_ids)) {
      expect((await historyOf(api, topic, key)).messages.map(idOf).map(Number)).toEqual(ids);
    }
    await expectNoHeads(topic, reconstructed.keys_without_head);
  });

  test("what Weir produces and redrives fits the library's own constraints", async () => {
    for (const topic of ['public.devices', 'sqlstreams.devices']) {
      const message = { key: { text: 'dev-2' }, value: { text: '{}' }, rank: '10' };
      const sent = await applied(writer, writer.call('messages.produce', { connection, topic, source: { message } }));
      expect(await writer.call('key.get', { connection, topic, key: 'dev-2' })).toMatchObject({
        position: sent.results[0]!.position,
      });
      const setId = await messageSetOf(writer, `${topic}:dead:cache`);
      expect((await applied(writer, writer.call('letters.replay', { setId }))).counts).toEqual({ sent: 1 });
    }
  });
}
