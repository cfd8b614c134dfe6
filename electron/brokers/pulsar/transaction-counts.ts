import { setTimeout } from 'node:timers/promises';
import { Log } from '../../log/log.ts';
import type { PulsarSession } from '../../pulsar-client/core/session.ts';

const log = new Log('pulsar');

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

async function fetchCounts(session: PulsarSession): Promise<Map<string, TransactionCounts>> {
  const byTopic = new Map<string, TransactionCounts>();
  const response = await session.admin.raw('GET', '/metrics/').catch(log.drop("Could not read the broker's metrics"));
  for (const [, kind, label = '', value] of response?.body.toString().matchAll(COUNTER) ?? []) {
    const topic = label.replace(/\\(.)/g, '$1');
    const counts = byTopic.get(topic) ?? { open: 0, committed: 0, aborted: 0 };
    byTopic.set(topic, { ...counts, [FIELDS[kind as keyof typeof FIELDS]]: Number(value) });
  }
  return byTopic;
}

/**
 * Counts transactions by physical topic, since each was loaded. Only the metrics tell this of a segment, and only those
 * of its own broker, so a topic can be missing. The page is large, so callers that ask together share one answer.
 */
export class TransactionCounter {
  readonly #session: PulsarSession;
  #latest = new Map<string, TransactionCounts>();
  #pending: Promise<void> | undefined;
  #restUntil = 0;

  constructor(session: PulsarSession) {
    this.#session = session;
  }

  /** A caller that has nothing else to go by can `insist` on a fresh answer. */
  async counts({ insist = false } = {}): Promise<CountsByTopic> {
    if (this.#restUntil > Date.now() && !insist) return { byTopic: this.#latest, isFresh: false };
    this.#pending ??= this.#refresh();
    const isFresh = await Promise.race([
      this.#pending.then(() => true),
      setTimeout(insist ? INSISTENT_WAIT_MS : WAIT_MS, false, { ref: false }),
    ]);
    return { byTopic: this.#latest, isFresh };
  }

  async #refresh(): Promise<void> {
    const began = Date.now();
    this.#latest = await fetchCounts(this.#session);
    const took = Date.now() - began;
    this.#restUntil = took < WAIT_MS ? 0 : Date.now() + took * REST_PER_WORK;
    this.#pending = undefined;
  }
}
