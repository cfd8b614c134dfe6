// Every view and every write, against one source of schemas. Each broker's tests bring their sources.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import type { EngineClient } from '../../electron/engine/api/engine.ts';
import type { InputOf } from '../../shared/contract/api.ts';
import type { Message } from '../../shared/model/message.ts';
import { resultOf } from '../checks/support.ts';
import { applied } from './changes.ts';
import { connection, gather, read, scratchFolder } from './engine.ts';

/** A record as the broker's own client reads it. */
export interface StoredRecord {
  key: Buffer | string | null;
  value: Buffer | null;
  part: unknown;
  headers?: unknown;
}

/** Has one of two keys, and the value `{ note }`. */
export interface PlannedRecord {
  key: 0 | 1;
  note: string;
}

export interface DecodingSource {
  api: EngineClient;
  /** Has the broker's own client write the records to a new topic, in a transaction if it can. */
  plant(records: PlannedRecord[]): Promise<string>;
  stored(topic: string, count: number): Promise<StoredRecord[]>;
  /** The first key as Weir shows it, which has `42` or `k0` in it, and then other ways to type it. */
  keys: [shown: string, ...string[]];
  /** The client spells JSON keys in its own way, which no encoder can know for a new one. */
  hasOwnSpelling?: true;
}

const RECORDS: PlannedRecord[] = [
  { key: 0, note: 'first' },
  { key: 1, note: 'other' },
  { key: 0, note: 'second' },
];
const noted = (note: string): string => JSON.stringify({ note });

