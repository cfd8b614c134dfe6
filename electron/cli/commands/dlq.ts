import type { Command } from 'commander';
import type { InputOf } from '../../../shared/contract/api.ts';
import type { Coverage, Hole } from '../../../shared/model/coverage.ts';
import type { DeadLetter, LetterChoice, QueueSummary } from '../../../shared/model/dead-letter.ts';
import { describeSource } from '../../../shared/model/dead-letter.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { showTime } from '../../../shared/model/message.ts';
import { describeProposal, withGuess } from '../../../shared/model/queue-fields.ts';
import { toJsonLine } from '../../engine/scan/export/formats.ts';
import { addWriteOptions, applyPlan } from '../apply-plan.ts';
import type { WriteOptions } from '../apply-plan.ts';
import { EXACT_ADVICE, nothingFound, reportHoles } from '../coverage.ts';
import { limitGarbage } from '../heap.ts';
import { collect, wholeNumber } from '../invocation.ts';
import type { Invocation } from '../invocation.ts';
import { settleRange } from '../places.ts';
import { Table } from '../table.ts';
import { count, inertJson, note, print, showBytes, showKey, showProgress } from '../terminal.ts';
import { addEditCommands } from './dlq-edits.ts';
import { addMarkCommand } from './dlq-mark.ts';
import { addReplayOptions, replay, splitAtEquals } from './replay-options.ts';
import type { ReplayFlags } from './replay-options.ts';
import { addSearchOptions, once, toSearch } from './search-options.ts';
import type { SearchOptions } from './search-options.ts';
import { brokerWords } from '../vocabulary.ts';

interface ChoiceFlags {
  where?: string;
  position?: string[];
  group?: [string, string];
  outstanding?: boolean;
}

function addChoiceOptions(command: Command): Command {
  return command
    .argument('<queue>')
    .option('--where <cel>', 'only letters for which this is true, as in: value.customer.country == "PL"', once)
    .option('--position <position>', 'only this letter (repeatable)', collect)
    .option('--group <by=value>', 'only this group of `dlq groups`, as in consumer=billing', splitAtEquals)
    .option('--outstanding', 'only letters that were neither replayed nor discarded');
}

function toChoice({ where, position, group, outstanding }: ChoiceFlags): LetterChoice {
  const value = group?.[1] === '(none)' ? null : group?.[1];
  return { where, positions: position, outstanding, group: group && { by: group[0], value: value ?? null } };
}

async function openMessageSet(
  run: Invocation,
  from: InputOf<'letters.open'>['from'],
): Promise<{ setId: string; coverage: Coverage }> {
  const input = { connection: await run.connection(), from };
  limitGarbage();
  for await (const { read, setId, coverage } of run.api.stream('letters.open', input, run.signal)) {
    showProgress(setId === undefined ? `Read ${count(read, 'queue' in from ? 'letter' : 'message')}` : null);
    if (setId === undefined || !coverage) continue;
    reportHoles(run, coverage, EXACT_ADVICE);
    return { setId, coverage };
  }
  throw new WeirError('CANCELLED', 'Cancelled.');
}

async function chosen(
  run: Invocation,
  queue: string,
  flags: ChoiceFlags,
): Promise<{ setId: string; choice: LetterChoice; coverage: Coverage }> {
  return { ...(await openMessageSet(run, { queue })), choice: toChoice(flags) };
}

function warnOfFilter(run: Invocation, filterErrors: number): void {
  if (filterErrors === 0) return;
  const message = `The filter failed on ${count(filterErrors, 'letter')}, as it does where a field is missing or a value is not decoded.`;
  run.warn('FILTER_ERRORS', message, { filterErrors });
}

async function listQueues(run: Invocation, flags: { namespace?: string[]; namesOnly?: boolean }): Promise<void> {
  const input = { connection: await run.connection(), namespaces: flags.namespace, namesOnly: flags.namesOnly };
  const queues: QueueSummary[] = [];
  const fallShort = (message: string): void => {
    run.warn('INCOMPLETE', message);
    run.status = 4;
  };
  for await (const event of run.api.stream('queues.list', input, run.signal)) {
    if ('queue' in event) queues.push(event.queue);
    else if ('uncaptured' in event)
      run.warn('NOT_CAPTURED', `${event.uncaptured} Capture them with \`weir dlq capture\`.`);
    else fallShort(event.incomplete);
  }
  if (run.signal.aborted) run.status = 4;
  queues.sort((one, other) => (one.name < other.name ? -1 : 1));
  const number = (value: number | null, { coverage }: QueueSummary): string =>
    value === null ? 'unknown' : `${coverage?.holes.length ? 'at least ' : ''}${value.toLocaleString('en')}`;
  const columns: Record<string, (queue: QueueSummary) => string> = {
    QUEUE: ({ name }) => name,
    KIND: ({ role }) => role,
    SOURCE: (queue) => describeSource(queue) ?? 'unknown',
    LETTERS: (queue) => number(queue.count, queue),
    'NOT REPLAYED': (queue) => number(queue.notReplayed, queue),
    'OLDEST (UTC)': ({ oldestAt }) => oldestAt ?? '-',
  };
  await run.list(queues, columns, 'No dead-letter or retry queues.');
  reportHoles(run, { holes: queues.flatMap(({ coverage }) => coverage?.holes ?? []) });
  for (const { name, failure, protection, proposed } of queues) {
    const proposal = describeProposal(proposed);
    if (proposal && !run.options.json) note(`${name}: ${proposal} See them with \`weir dlq mark ${name} --preview\`.`);
    if (failure) fallShort(`${name}: ${failure.message}`);
    const fix = protection?.canProtect ? ` Keep them with \`weir dlq protect ${name}\`.` : '';
    if (protection?.risk && !run.options.json) note(`${name}: ${protection.risk}${fix}`);
  }
}

