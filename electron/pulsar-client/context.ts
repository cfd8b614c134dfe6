import { setMaxListeners } from 'node:events';
import { WeirError } from '../../shared/model/errors.ts';
import type { BackoffPolicy } from '../async/backoff.ts';
import type { PulsarSession } from './core/session.ts';
import type { MemoryBudget } from './producer/memory.ts';

/** What a client shares with its producers, consumers and transactions. */
export interface ClientContext {
  session: PulsarSession;
  memory: MemoryBudget;
  backoff: BackoffPolicy | undefined;
  operationTimeoutMs: number;
  /** How long a new producer or consumer keeps trying a broker that is not ready. */
  attachTimeoutMs: number;
  /** Whatever is open, so that the client can close it. */
  members: Set<{ close(): Promise<void> }>;
}

/** A signal for something that ends by itself or with its parent, and that many parts listen to. */
export function lifetime(parent: AbortSignal): { signal: AbortSignal; end: (reason: unknown) => void } {
  const own = new AbortController();
  const signal = AbortSignal.any([parent, own.signal]);
  setMaxListeners(0, signal);
  return { signal, end: (reason) => own.abort(reason) };
}

/** Checks an option that must be a whole number, and fills in its default. */
export function wholeNumber(name: string, value: number | undefined, fallback: number, least = 1): number {
  if (value === undefined) return fallback;
  if (Number.isSafeInteger(value) && value >= least) return value;
  throw new WeirError('INVALID_INPUT', `${name} must be a whole number of at least ${least}, not ${value}`);
}

export function toKeyValues(record: Readonly<Record<string, string>> = {}): { key: string; value: string }[] {
  return Object.entries(record).map(([key, value]) => ({ key, value }));
}
