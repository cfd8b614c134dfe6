import { offered } from '../../electron/brokers/adapter.ts';
import { onCapabilities, patched } from './faults.ts';
import type { Fault } from './faults.ts';

export const changeFaults: Fault[] = [
  {
    name: 'sends null as empty',
    suite: 'publish',
    caughtBy: "the broker's own client reads",
    spoil: onCapabilities((topic) => ({
      publish: patched(offered(topic, 'publish')!, {
        open() {
          const publisher = offered(topic, 'publish')!.open();
          return patched(publisher, { send: (one) => publisher.send({ ...one, value: one.value ?? Buffer.alloc(0) }) });
        },
      }),
    })),
  },
  {
    name: 'sends outside the transaction',
    suite: 'transactionalPublish',
    caughtBy: 'only what',
    spoil: onCapabilities((topic) => ({
      transactionalPublish: {
        begin: async () => Object.assign(offered(topic, 'publish')!.open(), { id: '', commit: async () => undefined }),
      },
    })),
  },
];
