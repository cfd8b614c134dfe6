import { randomUUID } from 'node:crypto';
import type { Resource } from '../../../../shared/model/access.ts';
import type { KeptEdit, LetterFields } from '../../../../shared/model/dead-letter.ts';
import { planCapture } from '../../dead-letters/capture.ts';
import { choose, overview } from '../../dead-letters/choose.ts';
import { contrast } from '../../dead-letters/contrast.ts';
import { examine, examineAll } from '../../dead-letters/examine.ts';
import { dropEdits, keepEdit, keptEditsOf, listEdits } from '../../dead-letters/kept-edits.ts';
import { fieldsOf } from '../../dead-letters/letter.ts';
import type { Letter } from '../../dead-letters/letter.ts';
import { normaliseMark, previewMark } from '../../dead-letters/mark.ts';
import { MessageSet } from '../../dead-letters/message-set.ts';
import { describeQueue, listQueues } from '../../dead-letters/inbox.ts';
import { checkJobsExist, stoppedJobWarnings, unfinishedReplays } from '../../dead-letters/replay/earlier-jobs.ts';
import { planReplay } from '../../dead-letters/replay/replay.ts';
import { planProtection } from '../../dead-letters/protect.ts';
import { planSettling } from '../../dead-letters/replay/settle.ts';
import { checkExpressions } from '../../messages/search/expressions.ts';
import { gated, holdPlan } from './gate.ts';
import { required } from '../../connections/capabilities.ts';
import { openTopic } from '../../connections/context.ts';
import { openScanContext } from '../../scan/context.ts';
import type { Handlers } from './types.ts';

/** Letters are shown with their originals and compared with their sources, so whoever opens them reads those too. */
function sourcesOf(connection: string, { letters }: MessageSet): Resource[] {
  const sources = new Set(letters.map(({ source }) => source));
  return [...sources].flatMap((topic) => (topic === null ? [] : [{ connection, topic }]));
}

function withFields<Shown>(
  matches: { letter: Letter; message: Shown }[],
  edits: Map<Letter, KeptEdit>,
): (Shown & LetterFields)[] {
  return matches.map(({ letter, message }) => {
    const edit = edits.get(letter);
    return { ...message, ...fieldsOf(letter), ...(edit && { editedAt: edit.at }) };
  });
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
    const mark = input.mark && (await normaliseMark(connection, input.mark, context.signal));
    await connection.notes.set(topic.summary.name, 'queue', mark);
    return null;
  },
  async 'queues.markOf'(input, context) {
    const { connection, topic } = await openTopic(input, context);
    return connection.notes.get(topic.summary.name, 'queue');
  },
  async 'queues.replays'(input, context) {
    const { connection, topic } = await openTopic(input, context);
    const { name } = topic.summary;
    return unfinishedReplays(context.store, name, await connection.identity.probable(name, context.signal));
  },
  async 'queues.preview'(input, context) {
    const { connection, topic, source, fields } = input;
    const scanContext = await openScanContext(input, context);
    const preview = await previewMark(scanContext, topic, { isQueue: true, source, fields }, context.signal);
    const found = preview.sources.flatMap((each) => (each.exists ? [{ connection, topic: each.topic! }] : []));
    await context.authorise('read', found);
    return preview;
  },
  ...gated('queues.capture', planCapture),
  ...gated('queues.protect', planProtection),

  async *'letters.open'(input, context) {
    const { from } = input;
    if ('search' in from) await checkExpressions(from.search);
    const messageSet = new MessageSet(await openScanContext(input, context), context.store, from);
    const setId = randomUUID();
    try {
      for await (const read of messageSet.fill(context.signal)) yield { read };
      await context.authorise('read', sourcesOf(input.connection, messageSet));
      await messageSet.readJournal();
      context.signal.throwIfAborted();
      context.session.messageSets.set(setId, messageSet);
    } finally {
      if (!context.session.messageSets.has(setId)) await messageSet.close();
    }
    yield { read: messageSet.letters.length, setId, coverage: messageSet.coverage() };
  },
  async 'letters.close'({ setId }, { session: { messageSets } }) {
    const messageSet = messageSets.get(setId);
    messageSets.delete(setId);
    await messageSet?.close();
    return null;
  },
  async 'letters.overview'(input, context) {
    const messageSet = context.session.openMessageSet(input.setId);
    await messageSet.readJournal();
    return overview(messageSet, input.choice, input.groupBy, context.signal);
  },
  async 'letters.rows'(input, context) {
    const messageSet = context.session.openMessageSet(input.setId);
    const { letters } = await choose(messageSet, input.choice, context.signal);
    const page = letters.slice(input.start, input.start + input.count);
    const { matches } = await examineAll(messageSet, page, { criteria: {}, shape: 'row' }, context.signal);
    return withFields(matches, await keptEditsOf(messageSet, page));
  },
  async 'letters.get'(input, context) {
    const messageSet = context.session.openMessageSet(input.setId);
    const { letters } = await choose(messageSet, { positions: [input.position] }, context.signal);
    const { matches } = await examineAll(messageSet, letters, { criteria: {}, shape: 'whole' }, context.signal);
    return withFields(matches, await keptEditsOf(messageSet, letters))[0]!;
  },
  async *'letters.read'(input, context) {
    const messageSet = context.session.openMessageSet(input.setId);
    const { letters, filterErrors } = await choose(messageSet, input.choice, context.signal);
    const edits = await keptEditsOf(messageSet, letters);
    const whole = { criteria: {}, shape: 'whole' as const };
    for await (const { matches } of examine(messageSet, letters.slice(0, input.limit), whole, context.signal)) {
      yield { letters: withFields(matches, edits), filterErrors, sourceHoles: messageSet.untraced.holes.list() };
    }
    yield { letters: [], filterErrors, sourceHoles: messageSet.untraced.holes.list() };
  },
  async 'letters.contrast'(input, context) {
    const messageSet = context.session.openMessageSet(input.setId);
    return contrast(messageSet, (await choose(messageSet, input.choice, context.signal)).letters, context.signal);
  },

  async 'letters.edits'({ setId, choice }, { session, signal }) {
    return [...(await listEdits(session.openMessageSet(setId), choice, signal)).values()];
  },
  async 'letters.keepEdit'({ setId, position, text }, { session, signal }) {
    return { warnings: await keepEdit(session.openMessageSet(setId), position, text, signal) };
  },
  'letters.dropEdits': ({ setId, choice }, { session, signal }) =>
    dropEdits(session.openMessageSet(setId), choice, signal),

  async 'letters.replay'(input, context) {
    const messageSet = context.session.openMessageSet(input.setId);
    await checkJobsExist(context.store, input.after);
    const stopped = await stoppedJobWarnings(context.gate.jobs, messageSet);
    const change = await planReplay(messageSet, context.connections, input.choice, input, context.signal);
    const warnings = [...stopped, ...(change.warnings ?? [])];
    return holdPlan('letters.replay', { ...change, warnings }, context, change.detail.targets);
  },
  async 'letters.acknowledge'(input, context) {
    const change = await planSettling(
      context.session.openMessageSet(input.setId),
      'acknowledge',
      input,
      context.signal,
    );
    return holdPlan('letters.acknowledge', change, context);
  },
  async 'letters.discard'(input, context) {
    const change = await planSettling(context.session.openMessageSet(input.setId), 'discard', input, context.signal);
    return holdPlan('letters.discard', change, context);
  },
} satisfies Partial<Handlers>;
