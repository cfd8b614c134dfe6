import { Argument } from 'commander';
import type { Command } from 'commander';
import { WeirError } from '../../../shared/model/errors.ts';
import {
  describeCoverage,
  describeTally,
  describeUnchecked,
  toMarkdown,
} from '../../../shared/model/finding-report.ts';
import { FINDING_CODES, isComplete, unmuted } from '../../../shared/model/finding.ts';
import type { Diagnosis, Finding, FindingCode, FixPlan } from '../../../shared/model/finding.ts';
import { collect, duration } from '../invocation.ts';
import type { Invocation } from '../invocation.ts';
import { inert, note, print, printJson, showBytes, showProgress } from '../terminal.ts';
import { brokerWords } from '../vocabulary.ts';
import { warnOfUnassignedRecords } from '../unassigned-records.ts';

interface DoctorOptions {
  for?: number;
  patience?: number;
  read?: boolean;
  namespace?: string[];
  muted?: boolean;
  markdown?: boolean;
}

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function commandWords(plan: FixPlan, topic: string): string[] {
  switch (plan.operation) {
    case 'queues.protect':
      return ['dlq', 'protect', topic];
    case 'subscription.cover':
    case 'subscription.delete':
      return [...plan.operation.split('.'), topic, plan.input.subscription];
    case 'consumers.skip':
      return [
        'consumers',
        'skip',
        topic,
        plan.input.subscription,
        ...(plan.input.position ? ['--position', plan.input.position] : []),
      ];
    case 'consumers.reset':
      return ['consumers', 'reset', topic, plan.input.subscription, '--to', plan.input.to];
    case 'transactions.abort':
      return ['transactions', 'abort', topic, plan.input.id];
    case 'autoScale.set':
      return [
        'topic',
        'auto-scale',
        topic,
        ...Object.entries(plan.input.settings).flatMap((pair) => ['--set', pair.join('=')]),
      ];
  }
}

/** The command that prints the plan of its fix. */
function commandOf({ plan, topic }: Finding): string | null {
  return plan && ['weir', ...commandWords(plan, topic)].map(quoted).join(' ');
}

function toLine(finding: Finding): object {
  const { plan: _plan, view: _view, id: _id, since, seenAt, evidence, ...told } = finding;
  const times = { since: new Date(since).toISOString(), seenAt: new Date(seenAt).toISOString() };
  return { ...told, command: commandOf(finding), evidence, ...times };
}

function toText(finding: Finding): string {
  const { severity, code, topic, message, evidence, keys = [], fix, muted } = finding;
  const command = commandOf(finding);
  const details = [
    message,
    ...evidence.map(([label, value]) => `  ${label}: ${value}`),
    ...keys.map((key, index) => `  Key: ${finding.decodedKeys?.[index] ?? showBytes(key)}`),
    `Fix: ${fix}`,
    ...(command === null ? [] : [`  ${command}`]),
  ];
  const lines = [
    `${severity.toUpperCase()}  ${code}  ${topic}${muted ? '  (muted)' : ''}`,
    ...details.map((line) => `  ${line}`),
  ];
  return `${lines.map(inert).join('\n')}\n\n`;
}

async function watch(run: Invocation, topic: string | undefined, options: DoctorOptions): Promise<Diagnosis> {
  const { for: forMs, patience: patienceMs, read, namespace: namespaces } = options;
  const input = { connection: await run.connection(), topic, forMs, patienceMs, read, namespaces };
  const words = await brokerWords(run);
  let latest: Diagnosis | undefined;
  for await (const diagnosis of run.api.stream('findings.diagnose', input, run.signal)) {
    latest = diagnosis;
    showProgress(
      `Watching. ${describeTally(unmuted(diagnosis.findings))}. ${describeCoverage(diagnosis.coverage, words)}`,
    );
  }
  showProgress(null);
  if (latest) return latest;
  throw new WeirError('CANCELLED', 'Cancelled.');
}