export function decodingMatrix(sources: Record<string, DecodingSource>): void {
  const folder = scratchFolder();
  describe.each(Object.entries(sources))('%s', (name, source) => {
    const { api, keys } = source;
    const [decodedKey] = keys;
    const [first, second] = ['first', 'second'].map((note) => ({ decodedKey, decodedValue: noted(note) }));
    const place = { connection, topic: '' };
    const newFile = (ending: string): string => join(folder, `${name.replace(/\W/g, '-')}.${ending}`);
    let topic: string;
    let originals: StoredRecord[];
    let count = RECORDS.length;

    beforeAll(async () => {
      topic = place.topic = await source.plant(RECORDS);
      const all = await source.stored(topic, count);
      const { key } = (await read(api, topic, { criteria: { where: 'value.note == "first"' } }))[0]!;
      const bytes = key && ('text' in key ? Buffer.from(key.text) : Buffer.from(key.base64, 'base64'));
      originals = all.filter((record) => bytes?.equals(Buffer.from(record.key ?? '')));
      expect(originals).toHaveLength(2);
    });

    /** The newest record of the first key, once a write has added one. */
    async function written(): Promise<StoredRecord> {
      const all = await source.stored(topic, ++count);
      const own = all.filter(({ key }) => Buffer.from(key ?? '').equals(Buffer.from(originals[0]!.key!)));
      expect(own).toHaveLength(count - 1);
      return own.at(-1)!;
    }
    const same = ({ key, value, part, headers }: StoredRecord) => ({
      key,
      value,
      part,
      ...(headers ? { headers } : {}),
    });
    const produce = (from: InputOf<'messages.produce'>['source']) =>
      api.call('messages.produce', { ...place, source: from });
    const headsOf = async (contains?: string): Promise<Message[]> =>
      (await Array.fromAsync(api.stream('heads.read', { ...place, query: { contains } }))).flatMap(
        ({ heads }) => heads,
      );
    const openSet = async (): Promise<string> => {
      const from = { search: { topics: [topic], criteria: { key: decodedKey, contains: 'first' } } };
      return (await Array.fromAsync(api.stream('letters.open', { connection, from }))).at(-1)!.setId!;
    };

    test.each(keys)('the key is found as %s', async (key) => {
      expect(await read(api, topic, { criteria: { key } })).toMatchObject([first, second]);
      const page = await api.call('messages.page', { ...place, key, from: 'earliest', direction: 'newer', limit: 9 });
      expect(page.rows).toMatchObject([first, second]);
      for (const quick of [false, true])
        expect(await api.call('key.get', { ...place, key, quick })).toMatchObject(second!);
      const history = await Array.fromAsync(api.stream('key.messages', { ...place, key }));
      expect(history.flatMap(({ messages }) => messages)).toMatchObject([second, first]);
      const check = { check: 'head', topic, key, expect: 'value.note == "second"' } as const;
      expect(await resultOf(api, check)).toMatchObject({ passed: true });
    });

    test('every view shows the same key and value', async () => {
      const [{ position }] = (await read(api, topic, { criteria: { contains: 'first' } })) as [Message];
      expect(await api.call('messages.get', { ...place, position })).toMatchObject(first!);
      expect(await headsOf()).toHaveLength(2);
      expect(await headsOf('second')).toMatchObject([{ ...second, versions: 2 }]);
      expect((await api.call('keys.load', place)).busiest[0]).toMatchObject({ decodedKey, messages: 2 });
      expect(await api.call('letters.get', { setId: await openSet(), position })).toMatchObject(first!);

      const search = { topics: [topic], criteria: { key: decodedKey, where: 'value.note == "first"' } };
      const { searchId } = await api.call('search.open', { connection, search });
      await Array.fromAsync(api.stream('search.run', { searchId }));
      expect(await api.call('search.rows', { searchId, start: 0, count: 9 })).toMatchObject([first]);
      const file = api.grantFile(newFile('jsonl'), 'write');
      await Array.fromAsync(api.stream('search.export', { searchId, file, format: 'jsonl' }));
      expect(readFileSync(newFile('jsonl'), 'utf8')).toContain(
        `"decodedKey":${decodedKey},"decodedValue":${noted('first')}`,
      );
    });

    test("what is shown is written as the client's own bytes, and a tail of the key sees it", async () => {
      await using tail = gather((signal) => api.stream('messages.tail', { ...place, key: decodedKey }, signal));
      await expect.poll(() => tail.items.length).toBeGreaterThan(0);
      const plan = await produce({ message: first! });
      const key = Buffer.from(originals[0]!.key!);
      expect([`${decodedKey} as (hex) ${key.toString('hex')}`, key.toString()]).toContain(plan.detail.samples[0]!.key);
      expect(plan.warnings.filter((warning) => /its key|schema|decoding/.test(warning))).toEqual([]);
      await applied(api, plan);
      expect(await written()).toMatchObject(same(originals[0]!));
      await expect.poll(() => tail.items.flatMap(({ rows }) => rows)).toMatchObject([first]);

      writeFileSync(newFile('json'), `{"id":${decodedKey},"data":${noted('second')}}\n`);
      const reading = { format: 'json', keyField: 'id', valueField: 'data' } as const;
      await applied(api, produce({ file: api.grantFile(newFile('json'), 'read'), ...reading }));
      expect(await written()).toMatchObject(same(originals[1]!));
    });

    test('a mended copy keeps its key, and is encoded as its original was', async () => {
      const steps = [{ kind: 'setField', path: 'value.note', value: '"second"' } as const];
      const plan = await api.call('letters.replay', { setId: await openSet(), topic, steps, limit: 1 });
      expect(plan.detail.samples).toMatchObject([{ before: first, after: second }]);
      expect(plan.detail.superseded[0]).toMatchObject({ key: decodedKey });
      await applied(api, plan);
      expect(await written()).toMatchObject(same({ ...originals[1]!, headers: undefined }));
      expect(await api.call('key.get', { ...place, key: decodedKey })).toMatchObject(second!);
    });

    test('a tombstone for the key that is shown deletes it', async () => {
      await applied(api, produce({ message: { decodedKey, value: null } }));
      expect(await written()).toMatchObject({ key: originals[0]!.key, value: null });
      expect(await headsOf()).toMatchObject([{ decodedValue: noted('other') }]);
      await expect(api.call('key.get', { ...place, key: decodedKey })).rejects.toThrow('was deleted');
    });

    // Its bytes are those of the first key, but for the one that holds the last digit.
    const newKey = decodedKey.replace(/42|k0/, (found) => (found === '42' ? '44' : 'k2'));
    if (source.hasOwnSpelling) return;
    test('a new key is encoded as the others are', async () => {
      const before = (await source.stored(topic, count)).map(({ key }) => String(key));
      await applied(api, produce({ message: { ...first, decodedKey: newKey } }));
      const added = (await source.stored(topic, ++count)).find(({ key }) => !before.includes(String(key)))!;
      const [bytes, like] = [added, originals[0]!].map(({ key }) => Buffer.from(key!));
      expect([bytes!.length, bytes!.filter((byte, at) => byte !== like![at]).length]).toEqual([like!.length, 1]);
      expect([typeof added.key, added.headers]).toEqual([typeof originals[0]!.key, originals[0]!.headers]);
    });
  });
}
