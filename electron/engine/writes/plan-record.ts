import { isDeepStrictEqual } from 'node:util';
import type { NamedResource } from '../../../shared/contract/resources.ts';
import { EVERY } from '../../../shared/model/access.ts';
import type { Plan, PlanCondition, ResourceRef } from '../../../shared/model/change.ts';
import { toFailure, WeirError } from '../../../shared/model/errors.ts';
import type { PlanRecord, StoredAccess } from '../store/tables/plans.ts';
import type { Change } from './change.ts';
import { resourcesOf } from './resources.ts';

export const PLAN_AGAIN = 'Nothing was changed. Plan it again.';

/** Who makes a plan, through which operation, and on what they had to be allowed. */
export interface PlanOrigin {
  action: string;
  owner: string;
  access: NamedResource[];
}

function toStoredAccess({ connection, topic, needs }: NamedResource): StoredAccess {
  return {
    connection: connection === EVERY ? null : connection,
    ...(topic !== undefined && { topic: topic === EVERY ? null : topic }),
    ...(needs && { needs }),
  };
}

/** On what a caller needs permissions to follow or resume a plan's job. The jobs of earlier formats have no plan. */
export function accessOf(plan: PlanRecord | null): NamedResource[] {
  return (plan?.access ?? [{ connection: null, topic: null }]).map(({ connection, topic, needs }) => ({
    connection: connection ?? EVERY,
    ...(topic !== undefined && { topic: topic ?? EVERY }),
    ...(needs && { needs }),
  }));
}

/** A planner may pass an object that has more, such as a connection. */
function refOf({ kind, name, topic, instance }: ResourceRef): ResourceRef {
  return { kind, name, ...(topic !== undefined && { topic }), instance };
}

function warningsOf({ warnings = [], unsupported }: Change<unknown>): string[] {
  return unsupported === undefined ? warnings : [`Unsupported. ${unsupported}`, ...warnings];
}

export function toPlanRecord(id: string, { action, owner, access }: PlanOrigin, change: Change<unknown>): PlanRecord {
  const { title, topic, facts, total = null, confirm = null, effects = [], topics = [] } = change;
  return {
    id,
    action,
    title,
    connection: change.connection.profile.name,
    topic,
    resources: resourcesOf(change).map((each) => ({
      ...refOf(each),
      connection: each.connection.profile.name,
      lease: each.lease,
    })),
    effects: effects.map((effect) => ({ ...effect, resource: refOf(effect.resource) })),
    conditions: (change.preconditions ?? []).map(({ resource, fact, expected, text }) => ({
      resource: refOf(resource),
      fact,
      expected,
      text,
    })),
    facts: change.auditFacts ?? facts,
    total,
    warnings: warningsOf(change).map((warning) => change.auditWarning?.(warning) ?? warning),
    confirm,
    owner,
    input: change.auditInput ?? {},
    access: access.map(toStoredAccess),
    topics: topics.map(({ connection, name, instance }) => ({ connection: connection.profile.name, name, instance })),
  };
}

/** What the caller is shown of a record. */
export function toPlan<Detail>(record: PlanRecord, refusal: WeirError | null, change: Change<Detail>): Plan<Detail> {
  const { id, action, title, connection, topic, resources, effects, conditions, total, confirm } = record;
  return {
    id,
    action,
    title,
    connection,
    topic,
    facts: change.facts,
    total,
    warnings: warningsOf(change),
    preconditions: conditions.map(({ text }) => text),
    confirm,
    refusal: refusal && toFailure(refusal),
    detail: change.detail,
    resources,
    effects,
    conditions,
  };
}

function isAboutSameFact(one: PlanCondition, other: PlanCondition): boolean {
  const subject = ({ resource: { kind, name, topic }, fact }: PlanCondition): unknown => [kind, name, topic, fact];
  return isDeepStrictEqual(subject(one), subject(other));
}

/**
 * The change observes each fact, and the record says what was expected. A resumed change was planned just now, so its
 * own expectations count only for facts that the first plan did not name.
 */
export async function checkConditions(plan: PlanRecord, change: Change<unknown>, signal: AbortSignal): Promise<void> {
  const unchecked = [...plan.conditions];
  for (const precondition of change.preconditions ?? []) {
    const index = unchecked.findIndex((stored) => isAboutSameFact(stored, precondition));
    const { expected, text } = index < 0 ? precondition : unchecked.splice(index, 1)[0]!;
    if (isDeepStrictEqual(await precondition.observe(signal), expected)) continue;
    throw new WeirError('PLAN_STALE', `This is no longer true: ${text}`, { hint: PLAN_AGAIN });
  }
}
