import { useEffect, useState } from 'react';
import type { InputOf, ResultOf, StreamName } from '../../shared/contract/api.ts';
import type { Failure } from '../../shared/model/errors.ts';
import { engine } from './engine.ts';
import { inputOf, useInputKey } from './input.ts';
import { startTask, useAttempt } from './tasks.ts';

export interface Streamed<State> {
  value?: State;
  failure?: Failure;
  /** False again as soon as a retry or a new `revision` asks once more, while the last value stays. */
  ended?: boolean;
  retry: () => void;
}

/** Folds a stream into a value, afresh whenever the input or `revision` changes. */
export function useStream<Name extends StreamName, State>(
  name: Name,
  input: InputOf<Name>,
  fold: (state: State | undefined, item: ResultOf<Name>) => State,
  revision?: number | string,
): Streamed<State> {
  const asked = useInputKey(input);
  const [attempt, retry] = useAttempt();
  const [answer, setAnswer] = useState<
    Omit<Streamed<State>, 'retry' | 'ended'> & { asked?: string; endedRun?: string }
  >({});
  const run = `${attempt} ${revision}`;
  useEffect(() => {
    let value: State | undefined;
    return startTask(
      async (signal) => {
        for await (const item of engine.stream(name, inputOf(asked) as InputOf<Name>, signal)) {
          value = fold(value, item);
          setAnswer({ asked, value });
        }
        if (!signal.aborted) setAnswer({ asked, value, endedRun: run });
      },
      (failure) => setAnswer({ asked, value, failure }),
    );
  }, [name, asked, run, fold]);
  return answer.asked === asked
    ? { value: answer.value, failure: answer.failure, ended: answer.endedRun === run, retry }
    : { retry };
}

/** For a watch: the last current value, and why it may be out of date. */
export function keepCurrent<T>(
  state: { current?: T } | undefined,
  event: { current: T } | { stale: Failure },
): { current?: T; stale?: Failure } {
  return 'stale' in event ? { current: state?.current, stale: event.stale } : event;
}
