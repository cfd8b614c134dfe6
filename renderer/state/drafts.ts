import type { Dispatch, SetStateAction } from 'react';
import { create } from 'zustand';

/** Names a piece of typed work: the form, its connection, and whatever else sets it apart, such as a topic. */
type DraftName = readonly [form: string, connection: string, ...rest: string[]];

/** In memory only, since a draft can hold the content of a message. */
const useDrafts = create<{ drafts: ReadonlyMap<string, unknown> }>(() => ({ drafts: new Map() }));

export function readDraft<T>(name: DraftName, initial: T): T {
  return (useDrafts.getState().drafts.get(JSON.stringify(name)) as T | undefined) ?? initial;
}

export function keepDraft(name: DraftName, value: unknown): void {
  useDrafts.setState(({ drafts }) => ({ drafts: new Map(drafts).set(JSON.stringify(name), value) }));
}

/** Keeps a connection's drafts under its new name, or with null drops them. */
export function redirectDrafts(from: string, to: string | null): void {
  const moved = [...useDrafts.getState().drafts].flatMap(([key, value]): [string, unknown][] => {
    const [form, connection, ...rest] = JSON.parse(key) as DraftName;
    if (connection !== from) return [[key, value]];
    return to === null ? [] : [[JSON.stringify([form, to, ...rest]), value]];
  });
  useDrafts.setState({ drafts: new Map(moved) });
}

/** State for typed work, which is there again when its view or dialog is opened again. `discard` restores `initial`. */
export function useDraft<T>(
  name: DraftName,
  initial: T,
): [value: T, set: Dispatch<SetStateAction<T>>, draft: { isKept: boolean; discard: () => void }] {
  const kept = useDrafts(({ drafts }) => drafts.get(JSON.stringify(name))) as T | undefined;
  const set = (next: SetStateAction<T>): void =>
    keepDraft(name, next instanceof Function ? next(readDraft(name, initial)) : next);
  return [kept ?? initial, set, { isKept: kept !== undefined, discard: () => keepDraft(name, undefined) }];
}
