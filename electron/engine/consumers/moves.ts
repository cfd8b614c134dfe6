import { backlogCaveat } from '../../../shared/model/backlog.ts';
import type { ItemResult } from '../../../shared/model/change.ts';
import { onlyReading } from '../../../shared/input/place.ts';
import { describeAmount, describeBacklog, notListed } from '../../../shared/model/consumers.ts';
import type { ResetPreview, Subscription } from '../../../shared/model/consumers.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { describeFigure, reported, sum } from '../../../shared/model/figure.ts';
import { byPublishTime, showTime } from '../../../shared/model/message.ts';
import type { Cursor } from '../../../shared/model/message.ts';
import { START } from '../../../shared/model/offset.ts';
import { mapLimited } from '../../async/flow.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { Move, ResetTarget } from '../../brokers/positions.ts';
import type { Change, ChangeResult, JobControl, UntypedPrecondition } from '../writes/change.ts';
import type { Planner } from '../writes/planner.ts';
import { required } from '../connections/capabilities.ts';
import { openScanContext } from '../scan/context.ts';
import type { ScanCallContext } from '../scan/context.ts';
import { cursorAt, findMessage } from '../scan/cursors.ts';
import type { ScanScope } from '../scan/cursors.ts';
import type { ScanContext } from '../scan/context.ts';
import { SEALED_END } from '../scan/part-range.ts';
import { parsePlace } from '../scan/place.ts';
import { readPlace, toPlace } from '../scan/resolve-place.ts';
import { resolveScope } from '../scan/plan.ts';
import { PARTS_AT_ONCE, positionOfSubscription } from './position.ts';
import { findRestorePoint } from './restore-point.ts';
import { withReading } from './with-reading.ts';
import { capitalised } from '../text/words.ts';

interface OpenSubscription {
  scanContext: ScanContext;
  scanScope: ScanScope;
  subscription: Subscription;
}

export async function findSubscription(
  topic: Topic,
  name: string,
  signal: AbortSignal,
): Promise<Subscription | undefined> {
  return (await required(topic, 'positions').list(signal)).subscriptions.find((one) => one.name === name);
}

export async function openSubscription(
  input: { connection: string; topic: string; subscription: string },
  context: ScanCallContext,
): Promise<OpenSubscription> {
  const scanContext = await openScanContext(input, context);
  const scanScope = await resolveScope(scanContext, input.topic, {}, context.signal);
  const { subscriptions, holes } = await required(scanScope.topic, 'positions').list(context.signal);
  const subscription = subscriptions.find(({ name }) => name === input.subscription);
  if (subscription) return { scanContext, scanScope, subscription };
  const { summary, vocabulary } = scanScope.topic;
  const absence = `${summary.name} has no ${vocabulary.subscription} named "${input.subscription}".`;
  throw notListed(absence, input.subscription, holes);
}

/** What every change to a subscription's position shares. The audit log keeps where it stood, for a restore. */
function sharedChangeFields({
  scanContext,
  scanScope: { topic, layout },
  subscription: { name },
}: OpenSubscription): Pick<Change, 'connection' | 'topic' | 'lease' | 'before'> &
  Required<Pick<Change, 'preconditions'>> {
  const partsOf = ({ parts }: typeof layout): string => parts.map(({ id }) => id).join();
  const sameParts: UntypedPrecondition = {
    text: `The topic has the same ${topic.partNoun}s.`,
    holds: async (signal) => partsOf(await topic.layout(signal)) === partsOf(layout),
  };
  return {
    connection: scanContext.connection,
    topic: topic.summary.name,
    lease: `consumers ${topic.summary.name} ${name}`,
    preconditions: [
      {
        text: `The ${topic.vocabulary.subscription} ${name} exists.`,
        holds: async (signal) => (await findSubscription(topic, name, signal)) !== undefined,
      },
      ...(topic.onePart ? [] : [sameParts]),
    ],
    before: async (signal) => ({ subscription: name, ...(await required(topic, 'positions').locate(name, signal)) }),
  };
}

async function resolveMoves(
  { scanScope: { topic, layout }, subscription }: OpenSubscription,
  cursor: Cursor,
  target: ResetTarget,
  signal: AbortSignal,
): Promise<Move[]> {
  const covered = new Set(subscription.parts.filter(({ missing }) => !missing).map(({ id }) => id));
  const everywhere = required(topic, 'reset').addsMissingParts && target.kind !== 'cuts';
  const parts = layout.parts.filter(({ id }) => everywhere || covered.has(id));
  return mapLimited(parts, PARTS_AT_ONCE, async (part) => {
    const wanted = cursor[part.id] ?? START;
    const cut = wanted === SEALED_END ? await topic.log(part).end(signal) : wanted;
    const move = { part, cut, subscription: subscription.name };
    return { ...move, cut: await required(topic, 'reset').landing(move, target, signal) };
  });
}

/**
 * Checks that the backlog after a move agrees with the preview. Messages can arrive meanwhile, so the expected backlog
 * is measured before and after the real one is read. A connected consumer can only make the real one smaller.
 */