async function showLetters(run: Invocation, queue: string, flags: ChoiceFlags & { limit?: number }): Promise<void> {
  const { coverage, ...messageSet } = await chosen(run, queue, flags);
  const input = { ...messageSet, limit: flags.limit };
  const { position } = await brokerWords(run);
  const table = new Table([
    'FAILED (UTC)',
    position.toUpperCase(),
    'STATUS',
    'CONSUMER',
    'ORIGINAL',
    'KEY',
    'REASON',
    'VALUE',
  ]);
  const toRow = (letter: DeadLetter): string[] => [
    showTime(letter.publishedAt),
    letter.position,
    letter.editedAt === undefined ? letter.status : `${letter.status}, edited`,
    letter.consumer ?? '-',
    letter.original === 'found' ? (letter.origin?.position ?? '-') : letter.original,
    showKey(letter),
    letter.reason?.split('\n', 1)[0] ?? '-',
    letter.decodedValue ?? showBytes(letter.value),
  ];
  const attemptRows = ({ attemptLog = [] }: DeadLetter): string[][] =>
    attemptLog.map(({ at, number, outcome, error }) => [at, `  try ${number}`, outcome, '', '', '', error]);
  const toRows = (letter: DeadLetter): string[][] => [toRow(letter), ...attemptRows(letter)];
  let [printed, errors] = [0, 0];
  let holes: Hole[] = [];
  for await (const { letters, filterErrors, sourceHoles } of run.api.stream('letters.read', input, run.signal)) {
    await (run.options.json
      ? print(inertJson(letters.map(toJsonLine).join('')))
      : table.print(letters.flatMap(toRows)));
    printed += letters.length;
    errors = filterErrors;
    holes = sourceHoles;
  }
  reportHoles(run, { holes });
  warnOfFilter(run, errors);
  if (run.signal.aborted) run.status = 4;
  else if (printed === 0 && !run.options.json) note(nothingFound('letters', coverage));
}

async function showGroups(run: Invocation, queue: string, flags: ChoiceFlags & { by: string }): Promise<void> {
  const { coverage, ...messageSet } = await chosen(run, queue, flags);
  const input = { ...messageSet, groupBy: flags.by };
  const { groups, groupsLeftOut, filterErrors } = await run.api.call('letters.overview', input, run.signal);
  const iso = (time: number | null): string | null =>
    time === null ? null : (new Date(time).toJSON() ?? String(time));
  const rows = groups.map((group) => ({ ...group, firstAt: iso(group.firstAt), lastAt: iso(group.lastAt) }));
  const columns: Record<string, (group: (typeof rows)[number]) => string> = {
    LETTERS: (group) => group.count.toLocaleString('en'),
    'NOT REPLAYED': ({ notReplayed }) => notReplayed.toLocaleString('en'),
    'FIRST (UTC)': ({ firstAt }) => showTime(firstAt),
    'LAST (UTC)': ({ lastAt }) => showTime(lastAt),
    GROUP: ({ value, sourceGuess }) => withGuess(value ?? '(none)', sourceGuess),
  };
  await run.list(rows, columns, nothingFound('letters', coverage));
  warnOfFilter(run, filterErrors);
  if (groupsLeftOut > 0)
    run.warn('INCOMPLETE', `${count(groupsLeftOut, 'smaller group')} left out.`, { groupsLeftOut });
}

async function explain(run: Invocation, queue: string, flags: ChoiceFlags): Promise<void> {
  const found = await run.api.call('letters.contrast', await chosen(run, queue, flags), run.signal);
  const { source, sourceGuess, lettersSampled, othersSampled, distinctions, coverage } = found;
  if (coverage) reportHoles(run, coverage);
  const percent = (share: number): string => `${Math.round(share * 100)}%`;
  await run.list(
    distinctions.map((distinction) => ({ ...distinction, source, sourceGuess, lettersSampled, othersSampled })),
    {
      'OF LETTERS': ({ shareOfLetters }) => percent(shareOfLetters),
      'OF OTHERS': ({ shareOfOthers }) => percent(shareOfOthers),
      WHERE: ({ where }) => where,
    },
    source === null ? 'The letters have no source to compare them with.' : 'No field sets the letters apart.',
  );
  if (source === null || run.options.json) return;
  const others = `${count(othersSampled, 'other message')} of ${withGuess(source, sourceGuess)}`;
  note(`From samples of ${count(lettersSampled, 'letter')} and ${others}.`);
}

