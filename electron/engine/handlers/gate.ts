import type { OperationName, ParsedInputOf, ResultOf } from '../../../shared/contract/api.ts';
import type { Plan } from '../../../shared/model/change.ts';
import { toFailure } from '../../../shared/model/errors.ts';
import { readAudit } from '../gate/audit.ts';
import type { Change } from '../gate/change.ts';
import { writeRefusal } from '../gate/read-only.ts';
import type { Context, Handlers } from './types.ts';

type DetailOf<Name extends OperationName> = ResultOf<Name> extends Plan<infer Detail> ? Detail : never;

/** Looks at the broker and says what a write would do. It changes nothing. */
export type Planner<Name extends OperationName> = (
  input: ParsedInputOf<Name>,
  context: Context,
) => Promise<Change<DetailOf<Name>>>;

/** The handler of a kind of write, to spread into a table: `...gated('topic.delete', planDeletion)`. */
export function gated<Name extends OperationName>(name: Name, planner: Planner<Name>): Pick<Handlers, Name> {
  const handler = async (input: ParsedInputOf<Name>, context: Context): Promise<Plan> =>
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
    return readAudit(store, { ...query, cluster });
  },
} satisfies Partial<Handlers>;
