import { isUnmeasured } from '../../../shared/model/backlog.ts';
import type { Standing } from '../../../shared/model/consumers.ts';
import { asSentence } from '../../../shared/model/errors.ts';
import type { Part } from '../../../shared/model/topic.ts';
import { mapLimited } from '../../async/flow.ts';
import { required } from '../handlers/topics.ts';
import { cutsAt } from '../scan/cursors.ts';
import type { Territory } from '../scan/cursors.ts';
import { LaneReader } from '../scan/lane-reader.ts';
import type { Workbench } from '../scan/lane-reader.ts';
import { isEmpty } from '../scan/lane.ts';
import type { Direction, Lane } from '../scan/lane.ts';
import { Merge } from '../scan/merge.ts';
import { lanesBetween } from '../scan/plan.ts';
import type { Hit } from '../scan/task.ts';

export const PARTS_AT_ONCE = 8;

/** The first message of each lane that has one, or going backward its last. */
export async function edgeOfEach(
  bench: Workbench,
  lanes: Lane[],
  direction: Direction,
  signal: AbortSignal,
): Promise<Hit<'row'>[]> {
  const found = await mapLimited(
    lanes.filter((lane) => !isEmpty(lane)),
    PARTS_AT_ONCE,
    (lane) => {
      const reader = new LaneReader(bench, { criteria: {}, shape: 'row' }, { expected: 1 });
      return Array.fromAsync(new Merge(reader, [lane], direction).hits(signal, { limit: 1 }));
    },
  );
  return found.flat(2);
}

/** With `partly`, a part that does not answer is named in `approximate`. Otherwise it fails the call. */
export async function standingOf(
  bench: Workbench,
  territory: Territory,
  subscription: string,
  signal: AbortSignal,
  { partly = false } = {},
): Promise<Standing> {
  const { topic, layout } = territory;
  const positions = required(topic, 'positions');
  const { cuts, approximate, unreached = {} } = await positions.locate(subscription, signal, { partly });
  const included = territory.includes(layout);
  const reached = { ...territory, includes: () => (part: Part) => included(part) && !(part.id in unreached) };
  const { answers: ends, failures } = await cutsAt(bench, reached, { kind: 'latest' }, 'after', undefined, signal);
  if (!partly) for (const failure of failures.values()) throw failure;
  const reasons = { ...unreached, ...Object.fromEntries([...failures].map(([id, { message }]) => [id, message])) };
  const unread = Object.entries(reasons).map(
    ([id, reason]) => `What waits in ${topic.partNoun} ${id} could not be read. ${asSentence(reason)}`,
  );
  const lanes = lanesBetween(territory, cuts, Object.fromEntries(ends)).filter(({ part }) => part.id in cuts);
  const oldest = (await edgeOfEach(bench, lanes, 'forward', signal)).map(
    ({ message: { part, position, publishedAt } }) => [part, { position, publishedAt }] as const,
  );
  const missing = layout.parts.filter(({ id }) => !(id in cuts || id in unreached)).map(({ id }) => id);
  const unsure =
    missing.length > 0 &&
    `It is missing from ${topic.partNoun} ${missing.join(', ')}, so where it starts there is up to its next consumer.`;
  return {
    cursor: cuts,
    approximate: [...unread, approximate, unsure].filter(Boolean).join(' ') || null,
    oldest: Object.fromEntries(oldest),
    ...(unread.length > 0 && { unreadParts: Object.keys(reasons) }),
  };
}

/** That nothing lies after a position is no proof that nothing waits: a position past the end finds nothing too. */
export async function checkedStanding(
  bench: Workbench,
  territory: Territory,
  name: string,
  signal: AbortSignal,
): Promise<Standing> {
  const standing = await standingOf(bench, territory, name, signal, { partly: true });
  const { subscriptions } = await required(territory.topic, 'positions').list(signal);
  const parts = subscriptions.find((one) => one.name === name)?.parts ?? [];
  const unknown = parts.find((part) => isUnmeasured(part) && !standing.unreadParts?.includes(part.id))?.backlogUnknown;
  return unknown === undefined
    ? standing
    : { ...standing, approximate: [unknown, standing.approximate].filter(Boolean).join(' ') };
}
