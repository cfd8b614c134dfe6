import { makeCheckpoint, readCheckpoint } from '../consumers/checkpoints.ts';
import { listSubscriptions } from '../consumers/list.ts';
import { planReset, planRestore, planSkip } from '../consumers/moves.ts';
import { planPause, planResume } from '../consumers/pause.ts';
import { checkedStanding } from '../consumers/standing.ts';
import { watchConsumers } from '../consumers/watch.ts';
import { keyLoad } from '../keys/key-load.ts';
import { keyHead, keyMessages } from '../keys/one-key.ts';
import { exportHeads, headRows, readHeads, watchHeads } from '../keys/open-heads.ts';
import type { Territory } from '../scan/cursors.ts';
import type { Workbench } from '../scan/lane-reader.ts';
import { survey } from '../scan/plan.ts';
import { planAbort } from '../transactions/abort.ts';
import { watchTransactions } from '../transactions/watch.ts';
import { gated } from './gate.ts';
import { openTopic } from './topics.ts';
import { workbench } from './types.ts';
import type { Context, Handlers } from './types.ts';

async function surveyed(
  input: { connection: string; topic: string },
  context: Context,
): Promise<[Workbench, Territory]> {
  const bench = await workbench(input, context);
  return [bench, await survey(bench, input.topic, {}, context.signal)];
}

export const positionHandlers = {
  async *'heads.watch'(input, context) {
    yield* watchHeads(await workbench(input, context), input, context.signal);
  },
  'heads.rows': (input, { signal }) => headRows(input, signal),
  'heads.export': (input, { signal }) => exportHeads(input, signal),
  async *'heads.read'(input, context) {
    yield* readHeads(await workbench(input, context), input, context.signal);
  },
  'key.get': async (input, context) => keyHead(await workbench(input, context), input, context.signal),
  async *'key.messages'(input, context) {
    yield* keyMessages(await workbench(input, context), input, context.signal);
  },
  'keys.load': async (input, context) => keyLoad(await workbench(input, context), input, context.signal),

  async *'consumers.list'({ connection, topic: only }, { connections, signal }) {
    yield* listSubscriptions(await connections.open(connection), only, signal);
  },
  async *'consumers.watch'(input, context) {
    const { connection, topic } = await openTopic(input, context);
    yield* watchConsumers(connection, topic, context.signal);
  },
  'consumers.standing': async (input, context) =>
    checkedStanding(...(await surveyed(input, context)), input.subscription, context.signal),
  ...gated('consumers.reset', planReset),
  ...gated('consumers.skip', planSkip),
  ...gated('consumers.restore', planRestore),
  ...gated('consumers.pause', planPause),
  ...gated('consumers.resume', planResume),
  'checkpoint.read': async (input, context) =>
    readCheckpoint(...(await surveyed(input, context)), input.text, context.signal),
  async 'checkpoint.make'(input, context) {
    const bytes = await makeCheckpoint(...(await surveyed(input, context)), input.at, context.signal);
    return { hex: bytes.toString('hex'), base64: bytes.toString('base64') };
  },

  async *'transactions.watch'({ connection, topic }, { connections, signal }) {
    yield* watchTransactions(await connections.open(connection), topic, signal);
  },
  ...gated('transactions.abort', planAbort),
} satisfies Partial<Handlers>;
