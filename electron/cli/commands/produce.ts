import { createWriteStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { Option } from 'commander';
import type { Command } from 'commander';
import type { InputOf, ResultOf } from '../../../shared/contract/api.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { FILE_FORMATS } from '../../../shared/model/produce.ts';
import type { FileReading } from '../../../shared/model/produce.ts';
import { addWriteOptions, applyPlan } from '../apply-plan.ts';
import type { WriteOptions } from '../apply-plan.ts';
import type { Invocation } from '../invocation.ts';
import { inert, print } from '../terminal.ts';

type ProduceRequest = InputOf<'messages.produce'>;
type ProducePlan = ResultOf<'messages.produce'>;

interface ProduceOptions extends WriteOptions, FileReading {
  transaction?: boolean;
  schema?: string;
  sourceConnection?: string;
}

async function planFromStdin(
  run: Invocation,
  input: Omit<ProduceRequest, 'source'>,
  reading: FileReading,
): Promise<ProducePlan> {
  if (process.stdin.isTTY) {
    throw new WeirError('INVALID_INPUT', 'No messages were given.', { hint: 'Name a file, or pipe them in.' });
  }
  const folder = await mkdtemp(join(tmpdir(), 'weir-stdin-'));
  try {
    const file = join(folder, 'messages');
    await pipeline(process.stdin, createWriteStream(file), { signal: run.signal });
    const source = { file: run.api.grantFile(file, 'read'), label: 'stdin', ...reading };
    return await run.api.call('messages.produce', { ...input, source }, run.signal);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export function addProduceCommand(program: Command, run: Invocation): void {
  addWriteOptions(program.command('produce'))
    .description('send the messages of a file, once all of them are checked')
    .argument('<topic>')
    .argument('[file]', 'default, or -: stdin')
    .addOption(
      new Option(
        '--format <format>',
        'weir: what `read --json` prints; text: a value a line; json: a value a line, or one array; csv: an object a row; kcat: what `kcat -J` prints',
      )
        .choices(FILE_FORMATS)
        .default('weir'),
    )
    .option('--key-field <path>', 'for json and csv: the field or column that is the key, such as customer.id')
    .option(
      '--value-field <path>',
      'for json and csv: the field or column that is the value (default: the whole record)',
    )
    .option(
      '--json-columns <names>',
      'for csv, where no schema gives types: the columns that hold numbers or other JSON, with commas between',
      (names: string, earlier?: string[]) => [...(earlier ?? []), ...names.split(',')],
    )
    .option('--subject <subject>', 'where messages have subjects, send every one to this')
    .option('--transaction', 'send all of them or none')
    .option('--schema <version>', "latest, none or a version (default: each message's own, matched by definition)")
    .option(
      '--source-connection <name>',
      'the saved connection that the messages were read from, to find their schemas',
    )
    .action(async (topic: string, file: string | undefined, options: ProduceOptions) => {
      const { transaction, schema, sourceConnection, format, keyField, valueField, jsonColumns, subject } = options;
      const reading = { format, keyField, valueField, jsonColumns, subject };
      const input = { connection: await run.connection(), topic, transaction, schema, sourceConnection };
      const plan =
        file === undefined || file === '-'
          ? await planFromStdin(run, input, reading)
          : await run.api.call(
              'messages.produce',
              { ...input, source: { file: run.api.grantFile(resolve(file), 'read'), ...reading } },
              run.signal,
            );
      const samples = plan.detail.samples.map(({ item, key, value }) => `${inert(`  ${item}: ${key} → ${value}`)}\n`);
      await applyPlan(run, plan, options, { lines: ['items'], preview: () => print(samples.join('')) });
    });
}
