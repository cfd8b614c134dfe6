import type { Session } from '../../pulsar-client/core/session.ts';

export interface TransactionCounts {
  open: number;
  committed: number;
  aborted: number;
}

const COUNTER = /^pulsar_txn_tb_(active|committed|aborted)_total\{.*\btopic="((?:[^"\\]|\\.)*)".*\} (\d+)/gm;
const FIELDS = { active: 'open', committed: 'committed', aborted: 'aborted' } as const;

const fetching = new WeakMap<Session, Promise<Map<string, TransactionCounts>>>();

async function fetchCounts(session: Session): Promise<Map<string, TransactionCounts>> {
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
 * so a topic can be missing. The page is large, so callers that ask together share one answer.
 */
export function transactionCounts(session: Session): Promise<Map<string, TransactionCounts>> {
  const counts = fetching.get(session) ?? fetchCounts(session).finally(() => fetching.delete(session));
  fetching.set(session, counts);
  return counts;
}
