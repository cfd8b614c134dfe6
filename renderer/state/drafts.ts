import { useEffect, useRef } from 'react';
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

interface DraftControls {
  isKept: boolean;
  /** Returns to the initial value. */
  discard: () => void;
  /** For work that has served its purpose, as a message that was sent: it stays in view, but is not there next time. */
  release: () => void;
}

/** State for typed work, which is there again when its view or dialog is opened again. */
export function useDraft<T>(name: DraftName, initial: T): [T, Dispatch<SetStateAction<T>>, DraftControls] {
  const kept = useDrafts(({ drafts }) => drafts.get(JSON.stringify(name))) as T | undefined;
  const view = useRef<{ isShown: boolean; onGone?: () => void }>({ isShown: true });
  useEffect(() => {
    const { current } = view;
    current.isShown = true;
    return () => {
      current.isShown = false;
      current.onGone?.();
    };
  }, []);
  const set = (next: SetStateAction<T>): void =>
    keepDraft(name, next instanceof Function ? next(readDraft(name, initial)) : next);
  const discard = (): void => keepDraft(name, undefined);
  const release = (): void => {
    const discardUnlessEdited = (): void => {
      if (readDraft(name, undefined) === kept) discard();
    };
    if (view.current.isShown) view.current.onGone = discardUnlessEdited;
    else discardUnlessEdited();
  };
  return [kept ?? initial, set, { isKept: kept !== undefined, discard, release }];
}
