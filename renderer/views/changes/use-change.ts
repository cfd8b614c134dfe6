import { useEffect, useRef, useState } from 'react';
import type { InputOf, ResultOf, WriteName } from '../../../shared/contract/api.ts';
import { isConfirmed, isLive } from '../../../shared/model/change.ts';
import type { Job, JobUpdate, Plan } from '../../../shared/model/change.ts';
import { toFailure } from '../../../shared/model/errors.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import { engine } from '../../state/engine.ts';
import { applyPlan, resumeJob } from '../../state/jobs.ts';
import type { JobView } from '../../state/jobs.ts';
import { startTask, useAttempt } from '../../state/tasks.ts';
import { useSettled } from '../../ui/hooks.ts';
import { reportError } from '../../ui/toast.tsx';
import { useOutdatedPlan } from './use-outdated-plan.ts';

const TYPING_MS = 250;

/** One write on its way through the gate. */
export interface ChangeState<Shown extends Plan = Plan> {
  /** The last plan stays while the next is being made, but cannot be applied. */
  plan: Shown | undefined;
  planning: boolean;
  /** Why there is no plan, or why the gate refused it. */
  failure: Failure | undefined;
  job: Job | undefined;
  /** From the click until the job has ended. */
  busy: boolean;
  canApply: boolean;
  typed: string;
  setTyped: (typed: string) => void;
  apply: () => void;
  /** Continues a job that stopped early. */
  resume: () => void;
  planAgain: () => void;
}

export interface ChangeEvents {
  onUpdate?: ((update: JobUpdate) => void) | undefined;
  /** The job has ended, and all of it succeeded. Not called once the view is gone. */
  onDone?: ((job: Job) => void) | undefined;
}

interface State {
  /** The input and the attempt that the rest answers. */
  question?: string;
  plan?: Plan;
  failure?: Failure;
  job?: Job;
  applied?: boolean;
}

/** Plans again whenever the input changes; null plans nothing. */
export function useChange<Name extends WriteName>(
  name: Name,
  input: InputOf<Name> | null,
  { onUpdate, onDone }: ChangeEvents = {},
): ChangeState<ResultOf<Name> & Plan> {
  const [attempt, planAgain] = useAttempt();
  const question = JSON.stringify([input, attempt]);
  const asked = useSettled(question, TYPING_MS);
  const [state, setState] = useState<State>({});
  const [typed, setTyped] = useState('');
  const isShown = useRef(true);
  useEffect(() => {
    isShown.current = true;
    return () => void (isShown.current = false);
  }, []);

  useEffect(() => {
    const [wanted] = JSON.parse(asked) as [InputOf<Name> | null];
    if (wanted === null) return undefined;
    let plan: Plan | undefined;
    const stop = startTask(
      async (signal) => {
        plan = (await engine.call(name, wanted, signal)) as Plan;
        setState((last) => (isBusy(last) ? last : { question: asked, plan }));
      },
      (failure) => setState((last) => (isBusy(last) ? last : { question: asked, failure })),
    );
    return () => {
      stop();
      if (plan) engine.call('plan.discard', { planId: plan.id }).catch(reportError);
    };
  }, [name, asked]);

  const busy = isBusy(state);
  const { plan, failure: refused, job, applied }: State = input === null && !busy ? {} : state;
  const failure = useOutdatedPlan(applied ? undefined : plan, planAgain) ?? refused;
  const planning = input !== null && !busy && state.question !== question;
  const canApply =
    plan !== undefined && !planning && !applied && !failure && !plan.refusal && isConfirmed(plan, typed.trim());

  const view: JobView = {
    isShown: () => isShown.current,
    onUpdate(update) {
      setState((last) => ({ ...last, job: update.job }));
      onUpdate?.(update);
      if (isShown.current && update.job.state === 'done') onDone?.(update.job);
    },
  };
  const run = (start: () => Promise<void>): void => {
    setState({ ...state, applied: true, job: undefined, failure: undefined });
    start().catch((error: unknown) => {
      // A job whose next run was refused is still there to be resumed.
      if (isShown.current) setState((last) => ({ ...last, job, failure: toFailure(error) }));
      else reportError(error);
    });
  };
  const apply = (): void => {
    if (canApply) run(() => applyPlan(plan, typed.trim(), view));
  };
  const resume = (): void => {
    if (job && !busy) run(() => resumeJob(job, view));
  };
  const shown = { plan: plan as (ResultOf<Name> & Plan) | undefined, job: planning ? undefined : job };
  return { ...shown, planning, failure, busy, canApply, typed, setTyped, apply, resume, planAgain };
}

function isBusy({ applied, failure, job }: State): boolean {
  return applied === true && !failure && (!job || isLive(job));
}
