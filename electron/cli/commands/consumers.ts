import type { Command } from 'commander';
import { backlogCaveat, isUnmeasured } from '../../../shared/model/backlog.ts';
import type { Plan } from '../../../shared/model/change.ts';
import { describeAmount, describeBacklog, missingFrom } from '../../../shared/model/consumers.ts';
import type { PartMove, ResetPreview, Subscription } from '../../../shared/model/consumers.ts';
import { showTime } from '../../../shared/model/message.ts';
import type { Vocabulary } from '../../../shared/model/vocabulary.ts';
import { addWriteOptions, applyPlan } from '../apply-plan.ts';
import type { WriteOptions } from '../apply-plan.ts';
import { reportGaps } from '../coverage.ts';
import type { Invocation } from '../invocation.ts';
import { settlePlace, tellReading } from '../places.ts';
import { printTable, Table } from '../table.ts';
import { inert, note, print, printJson, showKey } from '../terminal.ts';
import { brokerWords, partColumn, partHeading, partNounOf } from '../vocabulary.ts';
import { showValue } from './read.ts';

function trouble(subscription: Subscription): string {
  const { parts, caughtUp, pausedUntil, offline } = subscription;
  if (offline) return 'offline';
  if (pausedUntil !== undefined) return `paused until ${pausedUntil}`;
  const missing = missingFrom(subscription);
  const unmeasured = parts.filter(isUnmeasured).map(({ id }) => id);
  if (unmeasured.length > 0)
    return unmeasured.length === parts.length ? 'unknown' : `unknown on ${unmeasured.join(',')}`;
  const waits = parts
    .filter(({ waitingFor }) => waitingFor.length > 0)
    .map(({ id, waitingFor }) => `${id} waits for ${waitingFor.join(',')}`);
  return (
    [...(missing.length > 0 ? [`missing from ${missing.join(',')}`] : []), ...waits].join('; ') ||
    (caughtUp ? 'caught up' : 'behind')
  );
}

function stateOf(subscription: Subscription, words: Vocabulary): string {
  const { expired, backlog } = subscription;
  const state = trouble(subscription);
  if (!expired) return state;
  const loss = `${words.cursor} expired, ${describeAmount(expired.lost, expired.unit)} lost`;
  return state === 'behind' && backlog === 0 ? loss : `${loss}; ${state}`;
}

function describeFacts(subscription: Subscription, words: Vocabulary): string {
  const { name, unit, parts, facts = [] } = subscription;
  const unplaced = parts.filter(({ missing, backlog }) => missing && backlog !== null);
  const caveat = parts.some(isUnmeasured) ? undefined : backlogCaveat(subscription);
  const lines = [
    ...facts,
    ...unplaced.map((part) => [`No ${words.cursor} in ${part.id}`, describeBacklog(part, unit)]),
    ...(caveat ? [['Backlog', caveat]] : []),
  ].map(([label, value]) => `  ${inert(`${label}: ${value}`)}\n`);
  return lines.length === 0 ? '' : `\n${inert(name)}\n${lines.join('')}`;
}

async function printSubscriptions(run: Invocation, topic: string | undefined): Promise<void> {
  const words = await brokerWords(run);
  const table = new Table(['NAME', words.topic.toUpperCase(), 'TYPE', 'MEMBERS', 'BACKLOG', 'STATE']);
  let printed = 0;
  let isWhole = true;
  for await (const { subscriptions, incomplete, assumed = [] } of run.api.stream(
    'consumers.list',
    { connection: await run.connection(), topic },
    run.signal,
  )) {
    const rows = subscriptions.map((one) => [
      one.name,
      one.topic,
      one.type ?? '-',
      one.membersUnknown ? 'unknown' : String(one.members.length),
      describeBacklog(one, one.unit),
      stateOf(one, words),
    ]);
    await (run.options.json ? printJson(subscriptions) : table.print(rows));
    printed += subscriptions.length;
    if (topic !== undefined && !run.options.json)
      await print(subscriptions.map((one) => describeFacts(one, words)).join(''));
    reportGaps(run, incomplete, assumed);
    isWhole &&= incomplete.length === 0;
  }
  if (run.signal.aborted) run.status = 4;
  else if (printed === 0 && !run.options.json)
    note(isWhole ? `No ${words.subscription}s.` : `No ${words.subscription} could be seen.`);
}

async function applyMove(
  run: Invocation,
  topic: string,
  plan: Plan<ResetPreview>,
  options: WriteOptions,
): Promise<void> {
  const { unit, parts } = plan.detail;
  const amount = (count: number | null): string => String(count ?? 'unknown');
  const columns: Record<string, (part: PartMove) => string> = {
    ...(await partColumn(run, topic, ({ id }: PartMove) => id)),
    [`${unit.toUpperCase()} BEHIND`]: ({ before }) => amount(before),
    AFTERWARDS: ({ after, forgotten }) => `${forgotten ? 'at most ' : ''}${after}`,
    SKIPPED: ({ skipped }) => amount(skipped),
    'READ AGAIN': ({ readAgain }) => amount(readAgain),
  };
  await applyPlan(run, plan, options, { preview: () => printTable(parts, columns) });
}

