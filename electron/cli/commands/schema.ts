import type { Command } from 'commander';
import { WeirError } from '../../../shared/model/errors.ts';
import { PRIMITIVE_TYPES } from '../../../shared/model/schema.ts';
import type { DecodingOverride } from '../../../shared/model/schema.ts';
import type { Invocation } from '../invocation.ts';
import { inert, note, print, printJson } from '../terminal.ts';

type DecodingChoice = NonNullable<DecodingOverride['value']>;

interface DecodingOptions {
  key?: string;
  value?: string;
  clear?: boolean;
}

const FORMATS = `bytes, json, avro:FILE, protobuf:FILE[#MESSAGE], ${PRIMITIVE_TYPES.join(', ')}`;

async function parseChoice(run: Invocation, text: string): Promise<DecodingChoice> {
  if (text === 'bytes' || text === 'json') return { format: text };
  const type = PRIMITIVE_TYPES.find((known) => known === text);
  if (type) return { format: 'primitive', type };
  const [, format, file, messageType] = /^(avro|protobuf):(.+?)(?:#([\w.]+))?$/.exec(text) ?? [];
  if ((format !== 'avro' && format !== 'protobuf') || file === undefined) {
    throw new WeirError('INVALID_INPUT', `"${text}" is not a format.`, { hint: `The formats are ${FORMATS}.` });
  }
  const granted = run.api.grantFile(file, 'read');
  const { spec, messageTypes } = await run.api.call('decoding.load', { format, file: granted }, run.signal);
  if (spec.format !== 'protobuf' || messageType === undefined) return spec;
  const chosen = messageTypes.filter((name) => name === messageType || name.endsWith(`.${messageType}`));
  const match = chosen.length === 1 ? chosen[0] : chosen.find((name) => name === messageType);
  if (match !== undefined) return { ...spec, messageType: match };
  throw new WeirError('INVALID_INPUT', `${file} has no single message named ${messageType}.`, {
    hint: `It has ${messageTypes.join(', ')}.`,
  });
}

function describeChoice(choice: DecodingChoice | undefined): string {
  if (!choice) return "by the topic's schema";
  if (choice.format === 'primitive') return choice.type;
  return choice.format === 'protobuf' ? `protobuf ${choice.messageType}` : choice.format;
}

export function addSchemaCommands(program: Command, run: Invocation): void {
  const { api, signal } = run;

  program
    .command('schema')
    .description("print the versions of a topic's schema")
    .argument('<topic>')
    .action(async (topic: string) => {
      const versions = await api.call('schemas.list', { connection: await run.connection(), topic }, signal);
      if (run.options.json) return printJson(versions);
      if (versions.length === 0) note('No schema.');
      for (const { version, type, createdAt, definition } of versions) {
        const heading = `Version ${version}: ${type}${createdAt === null ? '' : `, ${new Date(createdAt).toISOString()}`}`;
        await print(`${[heading, ...definition.split('\n')].map(inert).join('\n').trimEnd()}\n`);
      }
    });

  program
    .command('decoding')
    .description("show or override how Weir decodes a topic; the broker's schema is not touched")
    .argument('<topic>')
    .option('--value <format>', FORMATS)
    .option('--key <format>', 'the same, for keys')
    .option('--clear', "go back to the topic's schema")
    .action(async (topic: string, { key, value, clear }: DecodingOptions) => {
      const input = { connection: await run.connection(), topic };
      const override: DecodingOverride = { ...(!clear && (await api.call('decoding.get', input, signal))) };
      if (key !== undefined) override.key = await parseChoice(run, key);
      if (value !== undefined) override.value = await parseChoice(run, value);
      if (clear || key !== undefined || value !== undefined)
        await api.call('decoding.set', { ...input, override }, signal);
      const shown = { key: describeChoice(override.key), value: describeChoice(override.value) };
      await run.done(shown, `Keys: ${shown.key}. Values: ${shown.value}.`);
    });
}
