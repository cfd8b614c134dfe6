import type { WriteName } from '../../../../shared/contract/api.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import type { StoredJob } from '../../store/tables/jobs.ts';
import type { JobCaller, ResumeSteps } from '../../writes/gate.ts';
import { accessOf } from '../../writes/plan-record.ts';
import { accessRefusal, authoriseHost } from '../authorise.ts';
import { visibleJobs } from '../visible.ts';
import { everything } from '../../../../shared/contract/resources.ts';
import type { NamedResource } from '../../../../shared/contract/resources.ts';
import type { Permission } from '../../../../shared/model/access.ts';
import { resumers } from './resumers.ts';
import type { HandlerContext, Handlers } from './types.ts';

function demand({ session }: HandlerContext, permission: Permission, resources: NamedResource[]): void {
  const refusal = accessRefusal(session, permission, resources);
  if (refusal) throw refusal;
}

/** A job belongs to no session. Whoever may apply its plan's changes may follow and control it. */
async function authorisedJob(jobId: string, context: HandlerContext): Promise<StoredJob> {
  const stored = await context.gate.jobs.find(jobId);
  const changed = accessOf(stored.plan).filter(({ needs }) => needs === undefined);
  demand(context, 'apply', changed);
  return stored;
}

/** A job cannot be sent elsewhere, and a caller who thinks that it can must not find out afterwards. */
function checkConnectionsAreUsed({ job, plan }: StoredJob, names: string[]): void {
  const unused = plan && names.find((name) => !plan.access.some(({ connection }) => connection === name));
  if (!unused) return;
  throw new WeirError('INVALID_INPUT', `The job writes through "${job.connection}", and does not use "${unused}".`, {
    hint: 'A job keeps its connections. Resume it without naming one.',
  });
}

function callerOf({ session, signal }: HandlerContext, holdResults: boolean): JobCaller {
  return { actor: session.principal.name, signal, holdResultsFor: holdResults ? session.signal : undefined };
}

function resumeSteps({ job, plan }: StoredJob, context: HandlerContext): ResumeSteps {
  return {
    // The next run is planned anew, so it needs all that its first plan did.
    authoriseRun: () => demand(context, 'plan', accessOf(plan)),
    authoriseProfiles() {
      authoriseHost(context.session, 'full');
      demand(context, 'configure', everything());
    },
    rebuild(stopped) {
      const resumer = resumers[job.action as WriteName];
      if (!resumer) throw new WeirError('UNSUPPORTED', `This version of Weir cannot resume a job of ${job.action}.`);
      return resumer(stopped, context);
    },
  };
}

export const jobHandlers = {
  'jobs.start': ({ planId, confirm, holdResults }, context) =>
    context.gate.start(planId, confirm, callerOf(context, holdResults)),
  async *'jobs.watch'({ jobId }, context) {
    await authorisedJob(jobId, context);
    yield* context.gate.watch(jobId, context.session.signal, context.signal);
  },
  async *'plan.apply'({ planId, confirm }, context) {
    const { gate, session, signal } = context;
    await gate.start(planId, confirm, callerOf(context, true));
    yield* gate.watch(planId, session.signal, signal);
  },
  async 'jobs.resume'({ jobId, holdResults, through }, context) {
    const stored = await authorisedJob(jobId, context);
    checkConnectionsAreUsed(stored, through);
    return context.gate.resume(jobId, resumeSteps(stored, context), callerOf(context, holdResults));
  },
  'jobs.abandon': async ({ jobId }, context) =>
    context.gate.abandon(await authorisedJob(jobId, context), context.session.principal.name),
  async 'jobs.control'({ jobId, request }, context) {
    await authorisedJob(jobId, context);
    await context.gate.control(jobId, request, context.signal);
    return null;
  },
  'jobs.list': (input, { gate, session }) => visibleJobs(session.policy, gate.jobs, input),
} satisfies Partial<Handlers>;
