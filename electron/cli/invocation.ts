import { InvalidArgumentError } from 'commander';
import type { Command } from 'commander';
import type { InputOf } from '../../shared/contract/api.ts';
import { parseNumber } from '../../shared/input/number.ts';
import { parseDuration } from '../../shared/input/duration.ts';
import { WeirError } from '../../shared/model/errors.ts';
import type { EngineClient } from '../engine/api/engine.ts';
import { accessFromFlags, accessOptions, Flags } from './connection-flags.ts';
import type { ProfileInput } from './connection-flags.ts';
import { stringifyWithHints } from './remedies.ts';
import { printTable } from './table.ts';
import { inert, inertJson, note, print, printJson } from './terminal.ts';

export interface CommonOptions {
  connection?: string;
  admin?: string;
  listener?: string;
  maxRate?: number;
  allowUnsupportedWrites?: boolean;
  json?: boolean;
  verbose?: boolean;
}

export type { ProfileInput };

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

export function positiveNumber(text: string): number {
  const number = parseNumber(text);
  if (!number) throw new InvalidArgumentError('It must be a number above zero, such as 200 or 0.5.');
  return number;
}

export function duration(text: string): number {
  const length = text === '0' ? 0 : parseDuration(text);
  if (length !== undefined) return length;
  throw new InvalidArgumentError('It must be a length of time, such as 10s or 2h.');
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function addCommonOptions(program: Command): Command {
  for (const option of accessOptions()) program.addOption(option);
  return program
    .addHelpText('after', '\nFor signing in, TLS and tunnels, see `weir connection --help`.')
    .option('-c, --connection <name|url>', 'a saved connection, or a URL (default: $WEIR_CONNECTION)')
    .option('--admin <url>', "Pulsar's REST address (default: the same host, port 8080, or 8443 with TLS)")
    .option('--listener <name>', 'which of their advertised listeners Pulsar brokers are to name')
    .option('--max-rate <messages>', 'read at most this many messages a second', wholeNumber)
    .option('--allow-unsupported-writes', "allow writes that the broker's makers do not support")
    .option('--json', 'print JSON Lines')
    .option('--verbose', 'log connections, requests and retries on stderr');
}

/** One run of the command line: what every command is given. */
export class Invocation {
  /** Set by a command that ends without an error but not in full success. */
  status = 0;
  /** Set once the command is to change a broker. It then goes on to its end without a reader or a terminal. */
  isWriting = false;
  readonly api: EngineClient;
  /** Aborts on Ctrl-C. */
  readonly signal: AbortSignal;
  readonly #program: Command;
  #connection: Promise<string> | undefined;

  constructor(program: Command, api: EngineClient, signal: AbortSignal) {
    this.#program = program;
    this.api = api;
    this.signal = signal;
  }

  get options(): CommonOptions {
    return this.#program.opts<CommonOptions>();
  }

  /** The parts of a profile that the common flags and a command's `own` set, laid over `base`. */
  profileFromFlags(base: Partial<ProfileInput> = {}, own: object = {}): Partial<ProfileInput> {
    const { admin, listener, maxRate, allowUnsupportedWrites } = this.options;
    return {
      ...(admin !== undefined && { adminUrl: admin }),
      ...(listener !== undefined && { listenerName: listener || undefined }),
      ...accessFromFlags(new Flags({ ...this.options, ...own }), base),
      ...(allowUnsupportedWrites && { allowUnsupportedWrites }),
      ...(maxRate !== undefined && { maxMessagesPerSecond: maxRate === 0 ? undefined : maxRate }),
    };
  }

  /** The profile that a name or URL stands for in this run, and the saved connection that it came from. */
  async draft(
    target: string | undefined = this.options.connection ?? process.env.WEIR_CONNECTION,
  ): Promise<InputOf<'connections.test'>> {
    if (!target) {
      throw new WeirError('INVALID_INPUT', 'No connection was given.', {
        hint: 'Pass -c with a saved name or a URL such as pulsar://localhost:6650, or set WEIR_CONNECTION.',
      });
    }
    if (/^[^\s:/]+:(\/\/|\d+$)/.test(target)) {
      return { profile: { name: 'command line', url: target, readOnly: false, ...this.profileFromFlags() } };
    }
    const saved = await this.saved(target);
    return { profile: { ...saved, ...this.profileFromFlags(saved) }, replaces: target, basedOn: saved };
  }

  async saved(name: string): Promise<ProfileInput> {
    const found = (await this.api.call('connections.list', {})).find((profile) => profile.name === name);
    if (found) return found;
    throw new WeirError('CONNECTION_NOT_FOUND', `No connection is named "${name.replace(/:.*@/s, ':…@')}".`, {
      hint: 'List the saved ones with `weir connection list`, or give a URL.',
    });
  }

  /** The name to pass to operations. Flags change a saved connection for this run only. */
  connection(): Promise<string> {
    this.#connection ??= this.draft().then(async (draft) => (await this.api.call('connections.attach', draft)).name);
    return this.#connection;
  }

  /** One JSON line for each item, or for people one row. */
  async list<T>(items: T[], columns: Record<string, (item: T) => string>, whenEmpty: string): Promise<void> {
    if (this.options.json) return printJson(items);
    if (items.length === 0) return note(whenEmpty);
    return printTable(items, columns);
  }

  /** The outcome of a change to Weir's own state. */
  done(result: object, sentence: string): Promise<void> {
    return this.options.json ? printJson([result]) : print(`${inert(sentence)}\n`);
  }

  /** Says on stderr what a reader of the output should know. With --json it is a JSON line there too. */
  warn(code: string, message: string, more: object = {}): void {
    if (!this.options.json) return note(message);
    process.stderr.write(`${inertJson(stringifyWithHints({ warning: { code, message, ...more } }))}\n`);
  }
}
