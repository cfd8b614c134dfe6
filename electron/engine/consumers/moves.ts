import { onlyReading } from '../../../shared/input/place.ts';
import { backlogCaveat } from '../../../shared/model/backlog.ts';
import type { PlanEffect } from '../../../shared/model/change.ts';
import type { ResetPreview } from '../../../shared/model/consumers.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { valueOf } from '../../../shared/model/figure.ts';
import type { Cursor } from '../../../shared/model/message.ts';
import { START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import { mapLimited } from '../../async/flow.ts';
import type { Location, ResetTarget } from '../../brokers/positions.ts';
import { required } from '../connections/capabilities.ts';
import type { ScanCallContext } from '../scan/context.ts';
import { cursorAt } from '../scan/cursors.ts';
import { SEALED_END } from '../scan/part-range.ts';
import { readPlace, toPlace } from '../scan/resolve-place.ts';
import { capitalised } from '../text/words.ts';
import type { Change, Precondition } from '../writes/change.ts';
import type { Planner } from '../writes/planner.ts';
import { applyMoves } from './apply-moves.ts';
import { countMove, describeCount, totalMessages } from './move-counts.ts';
import type { PlannedMove } from './move-counts.ts';
import { PARTS_AT_ONCE } from './position.ts';
import { findRestorePoint } from './restore-point.ts';
import { standsAsPreviewed } from './standing.ts';
import { findSubscription, mayBeRead, openSubscription, positionChangeFields } from './subscription.ts';
import type { OpenSubscription } from './subscription.ts';
import { withReading } from './with-reading.ts';

type LocatedSubscription = OpenSubscription & { location: Location };

async function locateSubscription(
  input: { connection: string; topic: string; subscription: string },
  context: ScanCallContext,
): Promise<LocatedSubscription> {
  const open = await openSubscription(input, context);
  const location = await required(open.scanScope.topic, 'positions').locate(input.subscription, context.signal);
  return { ...open, location };
}

async function resolveMoves(
  { scanScope: { topic, layout }, subscription, location }: LocatedSubscription,
  cursor: Cursor,
  target: ResetTarget,
  signal: AbortSignal,
): Promise<PlannedMove[]> {
  const reset = required(topic, 'reset');
  const covered = new Set(subscription.parts.filter(({ missing }) => !missing).map(({ id }) => id));
  const parts = layout.parts.filter(({ id }) => reset.addsMissingParts || covered.has(id));
  const moves = await mapLimited(parts, PARTS_AT_ONCE, async (part): Promise<PlannedMove[]> => {
    const wanted = cursor[part.id] ?? START;
    const cut = wanted === SEALED_END ? await topic.log(part).end(signal) : wanted;
    const move = { part, cut, subscription: subscription.name };
    const hadNoPosition = target.kind === 'cuts' && reset.forget && !(part.id in cursor);
    if (hadNoPosition) return part.id in location.cuts ? [{ ...move, forgets: true }] : [];
    return [{ ...move, wanted: cut, cut: await reset.landing(move, target, signal) }];
  });
  return moves.flat();
}

/** What the plan's warnings rest on: that nobody is disconnected, and that no message is deleted without a typed name. */
function sameConsequences(
  subject: LocatedSubscription,
  moves: PlannedMove[],
  discards: boolean | undefined,
): Precondition[] {
  const { subscription, resource } = subject;
  const { topic } = subject.scanScope;
  const reset = required(topic, 'reset');
  const unattended: Precondition = {
    resource,
    fact: 'members',
    expected: 0,
    text: `No ${topic.vocabulary.consumer} has joined it.`,
    observe: async (signal) => (await findSubscription(topic, subscription.name, signal))?.members.length ?? 0,
  };
  const harmless: Precondition = {
    resource,
    fact: 'discards',
    expected: false,
    text: 'The move deletes no message.',
    observe: async (signal) => (await reset.consequences?.(subscription, moves, signal))?.discards ?? false,
  };
  return [...(mayBeRead(subscription) ? [] : [unattended]), ...(discards === false ? [harmless] : [])];
}

function positionEffect({ resource, location }: LocatedSubscription, moves: PlannedMove[]): PlanEffect {
  const byPart = (cutOf: (move: PlannedMove) => Offset | undefined): Record<string, Offset | null> =>
    Object.fromEntries(moves.map((move) => [move.part.id, cutOf(move) ?? null]));
  return {
    resource,
    fact: 'position',
    before: byPart(({ part }) => location.cuts[part.id]),
    after: byPart(({ cut, forgets }) => (forgets ? undefined : cut)),
  };
}

async function planMove(
  subject: LocatedSubscription,
  heading: { title: string; to: string },
  moves: PlannedMove[],
  target: ResetTarget,
  signal: AbortSignal,
): Promise<Change<ResetPreview>> {
  const { subscription, location, resource } = subject;
  const { topic } = subject.scanScope;
  const { name, unit } = subscription;
  const reset = required(topic, 'reset');
  const warnings = reset.warnings(subscription, target);
  const consequences = await reset.consequences?.(subscription, moves, signal);
  const state = { subscription, location };
  const counts = await mapLimited(moves, PARTS_AT_ONCE, (move) => countMove(topic, state, move, signal));
  const messages = totalMessages(counts.map((count) => count.messages));
  const caveats = [
    backlogCaveat(subscription),
    ...Object.values(messages).map((figure) => (figure.kind === 'known' ? undefined : figure.reason)),
  ];
  const forgotten = moves.filter(({ forgets }) => forgets).map(({ part }) => part.id);
  const facts: Change['facts'] = [
    [capitalised(topic.vocabulary.subscription), name],
    ['Moves to', heading.to],
    ['Skipped', describeCount(messages.skipped)],
    ['Read again', describeCount(messages.readAgain)],
  ];
  if (forgotten.length > 0)
    facts.push([
      `No ${topic.vocabulary.cursor} in`,
      `${topic.partNoun}${forgotten.length > 1 ? 's' : ''} ${forgotten.join(', ')}, as then`,
    ]);
  const shared = positionChangeFields(subject);
  const previewed = moves.map((move, index) => ({ ...move, messages: counts[index]!.messages }));
  return {
    ...shared,
    title: heading.title,
    facts,
    effects: [
      positionEffect(subject, moves),
      { resource, fact: 'skipped', before: 0, after: valueOf(messages.skipped), unit: 'message' },
      { resource, fact: 'readAgain', before: 0, after: valueOf(messages.readAgain), unit: 'message' },
    ],
    detail: { unit, parts: counts.map(({ backlogs }) => backlogs), messages },
    total: moves.length,
    warnings: [
      ...new Set(caveats.filter((caveat) => caveat !== undefined)),
      ...warnings,
      ...(consequences?.warnings ?? []),
    ],
    confirm: consequences?.discards ? topic.summary.name : undefined,
    preconditions: [
      ...shared.preconditions,
      ...sameConsequences(subject, moves, consequences?.discards),
      standsAsPreviewed(subject.scanScope, { resource, location, mayAdvance: mayBeRead(subscription) }),
    ],
    apply: (job) => applyMoves({ topic, state, target, moves: previewed }, job),
  };
}

export const planReset: Planner<'consumers.reset', ScanCallContext> = async (input, context) => {
  const subject = await locateSubscription(input, context);
  const { topic } = subject.scanScope;
  const readings = await readPlace(
    subject.scanContext,
    subject.scanScope,
    input.to,
    { zone: input.zone },
    context.signal,
  );
  const reading = onlyReading(input.to, readings);
  const place = toPlace(reading, topic);
  const { toMessage } = required(topic, 'reset');
  if (place.kind === 'message' && toMessage !== null) throw new WeirError('UNSUPPORTED', toMessage);
  const cursor = await cursorAt(subject.scanContext, subject.scanScope, place, 'before', context.signal);
  const moves = await resolveMoves(subject, cursor, place, context.signal);
  const heading = { title: `Reset ${input.subscription} on ${topic.summary.shortName}`, to: reading.place };
  const change = await planMove(subject, heading, moves, place, context.signal);
  return withReading(change, input.to, reading);
};

export const planRestore: Planner<'consumers.restore', ScanCallContext> = async (input, context) => {
  const subject = await locateSubscription(input, context);
  const { connection } = subject.scanContext;
  const point = await findRestorePoint(context.store, connection, subject.scanScope, input, context.signal);
  const moves = await resolveMoves(subject, point.cuts, { kind: 'cuts' }, context.signal);
  const heading = {
    title: `Restore ${input.subscription} on ${subject.scanScope.topic.summary.shortName}`,
    to: `where it stood at ${point.at}, before "${point.title}"`,
  };
  const change = await planMove(subject, heading, moves, { kind: 'cuts' }, context.signal);
  change.warnings?.push(...point.warnings);
  if (point.isUnproved) change.confirm = subject.scanScope.topic.summary.name;
  return change;
};
