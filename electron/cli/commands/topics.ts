import type { Command } from 'commander';
import { backlogCaveat, figureOf, isUnmeasured } from '../../../shared/model/backlog.ts';
import { assumedGaps, listingGaps } from '../../../shared/model/consumers.ts';
import { asSentence, fromFailure } from '../../../shared/model/errors.ts';
import { describeFigure } from '../../../shared/model/figure.ts';
import type { TopicStats } from '../../../shared/model/stats.ts';
import type { Layout, Part } from '../../../shared/model/topic.ts';
import { collect } from '../invocation.ts';
import { reportGaps } from '../coverage.ts';
import type { Invocation } from '../invocation.ts';
import { printTable, Table } from '../table.ts';
import { inert, note, print, printJson } from '../terminal.ts';
import { brokerWords, partColumn, partHeading } from '../vocabulary.ts';

function hex(hash: number): string {
  return hash.toString(16).padStart(4, '0');
}

function figure(value: number | null): string {
  return value === null ? 'unknown' : Math.round(value).toLocaleString('en');
}

const listed = (ids: string[]): string => ids.join(',') || '-';

const LINEAGE_COLUMNS: Record<string, (part: Part) => string> = {
  'HASH RANGE': ({ hashStart, hashEnd }) =>
    hashStart === null || hashEnd === null ? '-' : `${hex(hashStart)}-${hex(hashEnd)}`,
  PARENTS: ({ parents }) => listed(parents),
  CHILDREN: ({ children }) => listed(children),
};

async function layoutPrinter(run: Invocation, topic: string): Promise<(layout: Layout) => Promise<void>> {
  if (run.options.json) return (layout) => printJson([layout]);
  const { epoch } = await brokerWords(run);
  const idColumn = await partColumn(run, topic, ({ id }: Part) => id);
  return async ({ parts, ...layout }) => {
    await print(`${inert(layout.topic)}${epoch === null ? '' : `, ${epoch} ${layout.epoch}`}\n`);
    await printTable(parts, {
      ...idColumn,
      STATE: ({ pruned, state }) => (pruned ? 'pruned' : state),
      ...(parts.some(({ hashStart, children }) => hashStart !== null || children.length > 0) && LINEAGE_COLUMNS),
      ...(parts.some(({ owner }) => owner !== null) && { OWNER: ({ owner }) => owner ?? '-' }),
    });
    // A topic that is one log has no column of parts, and what is known of that part is known of the topic.
    const facts = Object.keys(idColumn).length === 0 ? (parts[0]?.facts ?? []) : [];
    await print(facts.map(([label, value]) => `  ${inert(`${label}: ${value}`)}\n`).join(''));
  };
}

/** A reason that is among the `gaps` is left to their warnings. */
async function printStats(
  { parts, subscriptions, unknown = {} }: TopicStats,
  gaps: string[],
  partHeadings: string[],
): Promise<void> {
  const backlogs = subscriptions.map(({ name, unit }) => `${name} (${unit} behind)`);
  const rows = Object.entries(parts).map(([id, load]) => [
    ...partHeadings.map(() => id),
    ...[load.messagesInPerSecond, load.messagesOutPerSecond, load.sizeBytes].map(figure),
    ...subscriptions.map(({ parts: { [id]: own } }) => (own ? describeFigure(figureOf(own), figure) : 'unknown')),
  ]);
  await new Table([...partHeadings, 'MESSAGES IN/S', 'MESSAGES OUT/S', 'BYTES', ...backlogs]).print(rows);
  const reasons = [
    ['Messages in', unknown.messagesInPerSecond],
    ['Messages out', unknown.messagesOutPerSecond],
    ['Bytes', unknown.sizeBytes],
    ...subscriptions.map((one) => [
      one.name,
      Object.values(one.parts).some(isUnmeasured) ? undefined : backlogCaveat(one),
    ]),
  ];
  for (const [reason, own] of Map.groupBy(reasons, ([, why]) => why)) {
    if (reason === undefined || gaps.some((gap) => reason.includes(gap))) continue;
    note(`${own.map(([subject]) => subject).join(', ')}: ${reason}`);
  }
}

export function addTopicCommands(program: Command, run: Invocation): void {
  const { api, signal } = run;

  program
    .command('topics')
    .description('list topics')
    .argument('[text]', 'only those whose name contains this')
    .option(
      '-n, --namespace <name>',
      'look only here, as a role that may not list namespaces must (repeatable)',
      collect,
    )
    .action(async (text: string | undefined, { namespace }: { namespace?: string[] }) => {
      const input = { connection: await run.connection(), text, namespaces: namespace };
      const { topics, incomplete } = await api.call('topics.list', input, signal);
      await run.list(
        topics,
        { NAME: ({ name }) => name, KIND: ({ kind }) => kind },
        `No ${(await brokerWords(run)).topic}s.`,
      );
      for (const cause of incomplete) run.warn('INCOMPLETE', cause);
      if (incomplete.length > 0) run.status = 4;
    });

  program
    .command('layout')
    .description("show a topic's segments or partitions")
    .argument('<topic>')
    .option('--watch', 'print it again whenever it changes')
    .option('--pruned', 'include the pruned segments that Weir remembers')
    .action(async (topic: string, { watch, pruned }: { watch?: boolean; pruned?: boolean }) => {
      const input = { connection: await run.connection(), topic };
      const printLayout = await layoutPrinter(run, topic);
      if (!watch && !pruned) return printLayout(await api.call('layout.get', input, signal));
      for await (const event of api.stream('layout.watch', { ...input, prunedParts: pruned ?? false }, signal)) {
        if ('stale' in event) {
          run.warn(event.stale.code, `${asSentence(event.stale.message)} Trying again.`);
          continue;
        }
        await printLayout(event.current);
        if (!watch) return;
      }
    });

  program
    .command('stats')
    .description('show the rates, size and backlogs of each segment or partition')
    .argument('<topic>')
    .action(async (topic: string) => {
      for await (const event of api.stream('stats.watch', { connection: await run.connection(), topic }, signal)) {
        if ('stale' in event) throw fromFailure(event.stale);
        const { stats } = event.current;
        const gaps = listingGaps(stats);
        if (run.options.json) await printJson([stats]);
        else await printStats(stats, gaps, Object.keys(await partColumn(run, topic, String)));
        reportGaps(run, gaps, assumedGaps(stats));
        return;
      }
    });

  program
    .command('key')
    .description('look at one key')
    .command('locate')
    .description('show the segments that can hold a key, oldest first')
    .argument('<topic>')
    .argument('<key>')
    .action(async (topic: string, key: string) => {
      const location = await api.call('key.locate', { connection: await run.connection(), topic, key }, signal);
      const heading = `${await partHeading(run, topic)}S`;
      await run.list([location], { HASH: ({ hash }) => hex(hash), [heading]: ({ parts }) => parts.join(' > ') }, '');
    });
}
