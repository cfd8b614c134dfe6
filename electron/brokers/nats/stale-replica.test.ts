// A real replica cannot be held behind its leader while it goes on answering, so this one is scripted.

import { expect, test } from 'vitest';
import { WeirError } from '../../../shared/model/errors.ts';
import { START } from '../../../shared/model/offset.ts';
import type { Part } from '../../../shared/model/topic.ts';
import type { PartLog } from '../adapter.ts';
import type { Client } from './client/client.ts';
import type { Request } from './client/connection.ts';
import { JetStreamApi } from './client/stream.ts';
import { HeadsLog } from './heads-log.ts';
import { StreamLog } from './stream-log.ts';
import { unpack } from './unpack.ts';
import type { NatsDelivery } from './wire/stored.ts';
import { covers } from './wire/subjects.ts';

/** By sequence, each message's subject. */
type Stored = Record<number, string>;
type Query = { seq?: number; next_by_subj?: string; last_by_subj?: string; multi_last?: string[]; batch?: number };

const TIME = '2026-01-01T00:00:00Z';
const { signal } = new AbortController();

function select(stored: Stored, { seq = 0, next_by_subj, last_by_subj, multi_last, batch = 1 }: Query): number[] {
  const matching = (filter: string) =>
    Object.keys(stored)
      .map(Number)
      .filter((one) => covers(filter, stored[one]!));
  if (next_by_subj)
    return matching(next_by_subj)
      .filter((one) => one >= seq)
      .slice(0, batch);
  return (multi_last ?? [last_by_subj!]).flatMap((subject) => matching(subject).slice(-1));
}

function delivery(...lines: string[]): NatsDelivery {
  return { headers: Buffer.from(`${lines.join('\r\n')}\r\n\r\n`), body: Buffer.alloc(0) };
}

/** The leader answers the API, and the replica every direct get. */
function sourceOf(leader: Stored, replica: Stored, { mayAskLeader = true, current = true } = {}) {
  const sequences = Object.keys(leader).map(Number);
  const last = sequences.at(-1)!;
  const state = {
    messages: sequences.length,
    bytes: 1,
    first_seq: sequences[0],
    last_seq: last,
    last_ts: TIME,
    deleted: Array.from({ length: last }, (_, index) => index + 1).filter((one) => one > sequences[0]! && !leader[one]),
    subjects: Object.fromEntries(Object.values(leader).map((subject) => [subject, 1])),
  };
  const cluster = { name: 'east', leader: 'a', replicas: [{ name: 'b', current }] };
  const info = { config: { name: 'S', allow_direct: true, retention: 'limits' }, created: TIME, state, cluster };
  const direct = ({ body }: Request): NatsDelivery[] => [
    ...select(replica, JSON.parse(String(body)) as Query).map((one) =>
      delivery(
        'NATS/1.0',
        'Nats-Stream: S',
        `Nats-Subject: ${replica[one]}`,
        `Nats-Sequence: ${one}`,
        `Nats-Time-Stamp: ${TIME}`,
      ),
    ),
    delivery('NATS/1.0 404 No Results'),
  ];
  const socket = {
    request: async (request: Request) => direct(request)[0],
    exchange: async (request: Request, take: (reply: NatsDelivery) => unknown) => direct(request).map(take).at(-1),
  };
  const client = {
    apiPrefix: '$JS.API',
    isAtLeast: async () => true,
    connection: async () => socket,
    list: async (_: string, __: object, itemsOf: (page: object) => unknown) => itemsOf(info),
    async call(endpoint: string, query: Query) {
      if (endpoint.startsWith('STREAM.INFO')) return info;
      if (!mayAskLeader) throw new WeirError('NOT_ALLOWED', 'This user may not.');
      const [seq] = select(leader, query);
      if (seq === undefined) throw new WeirError('MESSAGE_NOT_FOUND', 'There is none.');
      return { message: { subject: leader[seq], seq, time: TIME } };
    },
  };
  return { stream: new JetStreamApi(client as unknown as Client, 'S'), keyPrefix: '' };
}

async function readAll(log: PartLog) {
  const { end } = await log.extent(signal);
  const blocks = await Array.fromAsync(log.read(START, end, () => ({ bytes: 1 << 20, messages: 100 }), signal));
  return {
    sequences: blocks.flatMap((block) =>
      [...unpack(block)].flatMap((batch) => [...batch.records()].map(({ offset }) => Number(offset))),
    ),
    lacks: blocks.flatMap(({ lacks, omitted }) => (lacks ?? omitted)?.reason ?? []),
  };
}

test("a read has the leader's newest messages, and none that the leader has removed", async () => {
  const source = sourceOf({ 1: 'a', 3: 'c', 4: 'd' }, { 1: 'a', 2: 'b', 3: 'c' });
  expect(await readAll(new StreamLog(source, {}, '>'))).toEqual({ sequences: [1, 3, 4], lacks: [] });
});

test("heads are not the replica's older versions, though the leader calls it current", async () => {
  const source = sourceOf({ 2: 'b', 3: 'a', 4: 'c' }, { 1: 'a', 2: 'b' });
  expect(await readAll(new HeadsLog(source, {} as Part, '>'))).toEqual({ sequences: [2, 3, 4], lacks: [] });
});

test('a user who may only get directly is refused while a replica is behind, and otherwise told of the doubt', async () => {
  const headOf = (current: boolean) =>
    readAll(new HeadsLog(sourceOf({ 2: 'a' }, { 1: 'a' }, { mayAskLeader: false, current }), {} as Part, 'a'));
  await expect(headOf(false)).rejects.toMatchObject({
    message: expect.stringContaining('on b is behind'),
    hint: expect.stringContaining('$JS.API.STREAM.MSG.GET.S'),
  });
  expect((await headOf(true)).lacks).toEqual(['assumed']);
});

test("such a user's read does not end where the replica does", async () => {
  const source = sourceOf({ 1: 'a', 2: 'b' }, { 1: 'a' }, { mayAskLeader: false });
  await expect(readAll(new StreamLog(source, {}, '>'))).rejects.toMatchObject({ code: 'BROKER_UNAVAILABLE' });
});