export function addConsumerCommands(program: Command, run: Invocation): void {
  const { api, signal } = run;
  const consumers = program
    .command('consumers')
    .description('list subscriptions, consumer groups or consumers and how far behind they are, or move one')
    .argument('[topic]')
    .action((topic: string | undefined) => printSubscriptions(run, topic));
  const onSubscription = (name: string, description: string): Command =>
    consumers.command(name).description(description).argument('<topic>').argument('<name>');
  const named = async (
    topic: string,
    subscription: string,
  ): Promise<{ connection: string; topic: string; subscription: string }> => ({
    connection: await run.connection(),
    topic,
    subscription,
  });

  onSubscription('next', 'show the oldest message that waits in each segment or partition').action(
    async (topic: string, name: string) => {
      const { oldest, approximate, unreadParts } = await api.call(
        'consumers.position',
        await named(topic, name),
        signal,
      );
      const rows = Object.entries(oldest).map(([part, message]) => ({ part, ...message, exact: approximate === null }));
      await run.list(
        rows,
        {
          ...(await partColumn(run, topic, ({ part }: { part: string }) => part)),
          [(await brokerWords(run)).position.toUpperCase()]: ({ position }) => position,
          'PUBLISHED (UTC)': ({ publishedAt }) => showTime(publishedAt),
        },
        approximate === null ? 'Nothing waits.' : 'No waiting message was found.',
      );
      if (approximate) run.warn('APPROXIMATE', approximate);
      if (unreadParts) run.status = 4;
    },
  );

  addWriteOptions(onSubscription('reset', 'move a subscription or consumer group'))
    .requiredOption('--to <x>', 'earliest, latest, a time, or where the broker can, a position or an id')
    .action(async (topic: string, name: string, options: WriteOptions & { to: string }) => {
      const plan = await api.call('consumers.reset', { ...(await named(topic, name)), to: options.to }, signal);
      tellReading(run, options.to, plan.detail.reading);
      await applyMove(run, topic, plan, options);
    });

  addWriteOptions(
    onSubscription('restore', 'put a subscription or consumer group back where it stood before it was last moved'),
  )
    .option('--job <id>', 'before this job of the audit log instead')
    .action(async (topic: string, name: string, options: WriteOptions & { job?: string }) => {
      await applyMove(
        run,
        topic,
        await api.call('consumers.restore', { ...(await named(topic, name)), job: options.job }, signal),
        options,
      );
    });

  addWriteOptions(onSubscription('skip', 'pass over the one message that a subscription is stuck on'))
    .option('--position <x>', 'which message (default: the oldest that waits)')
    .action(async (topic: string, name: string, options: WriteOptions & { position?: string }) => {
      const plan = await api.call(
        'consumers.skip',
        { ...(await named(topic, name)), position: options.position },
        signal,
      );
      const { message } = plan.detail;
      await applyPlan(run, plan, options, {
        preview: () => print(`  ${inert(`${showKey(message)}  ${showValue(message)}`)}\n`),
      });
    });

  addWriteOptions(onSubscription('pause', 'deliver nothing to a subscription for a while'))
    .requiredOption('--until <x>', 'a time, or how long from now, as in 30m')
    .action(async (topic: string, name: string, options: WriteOptions & { until: string }) => {
      const input = { ...(await named(topic, name)), until: options.until };
      const plan = await api.call('consumers.pause', input, signal);
      tellReading(run, options.until, plan.detail.reading);
      await applyPlan(run, plan, options);
    });

  addWriteOptions(onSubscription('resume', 'end a pause')).action(
    async (topic: string, name: string, options: WriteOptions) => {
      await applyPlan(run, await api.call('consumers.resume', await named(topic, name), signal), options);
    },
  );

  const checkpoint = program.command('checkpoint').description('read and make the positions that clients keep');
  checkpoint
    .command('show')
    .description('show where a Checkpoint or MessageId stands, and what lies after it')
    .argument('<topic>')
    .argument('<bytes>', 'in hex or base64')
    .action(async (topic: string, text: string) => {
      const { kind, unit, parts, unknownParts } = await api.call(
        'checkpoint.read',
        { connection: await run.connection(), topic, text },
        signal,
      );
      await run.list(
        parts.map((part) => ({ kind, unit, ...part })),
        {
          [await partHeading(run, topic)]: ({ id }) => id,
          'LAST READ': ({ position }) => position ?? '-',
          'AFTER IT': ({ backlog }) => describeAmount(backlog, unit),
        },
        '',
      );
      if (unknownParts.length > 0)
        run.warn(
          'UNKNOWN_PARTS',
          `It names ${await partNounOf(run, topic)}s that this topic does not have: ${unknownParts.join(', ')}.`,
        );
    });
  checkpoint
    .command('make')
    .description('print a Checkpoint, in hex, from which a consumer gets this place and all after it')
    .argument('<topic>')
    .argument('<x>', 'earliest, latest, a time, a position or an id')
    .action(async (topic: string, typed: string) => {
      const at = await settlePlace(run, topic, typed);
      const made = await api.call('checkpoint.make', { connection: await run.connection(), topic, at }, signal);
      await run.done(made, made.hex);
    });
}