function addLookingCommands(dlq: Command, run: Invocation): void {
  dlq
    .command('list')
    .description('list the dead-letter and retry queues')
    .option('-n, --namespace <namespace>', 'only in this namespace (repeatable)', collect)
    .option('--names-only', 'do not look into topics whose names are not those of queues')
    .action((flags: Parameters<typeof listQueues>[1]) => listQueues(run, flags));
  addChoiceOptions(dlq.command('show').description("print a queue's letters"))
    .option('--limit <n>', 'stop after n letters', wholeNumber)
    .action((queue: string, flags: ChoiceFlags) => showLetters(run, queue, flags));
  addChoiceOptions(dlq.command('groups').description('count letters by group'))
    .option('--by <grouping>', 'cause, source, consumer, status, or a field such as key or value.country', 'cause')
    .action((queue: string, flags: ChoiceFlags & { by: string }) => showGroups(run, queue, flags));
  addChoiceOptions(
    dlq.command('why').description("show what sets letters apart from their source's other messages"),
  ).action((queue: string, flags: ChoiceFlags) => explain(run, queue, flags));
  addMarkCommand(dlq, run);
}

function addWritingCommands(dlq: Command, run: Invocation): void {
  const replaying = addChoiceOptions(
    dlq.command('replay').description('send letters again, each key in its original order'),
  )
    .option('--to <topic>', "the target (default: each letter's source)")
    .option('--final', "take the target as the letters' final home, so that arrival there settles them")
    .option(
      '--acknowledge <subscription>',
      'afterwards, acknowledge those that were sent on this subscription of the queue',
    );
  const steps = addReplayOptions(replaying);
  replaying.action(async (queue: string, flags: ChoiceFlags & ReplayFlags & { to?: string }) =>
    replay(run, { ...(await chosen(run, queue, flags)), topic: flags.to, steps }, flags),
  );

  type Flags = ChoiceFlags & WriteOptions & { subscription: string };
  const settle = (operation: 'letters.acknowledge' | 'letters.discard') => async (queue: string, flags: Flags) => {
    const input = { ...(await chosen(run, queue, flags)), subscription: flags.subscription };
    await applyPlan(run, await run.api.call(operation, input, run.signal), flags);
  };
  addWriteOptions(addChoiceOptions(dlq.command('ack').description('acknowledge letters that were replayed')))
    .requiredOption('--subscription <name>', 'a subscription of the queue')
    .action(settle('letters.acknowledge'));
  addWriteOptions(addChoiceOptions(dlq.command('discard').description('give up on letters, so that replays skip them')))
    .option('--subscription <name>', 'also acknowledge them on this subscription of the queue')
    .action(settle('letters.discard'));
  addWriteOptions(
    dlq.command('protect').description("create a subscription that keeps a queue's letters").argument('<queue>'),
  )
    .option('--subscription <name>', 'its name (default: weir-keep)')
    .action(async (topic: string, flags: Flags) => {
      const input = { connection: await run.connection(), topic, subscription: flags.subscription };
      await applyPlan(run, await run.api.call('queues.protect', input, run.signal), flags);
    });

  addWriteOptions(dlq.command('capture').description("create the stream that keeps NATS's notices of failed messages"))
    .argument('[queue]', 'its name (default: DEAD_LETTERS)')
    .action(async (queue: string | undefined, flags: Flags) => {
      const input = { connection: await run.connection(), queue };
      await applyPlan(run, await run.api.call('queues.capture', input, run.signal), flags);
    });
}

export function addDeadLetterCommands(program: Command, run: Invocation): void {
  const dlq = program.command('dlq').description('find dead letters, understand them and put them back');
  addLookingCommands(dlq, run);
  addWritingCommands(dlq, run);
  addEditCommands(dlq, run, async (queue) => (await openMessageSet(run, { queue })).setId);

  const found = program
    .command('replay')
    .description('send again the messages that a search finds')
    .argument('<topics...>');
  addSearchOptions(found)
    .option('--position <position>', 'only this message (repeatable)', collect)
    .option('--target <topic>', 'the target (default: where each message came from)');
  const steps = addReplayOptions(found);
  found.action(async (topics: string[], flags: SearchOptions & ReplayFlags & ChoiceFlags & { target?: string }) => {
    if (flags.follow) throw new WeirError('INVALID_INPUT', 'A replay needs an end: drop --follow.');
    const { setId } = await openMessageSet(run, { search: await settleRange(run, toSearch(topics, flags)) });
    await replay(run, { setId, choice: { positions: flags.position }, topic: flags.target, steps }, flags);
  });
}
