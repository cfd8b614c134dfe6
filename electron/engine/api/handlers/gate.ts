import type { OperationName, ParsedInputOf } from '../../../../shared/contract/api.ts';
import type { Plan } from '../../../../shared/model/change.ts';
import { toFailure } from '../../../../shared/model/errors.ts';
import type { Planner } from '../../writes/planner.ts';
import { writeRefusal } from '../../writes/read-only.ts';
import type { HandlerContext, Handlers } from './types.ts';

/** The handler of a kind of write, to spread into a table: `...gated('topic.delete', planDeletion)`. */
export function gated<Name extends OperationName>(
  name: Name,
  planner: Planner<Name, HandlerContext>,
): Pick<Handlers, Name> {
  const handler = async (input: ParsedInputOf<Name>, context: HandlerContext): Promise<Plan> =>
    context.gate.hold(name, await planner(input, context), context.signal);
  return { [name]: handler } as unknown as Pick<Handlers, Name>;
}

export const gateHandlers = {
  'plan.apply': ({ planId, confirm }, { gate, signal }) => gate.apply(planId, confirm, signal),
  'plan.discard': ({ planId }, { gate }) => gate.discard(planId).then(() => null),
  async 'writes.refusal'({ connection }, { connections, signal }) {
    const refusal = await writeRefusal(connections, await connections.open(connection), signal);
    return refusal && toFailure(refusal);
  },
  'jobs.list': ({ limit }, { gate }) => gate.jobs.list(limit),
  'jobs.control': ({ jobId, request }, { gate }) => gate.control(jobId, request).then(() => null),
  async 'audit.list'({ connection, ...query }, { connections, gate, store }) {
    await gate.jobs.closeAbandoned();
    const cluster = connection === undefined ? undefined : (await connections.open(connection)).cluster;
    return store.audit.list({ ...query, cluster });
  },
} satisfies Partial<Handlers>;
