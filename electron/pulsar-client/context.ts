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
  members: Set<{ close(): Promise<void>; abort?(): Promise<void> }>;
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

/** Checks an option that names one of several choices. */
export function oneOf<T extends string>(name: string, value: T | undefined, choices: readonly [T, ...T[]]): T {
  if (value === undefined || choices.includes(value)) return value ?? choices[0];
  throw new WeirError('INVALID_INPUT', `${name} must be one of ${choices.join(', ')}, not "${value}"`);
}

export function checkBackoff(given: BackoffPolicy | undefined, fallback: BackoffPolicy): BackoffPolicy {
  const { initialMs = fallback.initialMs, maxMs = fallback.maxMs, multiplier, jitterPercent } = given ?? {};
  for (const [name, ms] of Object.entries({ initialMs, maxMs })) {
    if (!(ms >= 0)) throw new WeirError('INVALID_INPUT', `${name} must be a number of at least 0, not ${ms}`);
  }
  if (multiplier !== undefined && !(multiplier >= 1)) {
    throw new WeirError('INVALID_INPUT', `multiplier must be at least 1, not ${multiplier}`);
  }
  if (jitterPercent !== undefined && !(jitterPercent >= 0 && jitterPercent <= 100)) {
    throw new WeirError('INVALID_INPUT', `jitterPercent must be from 0 to 100, not ${jitterPercent}`);
  }
  return { initialMs, maxMs, multiplier, jitterPercent };
}

export function toKeyValues(record: Readonly<Record<string, string>> = {}): { key: string; value: string }[] {
  return Object.entries(record).map(([key, value]) => ({ key, value }));
}
