import { WeirError } from '../../../shared/model/errors.ts';
import type { CapabilityName } from '../../../shared/model/topic.ts';
import type { Absent, Capabilities, Topic } from '../../brokers/adapter.ts';

/** A topic's capability, or an error with the reason why the topic lacks it. */
export function required<Name extends CapabilityName>(topic: Topic, name: Name): Exclude<Capabilities[Name], Absent> {
  const capability: Capabilities[CapabilityName] = topic.capabilities[name];
  if ('absent' in capability) throw new WeirError('UNSUPPORTED', capability.absent);
  return capability as Exclude<Capabilities[Name], Absent>;
}
