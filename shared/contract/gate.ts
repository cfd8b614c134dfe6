import { z } from 'zod';
import type { AuditEntry, Job, JobUpdate, Plan } from '../model/change.ts';
import type { Failure } from '../model/errors.ts';
import type { CapabilityName } from '../model/topic.ts';
import { name, onConnection } from './inputs.ts';
import { call, stream } from './operation.ts';
import type { Operation } from './operation.ts';

/** Declares a kind of write. Calling it only gives a plan; `plan.apply` is the one way to carry that out. */
export function write<Detail = null>(): <Input extends z.ZodType>(
  input: Input,
  capability?: CapabilityName,
) => Operation<'call', Input, Plan<Detail>> {
  return (input, capability) => call<Plan<Detail>>()('broker', input, capability);
}

const onPlan = z.object({ planId: name });
const limit = z.number().int().min(1).max(100_000).default(200);

export const gateOperations = {
  /**
   * Throws if the plan is refused. Once it has started, the last update tells how the job ended, even if it failed.
   * A slow reader slows the job, and leaving the stream cancels it.
   */
  'plan.apply': stream<JobUpdate>()('broker', onPlan.extend({ confirm: z.string().max(4096).optional() })),
  'plan.discard': call<null>()('read', onPlan),
  /** Why writes through this connection are refused, or null. */
  'writes.refusal': call<Failure | null>()('read', onConnection),

  /** Newest first, of every process that shares the store. */
  'jobs.list': call<Job[]>()('read', z.object({ limit })),
  'jobs.control': call<null>()('local', z.object({ jobId: name, request: z.enum(['cancel', 'pause', 'resume']) })),
  /** Newest first. With `connection`, only its cluster's; `before` is an entry's id, to page from. */
  'audit.list': call<AuditEntry[]>()(
    'read',
    z.object({
      connection: name.optional(),
      topic: name.optional(),
      action: name.optional(),
      job: name.optional(),
      before: z.number().int().optional(),
      limit,
    }),
  ),
};
