import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { InvalidInputError } from '../../shared/input/validate.ts';
import { EXIT_STATUS_BY_CODE, toFailure } from '../../shared/model/errors.ts';
import type { Failure } from '../../shared/model/errors.ts';
import { createEngine } from '../engine/api/engine.ts';
import { addCommands } from './command-list.ts';
import { flagFor } from './flag-names.ts';
import { addCommonOptions, Invocation } from './invocation.ts';
import { withRemedyAsHint } from './remedies.ts';
import { dropOutput, inertJson, note, showProgress } from './terminal.ts';
import { startVerbose } from './verbose.ts';

const STATUS_AFTER_SECOND_INTERRUPT = 130;

function report(given: Failure, json: boolean): number {
  const failure = withRemedyAsHint(given);
  showProgress(null);
  if (json) {
    process.stderr.write(`${inertJson(JSON.stringify({ error: failure }))}\n`);
  } else {
    note(`weir: ${failure.message}${failure.brokerCode ? ` (${failure.brokerCode})` : ''}`);
    if (failure.hint) note(failure.hint);
  }
  return EXIT_STATUS_BY_CODE[failure.code];
}

function usageFailure(error: CommanderError): Failure {
  const cause = error.code === 'commander.help' ? 'Name a command.' : error.message.replace(/^error: /, '');
  return { code: 'INVALID_INPUT', message: cause.replaceAll('\n', ' '), hint: 'See `weir --help`.' };
}

async function main(): Promise<number> {
  const json = process.argv.includes('--json');
  const costsTold = new Set<string>();
  const engine = createEngine({
    onStoreDamage: ({ message, keptAt }) => invocation.warn('STORE_DAMAGED', message, { keptAt }),
    onCost(message) {
      if (!costsTold.has(message)) invocation.warn('COSTS_OTHERS', message);
      costsTold.add(message);
    },
  });
  const interrupted = new AbortController();
  const interrupt = (): void =>
    interrupted.signal.aborted ? process.exit(STATUS_AFTER_SECOND_INTERRUPT) : interrupted.abort();
  process.on('SIGINT', interrupt).on('SIGTERM', interrupt);
  process.on('SIGHUP', function hangUp() {
    if (!invocation.isWriting) process.off('SIGHUP', hangUp).kill(process.pid, 'SIGHUP');
  });
  let outputFailure: Failure | undefined;
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    const cannotWrite: Failure = { code: 'INTERNAL', message: `Cannot write the output: ${error.message}` };
    if (!invocation.isWriting) process.exit(error.code === 'EPIPE' ? 0 : report(cannotWrite, json));
    dropOutput();
    if (error.code !== 'EPIPE') outputFailure ??= { ...cannotWrite, hint: 'The change went on. See `weir jobs`.' };
  });
  // There is nowhere left to say that stderr has failed, and the status still tells how the command ended.
  process.stderr.on('error', () => undefined);

  const program = addCommonOptions(new Command('weir'))
    .description('Look into message brokers. A command that changes one prints its plan, and needs --yes.')
    .version(manifest.version)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => undefined, writeErr: (text) => json || process.stderr.write(text) });
  const invocation: Invocation = new Invocation(program, engine.client(), interrupted.signal);
  addCommands(program, invocation);
  let stopVerbose: (() => void) | undefined;
  let running = program;
  program.hook('preAction', (_program, command) => {
    running = command;
    if (invocation.options.verbose) stopVerbose = startVerbose(json);
  });
  try {
    // The log ends with the command, because scripts take an error from the last line of stderr.
    await program.parseAsync().finally(() => stopVerbose?.());
    return outputFailure ? report(outputFailure, json) : invocation.status;
  } catch (error) {
    if (error instanceof InvalidInputError) {
      return report(toFailure(error.renamed((field, value) => flagFor(running, field, value))), json);
    }
    if (!(error instanceof CommanderError)) return report(toFailure(error), json);
    return error.exitCode === 0 ? 0 : report(usageFailure(error), json);
  } finally {
    await engine.close();
  }
}

// Should Node run out of work while `main` still waits, that must not pass for success.
process.exitCode = EXIT_STATUS_BY_CODE.INTERNAL;
process.exitCode = await main();
