import { readFile } from 'node:fs/promises';
import { InvalidArgumentError, Option } from 'commander';
import type { Command } from 'commander';
import type { InputOf } from '../../../shared/contract/api.ts';
import type { Plan } from '../../../shared/model/change.ts';
import type { LetterChoice, ReplayPreview, ReplayStep } from '../../../shared/model/dead-letter.ts';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { Message } from '../../../shared/model/message.ts';
import { encodingOf } from '../../codecs/decoding/text.ts';
import { addWriteOptions, applyPlan } from '../apply-plan.ts';
import type { WriteOptions } from '../apply-plan.ts';
import { collect, positiveNumber, wholeNumber } from '../invocation.ts';
import type { Invocation } from '../invocation.ts';
import { inert, note, print, showBytes, showKey } from '../terminal.ts';

const SHOWN_CHARACTERS = 400;
const LETTERS_SHOWN = 10;

type ReplayInput = InputOf<'letters.replay'>;

export interface ReplayFlags
  extends
    WriteOptions,
    Pick<ReplayInput, 'again' | 'discarded' | 'after' | 'final' | 'once' | 'superseded' | 'unknown' | 'assumeSchema'> {
  toConnection?: string;
  toAdmin?: string;
  toSubject?: string;
  edit?: string;
  ignoreEdits?: boolean;
  limit?: number;
  tryOne?: boolean;
  rate?: number;
  acknowledge?: string;
}

export function splitAtEquals(text: string): [string, string] {
  const equals = text.indexOf('=');
  if (equals < 1) throw new InvalidArgumentError('Write it as NAME=VALUE.');
  return [text.slice(0, equals), text.slice(equals + 1)];
}

/** Gives the list that the steps are gathered in, in the order of their flags. */
export function addReplayOptions(command: Command): ReplayStep[] {
  const steps: ReplayStep[] = [];
  const step = (flags: string, description: string, parse: (text: string) => ReplayStep): Command =>
    command.option(flags, description, (text) => steps.push(parse(text)));
  command
    .option('--to-connection <name|url>', 'send through this connection')
    .option('--to-admin <url>', "that connection's admin address")
    .option('--to-subject <subject>', 'where messages have subjects, send every copy to this one')
    .option('--once', 'send one copy of a message that was dead-lettered several times')
    .option('--again', 'also send those that were sent before')
    .option('--discarded', 'also send those that were discarded')
    .option('--after <job>', 'leave out what this job sent, such as a trial (repeatable)', collect);
  step('--filter <cel>', 'step: go on with only those for which this is true', (where) => ({ kind: 'filter', where }));
  step('--set-header <name=value>', 'step: set a header', (text) => {
    const [name, value] = splitAtEquals(text);
    return { kind: 'setHeader', name, value };
  });
  step('--compute-header <name=cel>', 'step: set a header to an expression, as in id=sha256(key)', (text) => {
    const [name, expression] = splitAtEquals(text);
    return { kind: 'computeHeader', name, expression };
  });
  step('--remove-header <name>', 'step: remove a header', (name) => ({ kind: 'removeHeader', name }));
  step('--set-field <path=json>', 'step: set a field, as in value.status="new"', (text) => {
    const [path, value] = splitAtEquals(text);
    return { kind: 'setField', path, value };
  });
  step('--compute-field <path=cel>', 'step: set a field to an expression, as in value.n=int(value.n)', (text) => {
    const [path, expression] = splitAtEquals(text);
    return { kind: 'computeField', path, expression };
  });
  step('--remove-field <path>', 'step: remove a field', (path) => ({ kind: 'removeField', path }));
  step('--rename-field <path=path>', 'step: move a field, as in value.zip=value.postcode', (text) => {
    const [path, to] = splitAtEquals(text);
    return { kind: 'renameField', path, to };
  });
  const choice = (flags: string, description: string, choices: string[]): Command =>
    command.addOption(new Option(flags, description).choices(choices));
  choice('--superseded <what>', 'when the key has had a newer message since', ['send', 'skip', 'unchecked']);
  choice('--unknown <what>', 'when the target cannot tell whether it was sent', ['ask', 'send', 'skip']);
  command
    .option('--edit <file>', 'a new value for the one chosen: its text, or under a binary schema its JSON')
    .option('--ignore-edits', 'send the stored value even where an edit is kept')
    .option('--assume-schema <version>', "the source's schema version, where the original is gone")
    .option('--limit <n>', 'send only the first n', wholeNumber)
    .option('--try-one', 'send only the first that can go, to see what becomes of it')
    .option('--rate <n>', 'send at most n a second', positiveNumber);
  addWriteOptions(command);
  return steps;
}

