import { useEffect, useState } from 'react';
import type { InputOf } from '../../../shared/contract/api.ts';
import type { Coverage } from '../../../shared/model/coverage.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import { engine } from '../../state/engine.ts';
import { startTask, useAttempt } from '../../state/tasks.ts';
import { reportError } from '../../ui/toast.tsx';

interface Opening {
  read: number;
  setId?: string;
  coverage?: Coverage;
  failure?: Failure;
}

/** Has the engine read a queue or a search's matches, and hold them for as long as the view is shown. */
export function useMessageSet(input: InputOf<'letters.open'>): Opening & { reload: () => void } {
  const [attempt, reload] = useAttempt();
  const asked = JSON.stringify([input, attempt]);
  const [state, setState] = useState<Opening & { asked?: string }>({ read: 0 });
  useEffect(() => {
    const [wanted] = JSON.parse(asked) as [InputOf<'letters.open'>];
    let setId: string | undefined;
    const stop = startTask(
      async (signal) => {
        for await (const opening of engine.stream('letters.open', wanted, signal)) {
          ({ setId } = opening);
          setState({ asked, ...opening });
        }
      },
      (failure) => setState({ asked, read: 0, failure }),
    );
    return () => {
      stop();
      if (setId !== undefined) engine.call('letters.close', { setId }).catch(reportError);
    };
  }, [asked]);
  return state.asked === asked ? { ...state, reload } : { read: 0, reload };
}
