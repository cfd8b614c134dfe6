import { isUnmeasured } from '../../../shared/model/backlog.ts';
import type { SubscriptionPosition } from '../../../shared/model/consumers.ts';
import { asSentence } from '../../../shared/model/errors.ts';
import type { Part } from '../../../shared/model/topic.ts';
import { mapLimited } from '../../async/flow.ts';
import { required } from '../connections/capabilities.ts';
import { cutsAt } from '../scan/cursors.ts';
import type { ScanScope } from '../scan/cursors.ts';
import { RangeReader } from '../scan/range-reader.ts';
import type { ScanContext } from '../scan/context.ts';
import { isEmpty } from '../scan/part-range.ts';
import type { Direction, PartRange } from '../scan/part-range.ts';
import { Merge } from '../scan/merge.ts';
import { rangesBetween } from '../scan/plan.ts';
import type { Hit } from '../scan/task.ts';

export const PARTS_AT_ONCE = 8;

/** The first message of each non-empty range in that direction. Going backward, that is the range's last. */
export async function firstHitOfEach(
  scanContext: ScanContext,
  partRanges: PartRange[],
  direction: Direction,
  signal: AbortSignal,
): Promise<Hit<'row'>[]> {
  const found = await mapLimited(
    partRanges.filter((partRange) => !isEmpty(partRange)),
    PARTS_AT_ONCE,
    (partRange) => {
      const reader = new RangeReader(scanContext, { criteria: {}, shape: 'row' }, { expected: 1 });
      return Array.fromAsync(new Merge(reader, [partRange], direction).hits(signal, { limit: 1 }));
    },
  );
  return found.flat(2);
}

/** With `partly`, a part that does not answer is named in `approximate`. Otherwise it fails the call. */
export async function positionOfSubscription(
  scanContext: ScanContext,
  scanScope: ScanScope,
  subscription: string,
  signal: AbortSignal,
  { partly = false } = {},
): Promise<SubscriptionPosition> {
  const { topic, layout } = scanScope;
  const positions = required(topic, 'positions');
  const { cuts, approximate, unreached = {} } = await positions.locate(subscription, signal, { partly });
  const included = scanScope.includes(layout);
  const reached = { ...scanScope, includes: () => (part: Part) => included(part) && !(part.id in unreached) };
  const { answers: ends, failures } = await cutsAt(
    scanContext,
    reached,
    { kind: 'latest' },
    'after',
    undefined,
    signal,
  );
  const [firstFailure] = failures.values();
  if (firstFailure && !partly) throw firstFailure;
  const reasons = { ...unreached, ...Object.fromEntries([...failures].map(([id, { message }]) => [id, message])) };
  const unread = Object.entries(reasons).map(
    ([id, reason]) => `What waits in ${topic.partNoun} ${id} could not be read. ${asSentence(reason)}`,
  );
  const partRanges = rangesBetween(scanScope, cuts, Object.fromEntries(ends)).filter(({ part }) => part.id in cuts);
  const oldest = (await firstHitOfEach(scanContext, partRanges, 'forward', signal)).map(
    ({ message: { part, position, publishedAt } }) => [part, { position, publishedAt }] as const,
  );
  const missing = layout.parts.filter(({ id }) => !(id in cuts || id in unreached)).map(({ id }) => id);
  const unsure =
    missing.length > 0 &&
    `It is missing from ${topic.partNoun} ${missing.join(', ')}, so where it starts there is up to its next ${topic.vocabulary.consumer}.`;
  return {
    cursor: cuts,
    approximate: [...unread, approximate, unsure].filter(Boolean).join(' ') || null,
    oldest: Object.fromEntries(oldest),
    ...(unread.length > 0 && { unreadParts: Object.keys(reasons) }),
  };
}

/**
 * As `positionOfSubscription`, and marks the answer approximate where a backlog is unknown. A position past the end of
 * a part finds no messages, and would look caught up.
 */
export async function checkedPosition(
  scanContext: ScanContext,
  scanScope: ScanScope,
  name: string,
  signal: AbortSignal,
): Promise<SubscriptionPosition> {
  const subscriptionPosition = await positionOfSubscription(scanContext, scanScope, name, signal, { partly: true });
  const { subscriptions } = await required(scanScope.topic, 'positions').list(signal);
  const parts = subscriptions.find((one) => one.name === name)?.parts ?? [];
  const unknown = parts.find(
    (part) => isUnmeasured(part) && !subscriptionPosition.unreadParts?.includes(part.id),
  )?.backlogUnknown;
  return unknown === undefined
    ? subscriptionPosition
    : { ...subscriptionPosition, approximate: [unknown, subscriptionPosition.approximate].filter(Boolean).join(' ') };
}
