import { InvalidArgumentError, Option } from 'commander';
import type { Command } from 'commander';
import type { InputOf, WriteName } from '../../../shared/contract/api.ts';
import type { Plan } from '../../../shared/model/change.ts';
import type { LayoutEdit, SettingValue } from '../../../shared/model/management.ts';
import { addWriteOptions, applyPlan } from '../apply-plan.ts';
import type { WriteOptions } from '../apply-plan.ts';
import { wholeNumber } from '../invocation.ts';
import type { Invocation } from '../invocation.ts';
import { Table } from '../table.ts';
import { print, printJson } from '../terminal.ts';

type Forced = WriteOptions & { force?: boolean };
type TopicSettingFlags = Record<string, SettingValue | null>;

const FORCE = ['--force', 'disconnect the clients that stand in the way'] as const;

async function write<Name extends WriteName>(
  run: Invocation,
  name: Name,
  input: Omit<InputOf<Name>, 'connection'>,
  options: WriteOptions,
): Promise<void> {
  const whole = { ...input, connection: await run.connection() } as InputOf<Name>;
  await applyPlan(run, (await run.api.call(name, whole, run.signal)) as Plan, options);
}

function writeCommand(parent: Command, name: string, description: string): Command {
  return addWriteOptions(parent.command(name).description(description).argument('<topic>'));
}

function addSetting(text: string, earlier: TopicSettingFlags = {}): TopicSettingFlags {
  const [, name, value] = /^(\w+)=(true|false|inherit|\d+(?:\.\d+)?)$/.exec(text) ?? [];
  if (name === undefined || value === undefined) {
    throw new InvalidArgumentError('Write it as NAME=VALUE, with a number, true, false or inherit.');
  }
  return { ...earlier, [name]: value === 'inherit' ? null : /^\d/.test(value) ? Number(value) : value === 'true' };
}

async function printOverview(run: Invocation, topic: string): Promise<void> {
  const overview = await run.api.call('topic.overview', { connection: await run.connection(), topic }, run.signal);
  const { policies, earliestRetained, producers, incomplete } = overview;
  for (const cause of incomplete) run.warn('INCOMPLETE', cause);
  if (incomplete.length > 0) run.status = 4;
  if (run.options.json) return printJson([overview]);
  await new Table(['POLICY', 'IN FORCE', 'NOTE']).print([
    ...policies.map(({ name, value, note }) => [name, value ?? 'unknown', note ?? '']),
    ['Earliest retained', earliestRetained ?? (incomplete.length > 0 ? 'unknown' : 'no messages'), ''],
  ]);
  await print(producers.length + incomplete.length === 0 ? '\nNo producer is connected.\n' : '\n');
  await new Table(['PRODUCER', 'ADDRESS', 'SINCE', 'CLIENT']).print(
    producers.map((each) =>
      [each.name, each.address, each.connectedSince, each.client].map((cell) => cell ?? 'unknown'),
    ),
  );
}

async function printAutoScale(run: Invocation, topic: string): Promise<void> {
  await run.list(
    await run.api.call('autoScale.get', { connection: await run.connection(), topic }, run.signal),
    {
      SETTING: ({ name }) => name,
      'IN FORCE': ({ inForce, unit }) => (inForce === null ? 'unknown' : `${inForce} ${unit ?? ''}`),
      FROM: ({ own }) => (own === null ? 'inherited' : 'the topic'),
    },
    '',
  );
}

