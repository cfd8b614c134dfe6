import type { Capabilities } from '../../adapter.ts';
import type { PositionCapabilities } from '../../positions.ts';
import { pulsarHealth } from '../health.ts';
import type { OpenedTopic } from '../opened-topic.ts';
import { pulsarCheckpoints } from './checkpoints.ts';
import { classicPositions, classicReset } from './classic-subscriptions.ts';
import { pulsarHeads } from './heads.ts';
import { scalablePositions, scalableReset } from './scalable-subscriptions.ts';
import { classicAbort, classicTransactions, scalableTransactions } from './transactions.ts';
import { uncommittedLog } from './uncommitted.ts';

export function pulsarPositions(topic: OpenedTopic): Pick<Capabilities, keyof PositionCapabilities | 'health'> {
  const [heads, health] = [pulsarHeads(topic), pulsarHealth(topic)];
  if (topic.summary.kind === 'scalable') {
    return {
      heads,
      health,
      positions: scalablePositions(topic),
      reset: scalableReset(topic),
      checkpoints: pulsarCheckpoints,
      transactions: scalableTransactions(topic),
      transactionAbort: {
        absent:
          'The broker does not name the transactions of a scalable topic, so none can be aborted. Each ends by its timeout.',
      },
      uncommitted: { absent: 'The broker shows nobody the aborted or held entries of a scalable topic.' },
    };
  }
  return {
    heads,
    health,
    positions: classicPositions(topic),
    reset: classicReset(topic),
    checkpoints: { absent: topic.session.withoutScalableTopics ?? 'Checkpoints belong to scalable topics.' },
    transactions: classicTransactions(topic),
    transactionAbort: classicAbort(topic),
    uncommitted: { log: ({ id }) => uncommittedLog(topic.log(id)) },
  };
}
