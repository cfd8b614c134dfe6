import { useEffect, useState } from 'react';
import type { CallName, InputOf, ResultOf } from '../../shared/contract/api.ts';
import { toFailure } from '../../shared/model/errors.ts';
import type { Failure } from '../../shared/model/errors.ts';
import { logIfFault } from '../ui/log-error.ts';
import { engine } from './engine.ts';
import { inputOf, useInputKey } from './input.ts';

/** Starts work, and returns what stops it. Being stopped is not a failure. */
export function startTask(
  work: (signal: AbortSignal) => Promise<void>,
  onFailure: (failure: Failure) => void,
): () => void {
  const controller = new AbortController();
  work(controller.signal).catch((error: unknown) => {
    if (controller.signal.aborted) return;
    logIfFault(error);
    onFailure(toFailure(error));
  });
  return () => controller.abort();
}

export function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** A number to put among an effect's dependencies, and a function that runs the effect again. */
export function useAttempt(): [attempt: number, retry: () => void] {
  const [attempt, setAttempt] = useState(0);
  return [attempt, () => setAttempt((count) => count + 1)];
}

interface TaskResult<T> {
  value?: T;
  failure?: Failure;
}

/**
 * Calls the engine whenever the input changes; null calls nothing. An answer to other input is never returned,
 * but the last one stays while a retry, or a new `revision`, asks the same again.
 */
export function useCall<Name extends CallName>(
  name: Name,
  input: InputOf<Name> | null,
  revision?: number,
): TaskResult<ResultOf<Name>> & { retry: () => void } {
  const asked = useInputKey(input);
  const [attempt, retry] = useAttempt();
  const [answer, setAnswer] = useState<TaskResult<ResultOf<Name>> & { asked?: string }>({});
  useEffect(() => {
    const parsed = inputOf(asked) as InputOf<Name> | null;
    if (parsed === null) return undefined;
    return startTask(
      async (signal) => setAnswer({ asked, value: await engine.call(name, parsed, signal) }),
      (failure) => setAnswer({ asked, failure }),
    );
  }, [name, asked, attempt, revision]);
  return answer.asked === asked ? { ...answer, retry } : { retry };
}

const IDLE = { busy: false, failure: null };

/**
 * Runs what a button asks for, and keeps whether it is still running and how it failed. The failure goes when `input`
 * next changes. One that arrives after a change is still shown, since the operator must learn that nothing was saved.
 */
export function useSubmit(input?: unknown): {
  busy: boolean;
  failure: Failure | null;
  submit: (work: () => Promise<void>) => void;
} {
  const key = useInputKey(input);
  const [state, setState] = useState<{ busy: boolean; failure: Failure | null; key?: string }>(IDLE);
  if (state.failure && state.key !== key) setState(state.key === undefined ? { ...state, key } : IDLE);
  const submit = (work: () => Promise<void>): void => {
    setState({ busy: true, failure: null });
    work().then(
      () => setState(IDLE),
      (error: unknown) => {
        logIfFault(error);
        setState({ busy: false, failure: toFailure(error) });
      },
    );
  };
  return { busy: state.busy, failure: state.failure, submit };
}
