import type { ResourceRef } from '../../../shared/model/change.ts';
import { notListed } from '../../../shared/model/consumers.ts';
import type { Subscription } from '../../../shared/model/consumers.ts';
import { hasCode } from '../../../shared/model/errors.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { required } from '../connections/capabilities.ts';
import { openScanContext } from '../scan/context.ts';
import type { ScanCallContext, ScanContext } from '../scan/context.ts';
import type { ScanScope } from '../scan/cursors.ts';
import { resolveScope } from '../scan/plan.ts';
import type { Change, Precondition } from '../writes/change.ts';
import { sameParts } from '../writes/topic-facts.ts';

export interface OpenSubscription {
  scanContext: ScanContext;
  scanScope: ScanScope;
  subscription: Subscription;
  resource: ResourceRef;
}

export async function findSubscription(
  topic: Topic,
  name: string,
  signal: AbortSignal,
): Promise<Subscription | undefined> {
  return (await required(topic, 'positions').list(signal)).subscriptions.find((one) => one.name === name);
}

/** Its consumers may move it by themselves. */
export function mayBeRead({ members, membersUnknown }: Subscription): boolean {
  return members.length > 0 || membersUnknown !== undefined;
}

/** With the instance that the subscription has now. */
export async function existingGroup(topic: Topic, name: string, signal: AbortSignal): Promise<ResourceRef> {
  const instance = await offered(topic, 'positions')?.instanceOf?.(name, signal);
  return { ...groupResource(topic, name), instance: instance ?? null };
}

export async function openSubscription(
  input: { connection: string; topic: string; subscription: string },
  context: ScanCallContext,
): Promise<OpenSubscription> {
  const scanContext = await openScanContext(input, context);
  const scanScope = await resolveScope(scanContext, input.topic, {}, context.signal);
  const positions = required(scanScope.topic, 'positions');
  const { subscriptions, holes } = await positions.list(context.signal);
  const subscription = subscriptions.find(({ name }) => name === input.subscription);
  if (!subscription) {
    const { summary, vocabulary } = scanScope.topic;
    const absence = `${summary.name} has no ${vocabulary.subscription} named "${input.subscription}".`;
    throw notListed(absence, input.subscription, holes);
  }
  const resource = await existingGroup(scanScope.topic, subscription.name, context.signal);
  return { scanContext, scanScope, subscription, resource };
}

export function groupResource({ summary }: Topic, name: string): ResourceRef {
  return { kind: 'group', name, topic: summary.name, instance: null };
}

/** Where the broker keeps no instance, it only says that the name is in use. */
export function sameSubscription(topic: Topic, resource: ResourceRef): Precondition {
  const { name, instance } = resource;
  const exists = `The ${topic.vocabulary.subscription} ${name} exists`;
  if (instance === null) {
    const observe = async (signal: AbortSignal): Promise<boolean> =>
      (await findSubscription(topic, name, signal)) !== undefined;
    return { resource, fact: 'exists', expected: true, text: `${exists}.`, observe };
  }
  return {
    resource,
    fact: 'instance',
    expected: instance,
    text: `${exists}, and has not been set up anew.`,
    observe: (signal) =>
      existingGroup(topic, name, signal).then(
        (now) => now.instance,
        (error: unknown) => (hasCode(error, 'NOT_FOUND') ? null : Promise.reject(error)),
      ),
  };
}

/** What every change to a subscription's position shares. The audit log keeps where it stood, for a restore. */
export function positionChangeFields({
  scanContext,
  scanScope: { topic, layout, identity },
  subscription: { name },
  resource,
}: OpenSubscription): Required<Pick<Change, 'connection' | 'topic' | 'resources' | 'preconditions' | 'before'>> {
  return {
    connection: scanContext.connection,
    topic: topic.summary.name,
    resources: [{ ...resource, lease: 'exclusive' }],
    preconditions: [...sameParts(topic, layout, identity.instance), sameSubscription(topic, resource)],
    before: async (signal) => ({ subscription: name, ...(await required(topic, 'positions').locate(name, signal)) }),
  };
}