async function doctor(run: Invocation, topic: string | undefined, options: DoctorOptions): Promise<void> {
  const { json, connection = process.env.WEIR_CONNECTION ?? '' } = run.options;
  if (json && options.markdown) throw new WeirError('INVALID_INPUT', 'Choose --json or --markdown, not both.');
  if (topic !== undefined && options.namespace)
    throw new WeirError('INVALID_INPUT', 'Name a topic or namespaces, not both.');
  const diagnosis = await watch(run, topic, options);
  const words = await brokerWords(run);
  const { coverage, unchecked, omitted } = diagnosis;
  const counting = unmuted(diagnosis.findings);
  const shown = options.muted ? diagnosis.findings : counting;
  // A URL's query and login can hold secrets.
  if (options.markdown)
    await print(toMarkdown(diagnosis, connection.replace(/\/\/.*@/, '//').replace(/\?.*/, ''), words));
  else await (json ? printJson(shown.map(toLine)) : print(shown.map(toText).join('')));

  for (const sentence of coverage.incomplete) run.warn('INCOMPLETE', sentence);
  if (coverage.examined < coverage.topics && json) run.warn('INCOMPLETE', describeCoverage(coverage, words));
  if (omitted > 0) run.warn('OMITTED', `The ${omitted.toLocaleString('en')} mildest findings are left out.`);
  if (json)
    for (const { reason, topic: where, codes, subscriptions } of unchecked)
      run.warn('RULE_NOT_RUN', reason, { topic: where, rules: codes, subscriptions });
  else for (const sentence of describeUnchecked(unchecked, words)) note(`Not checked: ${sentence}`);
  const muted = diagnosis.findings.length - counting.length;
  if (!json && !options.markdown)
    note(`${describeTally(counting)}${muted > 0 ? `; ${muted} muted` : ''}. ${describeCoverage(coverage, words)}`);
  const isWhole =
    isComplete({ ...diagnosis, unchecked: unchecked.filter(({ assumed }) => !assumed) }) && !run.signal.aborted;
  run.status = counting.some(({ severity }) => severity === 'critical') ? 1 : isWhole ? 0 : 4;
}

function addMuteCommands(parent: Command, run: Invocation): void {
  const onFinding = (name: string, description: string): Command =>
    parent
      .command(name)
      .description(description)
      .argument('<topic>')
      .addArgument(new Argument('<code>').choices(FINDING_CODES))
      .argument('[subject]', 'a subscription or a transaction (default: all)');
  onFinding('mute', 'leave a finding out until it is unmuted, or --for a time').action(
    async (topic: string, code: FindingCode, subject: string | undefined) => {
      const input = {
        connection: await run.connection(),
        topic,
        code,
        subject,
        forMs: parent.opts<DoctorOptions>().for,
      };
      const mute = await run.api.call('findings.mute', input, run.signal);
      await run.done({ ...mute, until: mute.until && new Date(mute.until) }, `Muted ${code} on ${mute.topic}.`);
    },
  );
  onFinding('unmute', 'count a finding again').action(
    async (topic: string, code: FindingCode, subject: string | undefined) => {
      await run.api.call('findings.unmute', { connection: await run.connection(), topic, code, subject }, run.signal);
      await run.done({ topic, code, subject: subject ?? null }, `Unmuted ${code} on ${topic}.`);
    },
  );
  parent
    .command('mutes')
    .description('list what is muted on this cluster')
    .action(async () => {
      const connection = await run.connection();
      const mutes = await run.api.call('findings.mutes', { connection }, run.signal);
      await warnOfUnassignedRecords(run, connection, 'mutes');
      await run.list(
        mutes.map((mute) => ({ ...mute, until: mute.until === null ? null : new Date(mute.until).toISOString() })),
        {
          TOPIC: ({ topic }) => topic,
          CODE: ({ code }) => code,
          SUBJECT: ({ subject }) => subject ?? '(all)',
          UNTIL: ({ until }) => until ?? 'unmuted',
        },
        'Nothing is muted.',
      );
    });
}

export function addDoctorCommand(program: Command, run: Invocation): void {
  const command = program
    .command('doctor')
    .description('watch a topic or all of them, and say what is wrong and what to do')
    .argument('[topic]')
    .option('--for <time>', 'how long to watch (default: 10s)', duration)
    .option(
      '--patience <time>',
      'how long a stall or a rise must last to count (default: from --for, 6s to 30s)',
      duration,
    )
    .option('--read', 'also run the rules that read messages (default: only when a topic is named)')
    .option('--no-read', 'read no messages')
    .option('-n, --namespace <name>', 'only the topics of this namespace (repeatable)', collect)
    .option('--muted', 'also print muted findings')
    .option('--markdown', 'print a summary for a ticket, without keys, values or secrets')
    .action((topic: string | undefined, options: DoctorOptions) => doctor(run, topic, options));
  addMuteCommands(command, run);
}
