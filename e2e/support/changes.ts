import type { EngineClient } from '../../electron/engine/api/engine.ts';
import type { ItemResult, Job, Plan } from '../../shared/model/change.ts';

/** Applies a plan with its name typed, and gives how the job ended. */
export async function applied(api: EngineClient, plan: Plan | Promise<Plan>): Promise<Job & { results: ItemResult[] }> {
  const { id: planId, confirm } = await plan;
  const updates = await Array.fromAsync(api.stream('plan.apply', { planId, confirm: confirm ?? undefined }));
  return { ...updates.at(-1)!.job, results: updates.flatMap(({ results }) => results) };
}