async function verify(
  { scanScope: { topic }, subscription: { name, unit } }: OpenSubscription,
  moves: Move[],
  target: ResetTarget,
  job: JobControl,
): Promise<ChangeResult> {
  const { signal } = job;
  const expected = (): Promise<number[]> =>
    mapLimited(moves, PARTS_AT_ONCE, (move) => required(topic, 'reset').backlogAt(move, signal));
  const least = await expected();
  const now = await findSubscription(topic, name, signal);
  const most = await expected();
  const mayBeLess = target.kind === 'latest' || (now?.members.length ?? 0) > 0 || now?.membersUnknown !== undefined;
  const parts = moves.map(({ part: { id } }, index) => {
    const backlog = now?.parts.find((part) => part.id === id)?.backlog ?? null;
    const [low = 0, high = 0] = [least[index], most[index]];
    return {
      id,
      expected: high,
      backlog,
      matches: backlog !== null && backlog <= high && (mayBeLess || backlog >= low),
    };
  });
  await job.report(
    parts.map(({ id, expected: due, backlog, matches }): ItemResult => {
      const item = `${topic.partNoun} ${id}`;
      const message = `Its backlog is ${backlog === null ? 'unknown' : describeAmount(backlog, unit)}, and the preview implies ${describeAmount(due, unit)}.`;
      return matches
        ? { item, outcome: 'done' }
        : { item, outcome: 'failed', error: { code: 'BROKER_REFUSED', message } };
    }),
  );
  const verified = parts.every(({ matches }) => matches);
  const note = `Moved ${name}. Its backlog is now ${now ? describeBacklog(now, unit) : 'unknown'}, ${verified ? 'which agrees' : 'which does not agree'} with the preview.`;
  return { note, result: { verified, backlog: now?.backlog ?? null, unit, parts } };
}

async function planMove(
  subject: OpenSubscription,
  heading: { title: string; to: string },
  moves: Move[],
  target: ResetTarget,
  signal: AbortSignal,
): Promise<Change<ResetPreview>> {
  const { subscription, scanScope } = subject;
  const { name, unit } = subscription;
  const reset = required(scanScope.topic, 'reset');
  const warnings = reset.warnings(subscription, target);
  const consequences = await reset.consequences?.(subscription, moves, signal);
  const parts = await mapLimited(moves, PARTS_AT_ONCE, async (move) => {
    const before = subscription.parts.find(({ id }) => id === move.part.id)?.backlog ?? null;
    const after = await reset.backlogAt(move, signal);
    return {
      id: move.part.id,
      before,
      after,
      skipped: before === null ? null : Math.max(0, before - after),
      readAgain: before === null ? null : Math.max(0, after - before),
    };
  });
  const total = (field: 'skipped' | 'readAgain'): string =>
    describeFigure(sum(parts.map((part) => reported(part[field]))), (count) => describeAmount(count, unit));
  const caveat = backlogCaveat(subscription);
  return {
    ...sharedChangeFields(subject),
    title: heading.title,
    facts: [
      [capitalised(scanScope.topic.vocabulary.subscription), name],
      ['Moves to', heading.to],
      ['Skipped', total('skipped')],
      ['Read again', total('readAgain')],
    ],
    detail: { unit, parts },
    total: moves.length,
    warnings: [...(caveat ? [caveat] : []), ...warnings, ...(consequences?.warnings ?? [])],
    confirm: consequences?.discards ? scanScope.topic.summary.name : undefined,
    async apply(job) {
      await reset.move(name, moves, target, job.signal, job.permit);
      return verify(subject, moves, target, job);
    },
  };
}

export const planReset: Planner<'consumers.reset', ScanCallContext> = async (input, context) => {
  const subject = await openSubscription(input, context);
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
  return withReading(await planMove(subject, heading, moves, place, context.signal), input.to, reading);
};

export const planRestore: Planner<'consumers.restore', ScanCallContext> = async (input, context) => {
  const subject = await openSubscription(input, context);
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

export const planSkip: Planner<'consumers.skip', ScanCallContext> = async (input, context) => {
  const { signal } = context;
  const subject = await openSubscription(input, context);
  const {
    scanContext,
    scanScope,
    subscription: { name },
  } = subject;
  const { topic } = scanScope;
  const { skip } = required(topic, 'reset');
  if ('absent' in skip) throw new WeirError('UNSUPPORTED', skip.absent);
  const { cursor, oldest } = await positionOfSubscription(scanContext, scanScope, name, signal);
  const [first] = Object.values(oldest).sort(byPublishTime);
  const position = input.position ?? first?.position;
  if (position === undefined) throw new WeirError('MESSAGE_NOT_FOUND', `No message waits for "${name}".`);
  const place = parsePlace(position, topic);
  if (place.kind !== 'message') throw new WeirError('INVALID_INPUT', `"${position}" names no single message.`);
  const {
    part,
    hit: { message, offset },
  } = await findMessage(scanContext, scanScope, place, signal);
  const prepared = await skip.prepare(name, { part, cut: offset }, signal);
  const shared = sharedChangeFields(subject);
  const isUnmoved = async (checking: AbortSignal): Promise<boolean> =>
    (await required(topic, 'positions').locate(name, checking)).cuts[part.id] === cursor[part.id];
  return {
    ...shared,
    title: `Skip one message of ${name} on ${topic.summary.shortName}`,
    facts: [
      [capitalised(topic.vocabulary.subscription), name],
      ['Message', message.position],
      ['Published', showTime(message.publishedAt)],
    ],
    detail: { message },
    warnings: prepared.warnings,
    confirm: prepared.discards ? topic.summary.name : undefined,
    preconditions: [...shared.preconditions, { text: 'It still waits for that message.', holds: isUnmoved }],
    async apply(job) {
      await prepared.apply(job.signal, job.permit);
      return { note: `${name} has skipped ${message.position}.`, result: { position: message.position } };
    },
  };
};
