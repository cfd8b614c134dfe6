import { useState } from 'react';
import type { Dispatch, SetStateAction } from 'react';
import { create } from 'zustand';

const useEdits = create<{ counts: ReadonlyMap<string, number> }>(() => ({ counts: new Map() }));

/** After an edit of its address or login, a connection's name may stand for another broker. */
export function noteConnectionEdit(connection: string): void {
  useEdits.setState(({ counts }) => ({ counts: new Map(counts).set(connection, (counts.get(connection) ?? 0) + 1) }));
}

function keyOf(input: unknown, counts: ReadonlyMap<string, number>): string {
  const connection = typeof input === 'object' && input !== null && 'connection' in input ? input.connection : null;
  return JSON.stringify([input, typeof connection === 'string' ? (counts.get(connection) ?? 0) : 0]);
}

/**
 * Identifies an input, which is any JSON value. The key changes with the value, and with the address or login of the
 * connection in its `connection` field. A store keeps it beside a result, to tell later whether the result is stale.
 */
export function inputKey(input: unknown): string {
  return keyOf(input, useEdits.getState().counts);
}

export function useInputKey(input: unknown): string {
  return useEdits(({ counts }) => keyOf(input, counts));
}

/** The input that a key was made from. */
export function inputOf(key: string): unknown {
  return (JSON.parse(key) as unknown[])[0];
}

/**
 * State that belongs to an input, such as a result or a selection. It returns to `initial` when the input changes,
 * and a setter from before that change does nothing, so a late answer is dropped.
 */
export function useStateFor<T>(input: unknown, initial: T): [T, Dispatch<SetStateAction<T>>] {
  const key = useInputKey(input);
  const [held, setHeld] = useState({ key, value: initial });
  if (held.key !== key) setHeld({ key, value: initial });
  const set = (next: SetStateAction<T>): void =>
    setHeld((last) => (last.key === key ? { key, value: next instanceof Function ? next(last.value) : next } : last));
  return [held.key === key ? held.value : initial, set];
}
