import { create } from 'zustand';
import { isLive } from '../../shared/model/change.ts';
import type { Job, JobUpdate, Plan } from '../../shared/model/change.ts';
import { reportError } from '../ui/toast.tsx';
import { engine } from './engine.ts';

/** Rises whenever a job of this window ends, for views to read the broker again. */
export const useChangesMade = create<{ revision: number }>(() => ({ revision: 0 }));

/** Goes on when its dialog is closed. Throws if the gate refuses the plan. */
export async function applyPlan(plan: Plan, confirm: string, onUpdate: (update: JobUpdate) => void): Promise<void> {
  for await (const update of engine.stream('plan.apply', { planId: plan.id, confirm })) {
    if (!isLive(update.job)) useChangesMade.setState(({ revision }) => ({ revision: revision + 1 }));
    onUpdate(update);
  }
}

export function controlJob({ id }: Job, request: 'cancel' | 'pause' | 'resume'): void {
  engine.call('jobs.control', { jobId: id, request }).catch(reportError);
}
