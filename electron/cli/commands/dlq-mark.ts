import { Option } from 'commander';
import type { Command } from 'commander';
import type { QueueMark } from '../../../shared/model/dead-letter.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { FIELD_ROLES, POINTER_WORDS, rolesOf, withGuess } from '../../../shared/model/queue-fields.ts';
import type { FieldMap, FieldRole, MarkPreview } from '../../../shared/model/queue-fields.ts';
import { reportHoles } from '../coverage.ts';
import { collect } from '../invocation.ts';
import type { Invocation } from '../invocation.ts';
import { Table } from '../table.ts';
import { count, note, print } from '../terminal.ts';

const ROLE_HELP: Record<FieldRole, string> = {
  origin: 'the header or field that names the topic it failed in, as in x-original-topic or value.topic',
  subject: 'the one with its subject or routing key',
  partition: 'the one with its partition',
  offset: 'the one with its offset, sequence or message id',
  reason: 'the one that says why it failed',
  attempts: 'the one that counts the attempts',
  consumer: 'the one that names the consumer',
  payload:
    "an envelope's field with the original, as in value.payload; put base64:, bytes: or json: before it if it is encoded",
  key: "the one with the original's key",
  headers: "an envelope's field with the original's headers",
  remove: 'another header that the failure added, which a replay removes too',
};

type MarkFlags = Partial<Record<`${FieldRole}Field`, string[]>> & {
  source?: string;
  not?: boolean;
  clear?: boolean;
  accept?: boolean;
  preview?: boolean;
  fields: boolean;
};

/** An empty value takes a role's fields away. */
function givenFields(flags: MarkFlags): FieldMap {
  const given = FIELD_ROLES.filter((role) => flags[`${role}Field`]);
  return Object.fromEntries(given.map((role) => [role, flags[`${role}Field`]!.filter(Boolean)]));
}

async function printPreview({
  fields,
  found,
  sampled,
  isWhole,
  sources,
  sourcesLeftOut,
  letters,
}: MarkPreview): Promise<void> {
  const roles = rolesOf(fields).flatMap(([role, texts]) =>
    texts.map((field) => [role, field, `${found[field]?.toLocaleString('en')} of ${sampled.toLocaleString('en')}`]),
  );
  if (roles.length > 0) {
    await new Table(['HOLDS', 'FIELD', 'LETTERS']).print(roles);
    await print('\n');
  }
  await new Table(['LETTER', 'SOURCE', 'ORIGINAL', 'REASON', 'KEY', 'A REPLAY SENDS']).print(
    letters.map(({ position, source, sourceGuess, originPosition, reason, key, value, isPointer, problem }) => [
      position,
      source === null ? 'unknown' : withGuess(source, sourceGuess),
      originPosition ?? '-',
      reason ?? '-',
      key ?? '-',
      isPointer ? `(${POINTER_WORDS})` : (problem ?? value ?? 'null'),
    ]),
  );
  const counts = sources.map((source) => `${source.topic ?? 'unknown'} (${source.count.toLocaleString('en')})`);
  if (sourcesLeftOut > 0) counts.push(`${sourcesLeftOut.toLocaleString('en')} more`);
  const sample = isWhole ? `The queue's ${count(sampled, 'letter')}` : `A sample of ${count(sampled, 'letter')}`;
  note(sampled === 0 ? 'The queue is empty.' : `${sample} came from: ${counts.join(', ')}.`);
}

/** The fields that no flag names stay as they were marked. Only a command about fields keeps the marked source too. */
async function markWithFields(run: Invocation, topic: string, flags: MarkFlags): Promise<QueueMark> {
  const input = { connection: await run.connection(), topic };
  const stored = await run.api.call('queues.markOf', input, run.signal);
  const given = givenFields(flags);
  const hasGiven = Object.keys(given).length > 0;
  if (!hasGiven && !flags.accept && !flags.preview && flags.fields) {
    return { isQueue: true, source: flags.source, fields: stored?.fields };
  }
  const source = flags.source ?? stored?.source;
  const previewOf = (fields: FieldMap | undefined): Promise<MarkPreview> =>
    run.api.call('queues.preview', { ...input, source, fields }, run.signal);
  const proposal =
    flags.accept || (flags.fields && !hasGiven && !stored?.fields) ? await previewOf(undefined) : undefined;
  if (flags.accept && !flags.preview && rolesOf(proposal?.proposed).length === 0) {
    throw new WeirError('INVALID_INPUT', `Weir has no fields to propose for ${topic}.`, {
      hint: 'Name them with --origin-field, --reason-field or --payload-field.',
    });
  }
  const fields = flags.fields ? { ...(proposal?.proposed ?? stored?.fields), ...given } : {};
  const preview = proposal && !hasGiven ? proposal : await previewOf(fields);
  if (!run.options.json) await printPreview(preview);
  else if (flags.preview) await run.done({ topic, ...preview }, '');
  reportHoles(run, preview.coverage);
  for (const warning of preview.warnings) run.warn('MARK', warning);
  if (flags.preview && !run.options.json) {
    const isProposal = proposal && !hasGiven;
    if (isProposal && rolesOf(fields).length === 0)
      note(`Weir proposes no fields. The sample has: ${preview.available.slice(0, 40).join(', ') || 'none'}.`);
    else if (isProposal) note(`Nothing was saved. Confirm these fields with \`weir dlq mark ${topic} --accept\`.`);
    else note(hasGiven ? 'Nothing was saved. Leave out --preview to save it.' : 'That is how the queue is marked.');
  }
  return { isQueue: true, source, fields: preview.fields };
}

export function addMarkCommand(dlq: Command, run: Invocation): void {
  const roleNames = FIELD_ROLES.map((role) => `${role}Field`);
  const command = dlq
    .command('mark')
    .description('say that a topic is a dead-letter queue, and where its letters keep their origin and their reason')
    .argument('<topic>')
    .option('--source <topic>', 'where its letters came from, if they do not say')
    .option('--not', 'say that it is not one')
    .option('--clear', 'go by its name and its messages again')
    .addOption(
      new Option(
        '--preview',
        'save nothing, and show real letters as the given, marked or proposed fields read them',
      ).conflicts(['not', 'clear']),
    )
    .addOption(
      new Option('--accept', 'confirm the proposed fields, except where a flag names others').conflicts([
        'not',
        'clear',
        'fields',
      ]),
    )
    .addOption(
      new Option('--no-fields', 'say that no header or field is about the failure').conflicts([
        'not',
        'clear',
        ...roleNames,
      ]),
    );
  for (const role of FIELD_ROLES) {
    const option = new Option(`--${role}-field <field>`, `${ROLE_HELP[role]} (repeatable)`);
    command.addOption(option.argParser(collect).conflicts(['not', 'clear']));
  }
  command.action(async (topic: string, flags: MarkFlags) => {
    const { source, not, clear } = flags;
    const mark = clear ? null : not ? { isQueue: false, source } : await markWithFields(run, topic, flags);
    if (flags.preview) return;
    await run.api.call('queues.mark', { connection: await run.connection(), topic, mark }, run.signal);
    const verdict = clear ? 'is no longer marked' : `is marked as ${not ? 'not ' : ''}a dead-letter queue`;
    await run.done({ topic, mark }, `${topic} ${verdict}.`);
  });
}
