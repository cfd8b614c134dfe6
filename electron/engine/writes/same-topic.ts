import { WeirError } from '../../../shared/model/errors.ts';
import type { Connections } from '../connections/connections.ts';
import type { CallContext } from '../connections/context.ts';
import { describeNewTopic } from '../connections/topic-identity.ts';
import type { PlanRecord } from '../store/tables/plans.ts';
import type { Change } from './change.ts';

function namesTopic(input: object): input is { connection: string; topic: string } {
  return 'connection' in input && 'topic' in input && typeof input.topic === 'string';
}

/** Ties a change to the topic that had the input's name before the planner looked at it. */
export async function onSameTopic<Detail>(
  input: object,
  { connections, signal }: CallContext,
  plan: () => Promise<Change<Detail>>,
): Promise<Change<Detail>> {
  if (!namesTopic(input)) return plan();
  const connection = await connections.open(input.connection);
  const { instance } = await connection.topics.identityOf(input.topic, signal);
  const change = await plan();
  if (change.topic === null) return change;
  return { ...change, topics: [{ connection, name: change.topic, instance }, ...(change.topics ?? [])] };
}

/** The instance of the topic that a change is recorded under. */
export function instanceOf({ connection, topic, topics = [] }: Change<unknown>): string | null {
  return topics.find((planned) => planned.connection === connection && planned.name === topic)?.instance ?? null;
}

export async function checkTopicsAreSame(
  topics: PlanRecord['topics'],
  connections: Connections,
  signal: AbortSignal,
): Promise<void> {
  for (const { connection, name, instance } of topics) {
    if (instance === null) continue;
    if (!(await (await connections.open(connection)).topics.identityOf(name, signal)).replaces(instance)) continue;
    throw new WeirError('PLAN_STALE', describeNewTopic(name, 'Weir looked at it'), {
      hint: 'Nothing was changed. Look at the new one, and plan again.',
    });
  }
}
