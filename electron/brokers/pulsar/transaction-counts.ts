import { setTimeout } from 'node:timers/promises';
import type { PulsarSession } from '../../pulsar-client/core/session.ts';

export interface TransactionCounts {
  open: number;
  committed: number;
  aborted: number;
}

const COUNTER = /^pulsar_txn_tb_(active|committed|aborted)_total\{.*\btopic="((?:[^"\\]|\\.)*)".*\} (\d+)/gm;
const FIELDS = { active: 'open', committed: 'committed', aborted: 'aborted' } as const;

const WAIT_MS = 1000;
const INSISTENT_WAIT_MS = 15_000;
/** A broker with many topics takes seconds over its metrics, and then earns this many times as long a rest. */
const REST_PER_WORK = 10;

export interface CountsByTopic {
  byTopic: Map<string, TransactionCounts>;
  /** False for an earlier answer, or none, given because the broker is slow. */
  isFresh: boolean;
}

interface Fetching {
  last: Map<string, TransactionCounts>;
  pending: Promise<true> | undefined;
  restUntil: number;
}

const fetchings = new WeakMap<PulsarSession, Fetching>();

async function fetchCounts(session: PulsarSession): Promise<Map<string, TransactionCounts>> {
  const byTopic = new Map<string, TransactionCounts>();
  const response = await session.admin.raw('GET', '/metrics/').catch(() => undefined);
  for (const [, kind, label = '', value] of response?.body.toString().matchAll(COUNTER) ?? []) {
    const topic = label.replace(/\\(.)/g, '$1');
    const counts = byTopic.get(topic) ?? { open: 0, committed: 0, aborted: 0 };
    byTopic.set(topic, { ...counts, [FIELDS[kind as keyof typeof FIELDS]]: Number(value) });
  }
  return byTopic;
}

/**
 * By physical topic, since each was loaded. Only the metrics tell this of a segment, and only those of its own broker,
 * so a topic can be missing. The page is large, so callers that ask together share one answer. A caller
 * that has nothing else to go by can `insist` on a fresh one.
 */
export async function transactionCounts(session: PulsarSession, { insist = false } = {}): Promise<CountsByTopic> {
  const state = fetchings.get(session) ?? { last: new Map(), pending: undefined, restUntil: 0 };
  fetchings.set(session, state);
  const began = Date.now();
  if (state.restUntil > began && !insist) return { byTopic: state.last, isFresh: false };
  state.pending ??= fetchCounts(session).then((last) => {
    const took = Date.now() - began;
    Object.assign(state, {
      last,
      pending: undefined,
      restUntil: took < WAIT_MS ? 0 : Date.now() + took * REST_PER_WORK,
    });
    return true;
  });
  const isFresh = await Promise.race([
    state.pending,
    setTimeout(insist ? INSISTENT_WAIT_MS : WAIT_MS, false, { ref: false }),
  ]);
  return { byTopic: state.last, isFresh };
}