function addTopicCommand(program: Command, run: Invocation): void {
  const parent = program.command('topic').description('create, delete and manage a topic');
  parent
    .command('show')
    .description("print a topic's producers and the policies in force")
    .argument('<topic>')
    .action((topic: string) => printOverview(run, topic));
  writeCommand(parent, 'create', 'create a topic')
    .option('--kind <kind>', 'for Pulsar scalable, partitioned or plain (default: by the name, else scalable)')
    .option('--parts <n>', 'how many segments or partitions', wholeNumber)
    .action((topic: string, options: WriteOptions & { kind?: string; parts?: number }) =>
      write(run, 'topic.create', { topic, kind: options.kind, parts: options.parts }, options),
    );
  writeCommand(parent, 'delete', 'delete a topic, with its messages and subscriptions')
    .option(...FORCE)
    .action((topic: string, options: Forced) => write(run, 'topic.delete', { topic, force: options.force }, options));
  writeCommand(parent, 'migrate', 'turn a classic topic into a scalable one, for good')
    .option(...FORCE)
    .action((topic: string, options: Forced) => write(run, 'topic.migrate', { topic, force: options.force }, options));
  writeCommand(parent, 'compact', 'compact a topic now, and wait for it').action(
    (topic: string, options: WriteOptions) => write(run, 'topic.compact', { topic }, options),
  );
  writeCommand(parent, 'auto-scale', "print or change a topic's auto-scale policy")
    .option('--set <name=value>', 'a number, true, false or inherit (repeatable)', addSetting)
    .option('--inherit-all', "drop the topic's own settings")
    .action((topic: string, options: WriteOptions & { set?: TopicSettingFlags; inheritAll?: boolean }) => {
      const { set: settings, inheritAll } = options;
      if (!settings && !inheritAll) return printAutoScale(run, topic);
      return write(run, 'autoScale.set', { topic, settings: settings ?? {}, inheritAll }, options);
    });
}

function addSegmentCommand(program: Command, run: Invocation): void {
  const parent = program.command('segment').description("change a scalable topic's layout");
  const change = (topic: string, edit: LayoutEdit, options: WriteOptions): Promise<void> =>
    write(run, 'layout.change', { topic, edit }, options);
  writeCommand(parent, 'split', 'split an active segment in two')
    .argument('<id>')
    .action((topic: string, part: string, options: WriteOptions) => change(topic, { kind: 'split', part }, options));
  writeCommand(parent, 'merge', 'merge two neighbouring segments')
    .argument('<id>')
    .argument('<other>')
    .action((topic: string, one: string, other: string, options: WriteOptions) =>
      change(topic, { kind: 'merge', parts: [one, other] }, options),
    );
  writeCommand(parent, 'rebucket', 'replace a segment by one with this many entry buckets')
    .argument('<id>')
    .argument('<buckets>', 'how many', wholeNumber)
    .action((topic: string, part: string, buckets: number, options: WriteOptions) =>
      change(topic, { kind: 'rebucket', part, buckets }, options),
    );
}

function addSubscriptionCommand(program: Command, run: Invocation): void {
  const parent = program.command('subscription').description('create and delete subscriptions');
  writeCommand(parent, 'create', 'create a subscription, which keeps messages until it acknowledges them')
    .argument('<name>')
    .option('--type <type>', 'on a scalable topic, stream (the default) or queue')
    .addOption(new Option('--start <place>', 'where it starts (default: earliest)').choices(['earliest', 'latest']))
    .action(
      (topic: string, subscription: string, options: WriteOptions & { type?: string; start?: 'earliest' | 'latest' }) =>
        write(run, 'subscription.create', { topic, subscription, type: options.type, start: options.start }, options),
    );
  writeCommand(parent, 'cover', 'add a subscription to the segments that it is missing from')
    .argument('<name>')
    .action((topic: string, subscription: string, options: WriteOptions) =>
      write(run, 'subscription.cover', { topic, subscription }, options),
    );
  writeCommand(parent, 'delete', 'delete a subscription and its position')
    .argument('<name>')
    .option(...FORCE)
    .action((topic: string, subscription: string, options: Forced) =>
      write(run, 'subscription.delete', { topic, subscription, force: options.force }, options),
    );
}

export function addManageCommands(program: Command, run: Invocation): void {
  for (const add of [addTopicCommand, addSegmentCommand, addSubscriptionCommand]) add(program, run);
}
