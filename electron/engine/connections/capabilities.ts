import type { ClusterCapabilityName } from '../../../shared/model/cluster-capabilities.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { CapabilityName } from '../../../shared/model/topic.ts';
import type { Absent, Adapter, Capabilities, Topic } from '../../brokers/adapter.ts';
import type { ClusterCapabilityTypes } from '../../brokers/cluster-capabilities.ts';

/** A topic's capability, or an error with the reason why the topic lacks it. */
export function required<Name extends CapabilityName>(topic: Topic, name: Name): Exclude<Capabilities[Name], Absent> {
  const capability: Capabilities[CapabilityName] = topic.capabilities[name];
  if ('absent' in capability) throw new WeirError('UNSUPPORTED', capability.absent);
  return capability as Exclude<Capabilities[Name], Absent>;
}

/** A cluster's capability, or an error with the reason why the cluster lacks it. */
export async function requiredOfCluster<Name extends ClusterCapabilityName>(
  adapter: Adapter,
  name: Name,
  signal: AbortSignal,
): Promise<ClusterCapabilityTypes[Name]> {
  const capability: ClusterCapabilityTypes[Name] | Absent = (await adapter.capabilities(signal))[name];
  if ('absent' in capability) throw new WeirError('UNSUPPORTED', capability.absent);
  return capability;
}

/** For each capability, null where it is present, and otherwise the reason that it is not. */
export function reasonsAbsent<Name extends string>(
  capabilities: Record<Name, object | Absent>,
): Record<Name, string | null> {
  const reasons = Object.entries<object | Absent>(capabilities).map(([name, capability]) => [
    name,
    'absent' in capability ? capability.absent : null,
  ]);
  return Object.fromEntries(reasons) as Record<Name, string | null>;
}
