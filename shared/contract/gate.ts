import { z } from 'zod';
import type { AuditEntry, Job, JobUpdate, Plan } from '../model/change.ts';
import type { ClusterReport } from '../model/cluster.ts';
import type { Failure } from '../model/errors.ts';
import { name, onConnection } from './inputs.ts';
import { call, stream } from './operation.ts';
import type { CapabilityFor, Operation, OperationAccess } from './operation.ts';
import { everything, everyTopic, itsConnection, noResource } from './resources.ts';

/** Declares a kind of write. Calling it only gives a plan; `plan.apply` is the one way to carry that out. */
export function write<Detail = null>(): <Input extends z.ZodType>(
  access: NoInfer<Omit<OperationAccess<z.output<Input>>, 'needs'>>,
  input: Input,
  capability?: CapabilityFor<Input>,
) => Operation<'call', Input, Plan<Detail>> {
  return (access, input, capability) => ({ kind: 'call', access: { ...access, needs: 'plan' }, input, capability });
}

const onPlan = z.object({ planId: name });
const onJob = z.object({ jobId: name });
const confirm = z.string().max(4096).optional();
/** Keeps every item's result for this session's next `jobs.watch`. The job then goes no faster than that is read. */
const holdResults = z.boolean().default(false);
const limit = z.number().int().min(1).max(100_000).default(200);

export const gateOperations = {
  /** Applies a plan, or throws why it is refused. The job has the plan's id, and outlives the call and its session. */
  'jobs.start': call<Job>()(
    { needs: 'apply', on: ({ planId }, session) => session.plan(planId), host: 'none' },
    onPlan.extend({ confirm, holdResults }),
  ),
  /**
   * Follows a job of any process, until its run ends. The last update tells how, even if it failed. Leaving the stream
   * does nothing to the job. The handler authorises what the job changes, as do those of the other operations on one job.
   */
  'jobs.watch': stream<JobUpdate>()({ needs: 'apply', on: noResource, host: 'none' }, onJob),
  /**
   * Wakes a paused job in whichever process has it, or starts the next run of a stopped one in this process. That is
   * refused for the same reasons as a plan. `through` names connections that the caller takes to be the job's.
   */
  'jobs.resume': call<Job>()(
    { needs: 'apply', on: noResource, host: 'none' },
    onJob.extend({ holdResults, through: z.array(name).default([]) }),
  ),
  /** Gives up a stopped job for good, and removes what was stored to resume it. */
  'jobs.abandon': call<Job>()({ needs: 'apply', on: noResource, host: 'none' }, onJob),
  /** `jobs.start` with `holdResults`, and then `jobs.watch`. */
  'plan.apply': stream<JobUpdate>()(
    { needs: 'apply', on: ({ planId }, session) => session.plan(planId), host: 'none' },
    onPlan.extend({ confirm }),
  ),
  'plan.discard': call<null>()({ needs: 'plan', on: noResource, host: 'none' }, onPlan),
  /** Why writes through this connection are refused, or null. */
  'writes.refusal': call<Failure | null>()({ needs: 'inspect', on: itsConnection, host: 'none' }, onConnection),

  /** Newest first, of every process that shares the store. `unfinished` leaves only those that are live or resumable. */
  'jobs.list': call<Job[]>()(
    { needs: 'audit', on: noResource, host: 'none' },
    z.object({ limit, unfinished: z.boolean().default(false) }),
  ),
  /** `resume` waits for the job's process to take the request, and is NOT_FOUND if that loses its leases instead. */
  'jobs.control': call<null>()(
    { needs: 'apply', on: noResource, host: 'none' },
    onJob.extend({ request: z.enum(['cancel', 'pause', 'resume']) }),
  ),
  /** Newest first. With `connection`, only its cluster's; `before` is an entry's id, to page from. */
  'audit.list': call<AuditEntry[]>()(
    {
      needs: 'audit',
      on: ({ connection }) => (connection === undefined ? everything() : everyTopic({ connection })),
      host: 'none',
    },
    z.object({
      connection: name.optional(),
      topic: name.optional(),
      action: name.optional(),
      job: name.optional(),
      before: z.number().int().optional(),
      limit,
    }),
  ),

  /** What the broker says its cluster is, and how the store's records, of any connection, relate to it. */
  'clusters.get': call<ClusterReport>()({ needs: 'audit', on: everything, host: 'none' }, onConnection),
  /** The operator's answer to CLUSTER_UNCERTAIN. It changes only the store, and a later answer replaces it. */
  'clusters.answer': call<null>()(
    { needs: 'annotate', on: everything, host: 'none' },
    onConnection.extend({ record: name, relation: z.enum(['same', 'other']), topic: name.optional() }),
  ),
};
