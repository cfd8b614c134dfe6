import { offered } from '../../electron/brokers/adapter.ts';
import { figureOf } from '../../shared/model/backlog.ts';
import type { Subscription } from '../../shared/model/consumers.ts';
import { offsetAfter, START } from '../../shared/model/offset.ts';
import { TEST_PERMIT } from '../support/write-permit.ts';
import { onCapabilities, patched } from './faults.ts';
import type { Fault } from './faults.ts';

function onUnknownBacklog(name: string, spoil: (subscription: Subscription) => Subscription[]): Fault {
  return {
    name,
    suite: 'positions',
    caughtBy: 'a backlog that cannot be counted',
    spoil: onCapabilities((topic) => ({
      positions: patched(offered(topic, 'positions')!, {
        async list(signal) {
          const { subscriptions, holes } = await offered(topic, 'positions')!.list(signal);
          return {
            subscriptions: subscriptions.flatMap((one) => (figureOf(one).kind === 'known' ? one : spoil(one))),
            holes,
          };
        },
      }),
    })),
  };
}

export const positionFaults: Fault[] = [
  onUnknownBacklog('takes an unknown backlog for zero', (one) => [{ ...one, backlog: 0, backlogUnknown: undefined }]),
  onUnknownBacklog('leaves such a subscription out', () => []),
  onUnknownBacklog('fails the whole list for it', ({ name }) => {
    throw new Error(`${name} is astray.`);
  }),
  {
    name: 'remembers where a part ended',
    suite: 'heads',
    caughtBy: "a part's heads",
    spoil: onCapabilities((topic) => {
      const heads = offered(topic, 'heads')!;
      const ends: Record<string, Promise<string>> = {};
      return {
        heads: {
          ...heads,
          log: (part) => patched(heads.log(part), { end: (signal) => (ends[part.id] ??= heads.log(part).end(signal)) }),
        },
      };
    }),
  },
  {
    name: 'puts a subscription one message ahead',
    suite: 'positions',
    caughtBy: 'a subscription is located',
    spoil: onCapabilities((topic) => ({
      positions: patched(offered(topic, 'positions')!, {
        async locate(name, signal) {
          const { cuts, approximate } = await offered(topic, 'positions')!.locate(name, signal);
          return {
            approximate,
            cuts: Object.fromEntries(Object.entries(cuts).map(([id, cut]) => [id, offsetAfter(cut)])),
          };
        },
      }),
    })),
  },
  {
    name: 'goes to the end as it is by then',
    suite: 'reset',
    caughtBy: 'a reset to the latest',
    spoil: onCapabilities((topic) => ({
      reset: patched(offered(topic, 'reset')!, {
        async move(name, moves, target, signal) {
          const ends = moves.map(async ({ part }) => ({ part, cut: await topic.log(part).end(signal) }));
          await offered(topic, 'reset')!.move(name, await Promise.all(ends), target, signal, TEST_PERMIT);
        },
      }),
    })),
  },
  {
    name: 'counts a batch as one message',
    suite: 'reset',
    caughtBy: 'the messages between two cuts',
    spoil: onCapabilities((topic) => ({
      reset: patched(offered(topic, 'reset')!, { countMessages: async () => ({ kind: 'known', value: 1 }) }),
    })),
  },
  {
    name: 'always resets to the earliest',
    suite: 'reset',
    caughtBy: 'after a reset',
    spoil: onCapabilities((topic) => ({
      reset: patched(offered(topic, 'reset')!, {
        move: (name, moves, _, signal) =>
          offered(topic, 'reset')!.move(
            name,
            moves.map(({ part }) => ({ part, cut: START })),
            { kind: 'earliest' },
            signal,
            TEST_PERMIT,
          ),
      }),
    })),
  },
  {
    name: 'forgets what a checkpoint covers',
    suite: 'checkpoints',
    caughtBy: "the broker's own client resumes",
    spoil: onCapabilities((topic) => ({
      checkpoints: patched(offered(topic, 'checkpoints')!, { format: () => offered(topic, 'checkpoints')!.format({}) }),
    })),
  },
  {
    name: 'counts nothing as held back',
    suite: 'transactions',
    caughtBy: 'an open transaction',
    spoil: onCapabilities((topic) => ({
      transactions: {
        async state(signal) {
          const state = await offered(topic, 'transactions')!.state(signal);
          return { ...state, open: state.open.map((one) => ({ ...one, heldBack: 0 })) };
        },
      },
    })),
  },
  {
    name: 'only says that it aborted',
    suite: 'transactionAbort',
    caughtBy: 'an abort frees',
    spoil: onCapabilities(() => ({ transactionAbort: { warnings: () => [], abort: () => Promise.resolve() } })),
  },
  {
    name: 'shows only what a consumer gets',
    suite: 'uncommitted',
    caughtBy: 'every message is shown',
    spoil: onCapabilities((topic) => ({ uncommitted: { log: (part) => topic.log(part) } })),
  },
];
