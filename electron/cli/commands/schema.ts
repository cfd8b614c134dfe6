import type { Command } from 'commander';
import { WeirError } from '../../../shared/model/errors.ts';
import type { DecodingOverride } from '../../../shared/model/schema.ts';
import { reportHoles } from '../coverage.ts';
import { CHAIN_HELP, describeChoice, describeSuggestion, parseChoice, suggestedText } from '../decoding-choice.ts';
import type { Invocation } from '../invocation.ts';
import { inert, note, print, printJson } from '../terminal.ts';

interface DecodingOptions {
  key?: string;
  value?: string;
  clear?: boolean;
  suggest?: boolean;
}

async function printSuggestion(run: Invocation, input: { connection: string; topic: string }): Promise<void> {
  const { key, value, coverage } = await run.api.call('decoding.suggest', input, run.signal);
  if (run.options.json) {
    await printJson([{ key: { ...key, chain: suggestedText(key) }, value: { ...value, chain: suggestedText(value) } }]);
  } else {
    await print(`Keys: ${describeSuggestion('key', key)}\nValues: ${describeSuggestion('value', value)}\n`);
  }
  reportHoles(run, coverage);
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
    .option('--value <chain>', CHAIN_HELP)
    .option('--key <chain>', 'the same, for keys')
    .option('--clear', "go back to the topic's schema")
    .option('--suggest', 'print a chain that fits the newest messages, and change nothing')
    .action(async (topic: string, { key, value, clear, suggest }: DecodingOptions) => {
      const changes = clear || key !== undefined || value !== undefined;
      if (suggest && changes) {
        throw new WeirError(
          'INVALID_INPUT',
          '--suggest changes nothing, so give it without --key, --value and --clear.',
        );
      }
      const input = { connection: await run.connection(), topic };
      if (suggest) return printSuggestion(run, input);
      const override: DecodingOverride = { ...(!clear && (await api.call('decoding.get', input, signal))) };
      if (key !== undefined) override.key = await parseChoice(run, 'key', key);
      if (value !== undefined) override.value = await parseChoice(run, 'value', value);
      if (changes) await api.call('decoding.set', { ...input, override }, signal);
      const shown = { key: describeChoice(override.key), value: describeChoice(override.value) };
      return run.done(shown, `Keys: ${shown.key}. Values: ${shown.value}.`);
    });
}
