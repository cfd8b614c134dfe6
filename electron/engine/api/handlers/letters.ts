import { randomUUID } from 'node:crypto';
import type { LetterFields } from '../../../../shared/model/dead-letter.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import { planCapture } from '../../dead-letters/capture.ts';
import { choose, overview } from '../../dead-letters/choose.ts';
import { contrast } from '../../dead-letters/contrast.ts';
import { examine, examineAll } from '../../dead-letters/examine.ts';
import { fieldsOf } from '../../dead-letters/letter.ts';
import type { Letter } from '../../dead-letters/letter.ts';
import { MessageSet } from '../../dead-letters/message-set.ts';
import { describeQueue, listQueues } from '../../dead-letters/queues.ts';
import { planReplay } from '../../dead-letters/replay/replay.ts';
import { planProtection, planSettling } from '../../dead-letters/replay/settle.ts';
import { checkExpressions } from '../../messages/search/expressions.ts';
import { gated } from './gate.ts';
import { required } from '../../connections/capabilities.ts';
import { openTopic } from '../../connections/context.ts';
import { openScanContext } from '../../scan/context.ts';
import type { HandlerContext, Handlers } from './types.ts';

function messageSetOf({ setId }: { setId: string }, { messageSets }: HandlerContext): MessageSet {
  const messageSet = messageSets.get(setId);
  if (!messageSet) throw new WeirError('NOT_FOUND', 'Those letters have been closed.');
  return messageSet;
}

function withFields<Shown>({ letter, message }: { letter: Letter; message: Shown }): Shown & LetterFields {
  return { ...message, ...fieldsOf(letter) };
}

export const letterHandlers = {
  async *'queues.list'(input, context) {
    yield* listQueues(await openScanContext(input, context), context.store, input, context.signal);
  },
  async 'queues.get'(input, context) {
    const { topic } = await openTopic(input, context);
    return describeQueue(await openScanContext(input, context), context.store, topic, context.signal);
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
    const messageSet = new MessageSet(await openScanContext(input, context), context.store, from);
    const setId = randomUUID();
    try {
      for await (const read of messageSet.fill(context.signal)) yield { read };
      await messageSet.recall();
      context.signal.throwIfAborted();
      context.messageSets.set(setId, messageSet);
    } finally {
      if (!context.messageSets.has(setId)) await messageSet.close();
    }
    yield { read: messageSet.letters.length, setId, coverage: messageSet.coverage() };
  },
  async 'letters.close'({ setId }, { messageSets }) {
    const messageSet = messageSets.get(setId);
    messageSets.delete(setId);
    await messageSet?.close();
    return null;
  },
  async 'letters.overview'(input, context) {
    const messageSet = messageSetOf(input, context);
    await messageSet.recall();
    return overview(messageSet, input.choice, input.groupBy, context.signal);
  },
  async 'letters.rows'(input, context) {
    const messageSet = messageSetOf(input, context);
    const { letters } = await choose(messageSet, input.choice, context.signal);
    const page = letters.slice(input.start, input.start + input.count);
    const { matches } = await examineAll(messageSet, page, { criteria: {}, shape: 'row' }, context.signal);
    return matches.map(withFields);
  },
  async 'letters.get'(input, context) {
    const messageSet = messageSetOf(input, context);
    const { letters } = await choose(messageSet, { positions: [input.position] }, context.signal);
    const { matches } = await examineAll(messageSet, letters, { criteria: {}, shape: 'whole' }, context.signal);
    return matches.map(withFields)[0]!;
  },
  async *'letters.read'(input, context) {
    const messageSet = messageSetOf(input, context);
    const { letters, filterErrors } = await choose(messageSet, input.choice, context.signal);
    const whole = { criteria: {}, shape: 'whole' as const };
    for await (const { matches } of examine(messageSet, letters.slice(0, input.limit), whole, context.signal)) {
      yield { letters: matches.map(withFields), filterErrors, sourceHoles: messageSet.untraced.holes.list() };
    }
    yield { letters: [], filterErrors, sourceHoles: messageSet.untraced.holes.list() };
  },
  async 'letters.contrast'(input, context) {
    const messageSet = messageSetOf(input, context);
    return contrast(messageSet, (await choose(messageSet, input.choice, context.signal)).letters, context.signal);
  },

  async 'letters.replay'(input, context) {
    const change = await planReplay(
      messageSetOf(input, context),
      context.connections,
      input.choice,
      input,
      context.signal,
    );
    return context.gate.hold('letters.replay', change, context.signal);
  },
  async 'letters.acknowledge'(input, context) {
    const change = await planSettling(messageSetOf(input, context), 'acknowledge', input, context.signal);
    return context.gate.hold('letters.acknowledge', change, context.signal);
  },
  async 'letters.discard'(input, context) {
    const change = await planSettling(messageSetOf(input, context), 'discard', input, context.signal);
    return context.gate.hold('letters.discard', change, context.signal);
  },
} satisfies Partial<Handlers>;
