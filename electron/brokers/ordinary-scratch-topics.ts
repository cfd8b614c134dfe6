import { WeirError } from '../../shared/model/errors.ts';
import type { Adapter } from './adapter.ts';
import type { TopicCreation } from './management.ts';
import type { ScratchTopics } from './probing.ts';

/** For a broker on which a scratch topic is created and deleted like any other. */
export function ordinaryScratchTopics(creation: TopicCreation, openTopic: Adapter['openTopic']): ScratchTopics {
  return {
    prepare: (wanted, signal) => creation.prepare(wanted, signal),
    create: (topic, signal, permit) => creation.create(topic, signal, permit),
    async remove(name, signal, permit) {
      const { deletion } = (await openTopic(name, signal)).capabilities;
      if ('absent' in deletion) throw new WeirError('UNSUPPORTED', deletion.absent);
      await deletion.remove(signal, permit);
    },
  };
}
