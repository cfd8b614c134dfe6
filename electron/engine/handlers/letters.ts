import { randomUUID } from 'node:crypto';
import type { LetterFields } from '../../../shared/model/dead-letter.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { planCapture } from '../letters/capture.ts';
import { choose, overview } from '../letters/choose.ts';
import { contrast } from '../letters/contrast.ts';
import { examine, examineAll } from '../letters/examine.ts';
import { fieldsOf } from '../letters/letter.ts';
import type { Letter } from '../letters/letter.ts';
import { Pile } from '../letters/pile.ts';
import { describeQueue, listQueues } from '../letters/queues.ts';
import { planReplay } from '../replay/replay.ts';
import { planProtection, planSettling } from '../replay/settle.ts';
import { checkExpressions } from '../search/expressions.ts';
import { gated } from './gate.ts';
import { openTopic, required } from './topics.ts';
import { workbench } from './types.ts';
import type { Context, Handlers } from './types.ts';

function pileOf({ pileId }: { pileId: string }, { piles }: Context): Pile {
  const pile = piles.get(pileId);
  if (!pile) throw new WeirError('NOT_FOUND', 'Those letters have been closed.');
  return pile;
}

function withFields<Shown>({ letter, message }: { letter: Letter; message: Shown }): Shown & LetterFields {
  return { ...message, ...fieldsOf(letter) };
}

export const letterHandlers = {
  async *'queues.list'(input, context) {
    yield* listQueues(await workbench(input, context), context.store, input, context.signal);
  },
  async 'queues.get'(input, context) {
    const { topic } = await openTopic(input, context);
    return describeQueue(await workbench(input, context), context.store, topic, context.signal);
  },
  async 'queues.mark'(input, context) {
    const { connection, topic } = await openTopic(input, context);
    required(topic, 'deadLetters');
    const { mark } = input;
    const source = mark?.source && (await connection.topic(mark.source, context.signal)).summary.name;
    await connection.notes.set(topic.summary.name, 'queue', mark && { ...mark, source });
    return null;
  },
  ...gated('queues.capture', planCapture),
  async 'queues.protect'(input, context) {
    const { connection, topic } = await openTopic(input, context);
    const change = await planProtection(connection, topic, input.subscription, context.signal);
    return context.gate.hold('queues.protect', change, context.signal);
  },

  async *'letters.open'(input, context) {
    const { from } = input;
    if ('search' in from) await checkExpressions(from.search);
    const pile = new Pile(await workbench(input, context), context.store, from);
    const pileId = randomUUID();
    try {
      for await (const read of pile.fill(context.signal)) yield { read };
      await pile.recall();
      context.signal.throwIfAborted();
      context.piles.set(pileId, pile);
    } finally {
      if (!context.piles.has(pileId)) await pile.close();
    }
    yield { read: pile.letters.length, pileId, coverage: pile.coverage() };
  },
  async 'letters.close'({ pileId }, { piles }) {
    const pile = piles.get(pileId);
    piles.delete(pileId);
    await pile?.close();
    return null;
  },
  async 'letters.overview'(input, context) {
    const pile = pileOf(input, context);
    await pile.recall();
    return overview(pile, input.choice, input.groupBy, context.signal);
  },
  async 'letters.rows'(input, context) {
    const pile = pileOf(input, context);
    const { letters } = await choose(pile, input.choice, context.signal);
    const page = letters.slice(input.start, input.start + input.count);
    const { matches } = await examineAll(pile, page, { criteria: {}, shape: 'row' }, context.signal);
    return matches.map(withFields);
  },
  async 'letters.get'(input, context) {
    const pile = pileOf(input, context);
    const { letters } = await choose(pile, { positions: [input.position] }, context.signal);
    const { matches } = await examineAll(pile, letters, { criteria: {}, shape: 'whole' }, context.signal);
    return matches.map(withFields)[0]!;
  },
  async *'letters.read'(input, context) {
    const pile = pileOf(input, context);
    const { letters, filterErrors } = await choose(pile, input.choice, context.signal);
    const whole = { criteria: {}, shape: 'whole' as const };
    for await (const { matches } of examine(pile, letters.slice(0, input.limit), whole, context.signal)) {
      yield { letters: matches.map(withFields), filterErrors, sourceHoles: pile.untraced.holes.list() };
    }
    yield { letters: [], filterErrors, sourceHoles: pile.untraced.holes.list() };
  },
  async 'letters.contrast'(input, context) {
    const pile = pileOf(input, context);
    return contrast(pile, (await choose(pile, input.choice, context.signal)).letters, context.signal);
  },

  async 'letters.replay'(input, context) {
    const change = await planReplay(pileOf(input, context), context.connections, input.choice, input, context.signal);
    return context.gate.hold('letters.replay', change, context.signal);
  },
  async 'letters.acknowledge'(input, context) {
    const change = await planSettling(pileOf(input, context), 'acknowledge', input, context.signal);
    return context.gate.hold('letters.acknowledge', change, context.signal);
  },
  async 'letters.discard'(input, context) {
    const change = await planSettling(pileOf(input, context), 'discard', input, context.signal);
    return context.gate.hold('letters.discard', change, context.signal);
  },
} satisfies Partial<Handlers>;