function describe(message: Message): string {
  const headers = message.headers.map(([name, value]) => `${name}=${showBytes(value)}`).join(', ');
  const value = message.decodedValue ?? showBytes(message.value);
  const shown = value.length > SHOWN_CHARACTERS ? `${value.slice(0, SHOWN_CHARACTERS).toWellFormed()}…` : value;
  return `${shown}  [${headers}]`;
}

function printPreview({ detail: { samples, superseded, counts, overtaking } }: Plan<ReplayPreview>): Promise<void> {
  const more = counts.superseded - LETTERS_SHOWN;
  const lines = [
    ...samples.flatMap(({ before, after }) => [
      `Sample ${before.position}, key ${showKey(before)}`,
      `  - ${describe(before)}`,
      `  + ${describe(after)}`,
    ]),
    ...superseded
      .slice(0, LETTERS_SHOWN)
      .map(
        ({ position, key, newer }) =>
          `Superseded: ${position}, key ${key}, by ${newer.position} at ${newer.publishedAt ?? 'an unknown time'}`,
      ),
    ...(more > 0 ? [`Superseded: ${more.toLocaleString('en')} more. Leave them out with --superseded skip`] : []),
    ...overtaking.first
      .slice(0, LETTERS_SHOWN)
      .map(({ position, key, earlier }) => `Overtaking: ${position}, key ${key}, goes ahead of ${earlier}`),
    ...(overtaking.count > LETTERS_SHOWN
      ? [`Overtaking: ${(overtaking.count - LETTERS_SHOWN).toLocaleString('en')} more`]
      : []),
  ];
  return print(lines.map((line) => `${inert(line)}\n`).join(''));
}

export async function readEdit(file: string): Promise<string> {
  try {
    const bytes = await readFile(file);
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new WeirError('INVALID_INPUT', `Cannot read ${file} as text: ${messageOf(cause)}.`, { cause });
  }
}

/** The common flags describe the first connection, so none of them applies to this one. */
export async function attachTarget(run: Invocation, target: string, adminUrl: string | undefined): Promise<string> {
  if (!target.includes('://')) return (await run.saved(target)).name;
  const profile = { name: 'command line target', url: target, adminUrl, readOnly: false };
  return (await run.api.call('connections.attach', { profile })).name;
}

export async function replay(
  run: Invocation,
  request: { setId: string; choice: LetterChoice; topic: string | undefined; steps: ReplayStep[] },
  flags: ReplayFlags,
): Promise<void> {
  const { again, discarded, after, final, once, superseded, unknown, assumeSchema, rate, acknowledge, toConnection } =
    flags;
  const input: ReplayInput = {
    ...request,
    subject: flags.toSubject,
    again,
    discarded,
    after,
    final,
    once,
    superseded,
    unknown,
    assumeSchema,
    rate,
    acknowledge,
    ignoreEdits: flags.ignoreEdits,
    limit: flags.limit,
    tryOne: flags.tryOne,
    edit: flags.edit === undefined ? undefined : await readEdit(flags.edit),
    targetConnection: toConnection === undefined ? undefined : await attachTarget(run, toConnection, flags.toAdmin),
  };
  const plan = await run.api.call('letters.replay', input, run.signal);
  const job = await applyPlan(run, plan, flags, {
    lines: ['items', 'result'],
    summary: ({ counts: { sent = 0, skipped = 0, failed = 0, unknown: doubtful = 0 } }) => {
      return { sent, skipped, failed, unknown: doubtful };
    },
    preview: () => printPreview(plan),
  });
  if (job && again && (flags.tryOne || flags.limit !== undefined) && !run.options.json) {
    const jobs = [...(after ?? []), job.id].map((id) => `--after ${id}`).join(' ');
    note(`To send the rest with --again, and these not twice, add ${jobs}`);
  }
}
