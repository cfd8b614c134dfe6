import type { OperationName, ParsedInputOf } from '../../../../shared/contract/api.ts';
import type { NamedResource } from '../../../../shared/contract/resources.ts';
import { EVERY } from '../../../../shared/model/access.ts';
import type { Resource } from '../../../../shared/model/access.ts';
import type { Plan } from '../../../../shared/model/change.ts';
import { toFailure } from '../../../../shared/model/errors.ts';
import type { Change } from '../../writes/change.ts';
import type { Planner } from '../../writes/planner.ts';
import { writeRefusal } from '../../writes/read-only.ts';
import { onSameTopic } from '../../writes/same-topic.ts';
import { accessRefusal } from '../authorise.ts';
import type { HandlerContext, Handlers } from './types.ts';

/** This session was allowed to read them when it opened their letters. Whoever resumes the job reads them again. */
function journalledTopics({ connection, resources = [] }: Change<unknown>): NamedResource[] {
  return resources
    .filter(({ kind }) => kind === 'journal')
    .map((journal) => ({
      connection: (journal.connection ?? connection).profile.name,
      topic: journal.name,
      needs: 'read',
    }));
}

/**
 * Gives a change to the gate as a plan of this session. The plan is authorised, now and when it is applied, on what
 * the input names, on the change's own topic, and on `alsoChanges`.
 */
export async function holdPlan<Detail>(
  action: OperationName,
  change: Change<Detail>,
  { gate, session, named, signal }: HandlerContext,
  alsoChanges: Resource[] = [],
): Promise<Plan<Detail>> {
  const resources: Resource[] = [
    ...named.filter(({ needs }) => needs === undefined),
    { connection: change.connection.profile.name, topic: change.topic ?? EVERY },
    ...(change.alsoWrites ?? []).map(({ profile }) => ({ connection: profile.name })),
    ...alsoChanges,
  ];
  const mayNotPlan = accessRefusal(session, 'plan', resources);
  if (mayNotPlan) {
    await change.dispose?.();
    throw mayNotPlan;
  }
  let planId = '';
  const dispose = async (): Promise<void> => {
    session.plans.delete(planId);
    await change.dispose?.();
  };
  const access = [...resources, ...named.filter(({ needs }) => needs !== undefined), ...journalledTopics(change)];
  const origin = { action, owner: session.principal.name, access };
  const plan = await gate.hold(origin, { ...change, dispose }, signal);
  planId = plan.id;
  session.plans.set(planId, resources);
  // A caller that has gone never learns the id, so it cannot discard the plan itself.
  if (signal.aborted) await gate.discard(planId);
  signal.throwIfAborted();
  const mayNotApply = accessRefusal(session, 'apply', resources);
  return mayNotApply ? { ...plan, refusal: toFailure(mayNotApply) } : plan;
}

/** The handler of a kind of write, to spread into a table: `...gated('topic.delete', planDeletion)`. */
export function gated<Name extends OperationName>(
  name: Name,
  planner: Planner<Name, HandlerContext>,
  alsoChanges?: (change: Awaited<ReturnType<typeof planner>>) => Resource[],
): Pick<Handlers, Name> {
  const handler = async (input: ParsedInputOf<Name>, context: HandlerContext): Promise<Plan> => {
    const change = await onSameTopic(input, context, () => planner(input, context));
    return holdPlan(name, { auditInput: input, ...change }, context, alsoChanges?.(change));
  };
  return { [name]: handler } as unknown as Pick<Handlers, Name>;
}

export const gateHandlers = {
  async 'plan.discard'({ planId }, { gate, session }) {
    if (session.plans.has(planId)) await gate.discard(planId);
    return null;
  },
  async 'writes.refusal'({ connection }, { connections, signal }) {
    const refusal = await writeRefusal(connections, await connections.open(connection), signal);
    return refusal && toFailure(refusal);
  },
  async 'audit.list'({ connection, ...query }, { connections, gate, store, signal }) {
    await gate.jobs.tidyForReading();
    const identity = connection === undefined ? undefined : (await connections.open(connection)).identity;
    return store.audit.list({ ...query, clusters: await identity?.probable(null, signal) });
  },
  'clusters.get': async ({ connection }, { connections, signal }) =>
    (await connections.open(connection)).identity.report(signal),
  async 'clusters.answer'({ record, relation, ...input }, { connections, signal }) {
    const connection = await connections.open(input.connection);
    const topic = input.topic === undefined ? null : (await connection.topic(input.topic, signal)).summary.name;
    await connection.identity.answer(record, relation, topic, signal);
    return null;
  },
} satisfies Partial<Handlers>;
