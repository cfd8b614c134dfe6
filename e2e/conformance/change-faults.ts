import { offered } from '../../electron/brokers/adapter.ts';
import type { ManagementCapabilities } from '../../electron/brokers/management.ts';
import { TEST_PERMIT } from '../support/write-permit.ts';
import { onCapabilities, patched, withClusterCapability } from './faults.ts';
import type { Fault } from './faults.ts';

function idle<Name extends keyof ManagementCapabilities>(
  suite: Name,
  method: keyof ManagementCapabilities[Name] & string,
  caughtBy: string,
): Fault {
  const spoil = onCapabilities((topic) => ({ [suite]: { ...offered(topic, suite), [method]: async () => undefined } }));
  return { name: `does nothing when told to ${method}`, suite, caughtBy, spoil };
}

export const changeFaults: Fault[] = [
  {
    name: 'sends null as empty',
    suite: 'publish',
    caughtBy: "the broker's own client reads",
    spoil: onCapabilities((topic) => ({
      publish: patched(offered(topic, 'publish')!, {
        open() {
          const publisher = offered(topic, 'publish')!.open(undefined, TEST_PERMIT);
          return patched(publisher, { send: (one) => publisher.send({ ...one, value: one.value ?? Buffer.alloc(0) }) });
        },
      }),
    })),
  },
  {
    name: 'only says that it has fenced, and sends no ids',
    suite: 'publish',
    caughtBy: 'a send that arrives after',
    spoil: onCapabilities((topic) => ({
      publish: patched(offered(topic, 'publish')!, {
        fence: async () => ({ outcome: 'fenced' }),
        open() {
          const publisher = offered(topic, 'publish')!.open(undefined, TEST_PERMIT);
          return patched(publisher, { send: (one) => publisher.send({ ...one, sendId: undefined }) });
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
        begin: async () =>
          Object.assign(offered(topic, 'publish')!.open(undefined, TEST_PERMIT), {
            id: '',
            commit: async () => undefined,
          }),
      },
    })),
  },
  idle('deletion', 'remove', 'a deleted topic'),
  {
    name: 'only says that it created a topic',
    suite: 'deletion',
    caughtBy: 'the name of a deleted topic',
    spoil: ({ adapter }) =>
      withClusterCapability(adapter, 'creation', (real) => ({ ...real, create: async () => undefined })),
  },
  idle('subscriptionChanges', 'remove', 'a subscription is created'),
  idle('layoutChanges', 'apply', 'each edit'),
  idle('autoScale', 'set', "a topic's own setting"),
  idle('migration', 'migrate', 'a migrated topic'),
  idle('compaction', 'compact', 'once every part'),
  {
    name: 'lists no producers',
    suite: 'overview',
    caughtBy: 'a connected producer',
    spoil: onCapabilities((topic) => ({
      overview: { ...offered(topic, 'overview')!, producers: async () => ({ producers: [], holes: [] }) },
    })),
  },
];
