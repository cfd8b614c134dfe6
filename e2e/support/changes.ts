import type { EngineClient } from '../../electron/engine/api/engine.ts';
import type { ItemResult, Job, Plan } from '../../shared/model/change.ts';

/** Applies a plan with its name typed, and gives how the job ended. */
export async function applied(api: EngineClient, plan: Plan | Promise<Plan>): Promise<Job & { results: ItemResult[] }> {
  const { id: planId, confirm } = await plan;
  const updates = await Array.fromAsync(api.stream('plan.apply', { planId, confirm: confirm ?? undefined }));
  return { ...updates.at(-1)!.job, results: updates.flatMap(({ results }) => results) };
}

/** Applies a plan, and causes a fault once its first items have their results. It fails if the job was over by then. */
export async function appliedAcross(api: EngineClient, { id: planId }: Plan, fault: () => Promise<void>): Promise<Job> {
  let striking: Promise<void> | undefined;
  let last: Job | undefined;
  for await (const { job, results } of api.stream('plan.apply', { planId })) {
    if (results.length > 0 && job.endedAt === null) striking ??= fault();
    last = job;
  }
  if (!striking) throw new Error('The job ended before the fault.');
  await striking;
  return last!;
}
