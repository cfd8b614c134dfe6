import { makeCheckpoint, readCheckpoint } from '../../consumers/checkpoints.ts';
import { listSubscriptions } from '../../consumers/list.ts';
import { planReset, planRestore } from '../../consumers/moves.ts';
import { planPause, planResume } from '../../consumers/pause.ts';
import { checkedPosition } from '../../consumers/position.ts';
import { planSkip } from '../../consumers/skip.ts';
import { watchConsumers } from '../../consumers/watch.ts';
import { keyLoad } from '../../keys/key-load.ts';
import { keyHead, keyMessages } from '../../keys/one-key.ts';
import { exportHeads, headPosition, headRows, readHeads, watchHeads } from '../../keys/open-heads.ts';
import type { ScanScope } from '../../scan/cursors.ts';
import type { ScanContext } from '../../scan/context.ts';
import { resolveScope } from '../../scan/plan.ts';
import { planAbort } from '../../consumers/transactions/abort.ts';
import { watchTransactions } from '../../consumers/transactions/watch.ts';
import { gated } from './gate.ts';
import { openTopic } from '../../connections/context.ts';
import { openScanContext } from '../../scan/context.ts';
import type { HandlerContext, Handlers } from './types.ts';

async function withScope(
  input: { connection: string; topic: string },
  context: HandlerContext,
): Promise<[ScanContext, ScanScope]> {
  const scanContext = await openScanContext(input, context);
  return [scanContext, await resolveScope(scanContext, input.topic, {}, context.signal)];
}

export const positionHandlers = {
  async *'heads.watch'(input, context) {
    yield* watchHeads(await openScanContext(input, context), context.session.headTables, input, context.signal);
  },
  'heads.rows': (input, { session, signal }) => headRows(session.headTables, input, signal),
  'heads.position': (input, { session }) => headPosition(session.headTables, input),
  'heads.export': (input, { session, signal }) =>
    exportHeads(session.headTables, input, session.files.pathOf(input.file, 'write'), signal),
  async *'heads.read'(input, context) {
    yield* readHeads(await openScanContext(input, context), input, context.signal);
  },
  'key.get': async (input, context) => keyHead(await openScanContext(input, context), input, context.signal),
  async *'key.messages'(input, context) {
    yield* keyMessages(await openScanContext(input, context), input, context.signal);
  },
  'keys.load': async (input, context) => keyLoad(await openScanContext(input, context), input, context.signal),

  async *'consumers.list'({ connection, topic: only }, { connections, signal }) {
    yield* listSubscriptions(await connections.open(connection), only, signal);
  },
  async *'consumers.watch'(input, context) {
    const { connection, topic } = await openTopic(input, context);
    yield* watchConsumers(connection, topic, context.signal);
  },
  'consumers.position': async (input, context) =>
    checkedPosition(...(await withScope(input, context)), input.subscription, context.signal),
  ...gated('consumers.reset', planReset),
  ...gated('consumers.skip', planSkip),
  ...gated('consumers.restore', planRestore),
  ...gated('consumers.pause', planPause),
  ...gated('consumers.resume', planResume),
  'checkpoint.read': async (input, context) =>
    readCheckpoint(...(await withScope(input, context)), input.text, context.signal),
  async 'checkpoint.make'(input, context) {
    const bytes = await makeCheckpoint(...(await withScope(input, context)), input.at, context.signal);
    return { hex: bytes.toString('hex'), base64: bytes.toString('base64') };
  },

  async *'transactions.watch'({ connection, topic }, { connections, signal }) {
    yield* watchTransactions(await connections.open(connection), topic, signal);
  },
  ...gated('transactions.abort', planAbort),
} satisfies Partial<Handlers>;
