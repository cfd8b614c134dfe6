import type { ReactNode } from 'react';
import { create } from 'zustand';
import { messageOf } from '../../shared/model/errors.ts';
import { logIfFault } from './log-error.ts';

const useToast = create<{ text: string | null }>(() => ({ text: null }));
let timer: number | undefined;

export function toast(text: string, milliseconds = 2500): void {
  clearTimeout(timer);
  useToast.setState({ text });
  timer = setTimeout(() => useToast.setState({ text: null }), milliseconds);
}

/** For a failure that has no view of its own to be shown in. */
export function reportError(error: unknown): void {
  logIfFault(error);
  toast(messageOf(error), 8000);
}

export function Toasts(): ReactNode {
  const { text } = useToast();
  return (
    <div className="toasts" aria-live="polite">
      {text !== null && <div>{text}</div>}
    </div>
  );
}
