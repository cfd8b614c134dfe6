import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import type { Command } from 'commander';
import { parseDuration } from '../../../shared/input/duration.ts';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { Bytes } from '../../../shared/model/message.ts';
import { isReplyResult } from '../../../shared/model/request.ts';
import type { RequestAnswer } from '../../../shared/model/request.ts';
import { addWriteOptions, applyPlan } from '../apply-plan.ts';
import type { WriteOptions } from '../apply-plan.ts';
import { collect } from '../invocation.ts';
import type { Invocation } from '../invocation.ts';
import { inert, print, showBytes } from '../terminal.ts';
import { splitAtEquals } from './replay-options.ts';

interface RequestOptions extends WriteOptions {
  header?: string[];
  file?: string;
  timeout: string;
}

async function bodyOf(text: string | undefined, file: string | undefined): Promise<Bytes> {
  if (file === undefined) return { text: text ?? '' };
  if (text !== undefined) throw new WeirError('INVALID_INPUT', 'Give the body or --file, not both.');
  try {
    return { base64: (await (file === '-' ? buffer(process.stdin) : readFile(file))).toString('base64') };
  } catch (cause) {
    throw new WeirError('INVALID_INPUT', `Cannot read ${file}: ${messageOf(cause)}.`, { cause });
  }
}

function millisecondsOf(text: string): number {
  const length = parseDuration(text) ?? 0;
  if (length > 0) return length;
  throw new WeirError('INVALID_INPUT', `"${text}" is not a length of time.`, { hint: 'Write it as 500ms or 10s.' });
}

function printReply({ headers, value }: RequestAnswer): Promise<void> {
  const body = value && 'text' in value ? value.text.split(/\r?\n/) : [showBytes(value)];
  const lines = ['', ...headers.map(([name, own]) => `${name}: ${showBytes(own)}`), ...body, ''];
  return print(lines.map((line) => `${inert(line)}\n`).join(''));
}

export function addRequestCommand(program: Command, run: Invocation): void {
  addWriteOptions(program.command('request'))
    .description('send one request to a service, and print its reply')
    .argument('<subject>')
    .argument('[body]', 'text (default: empty)')
    .option('-H, --header <name=value>', 'add a header (repeatable)', collect)
    .option('--file <path>', 'send the bytes of this file, or with - of stdin')
    .option('--timeout <time>', 'how long to wait for the reply', '5s')
    .action(async (subject: string, body: string | undefined, options: RequestOptions) => {
      const headers = (options.header ?? [])
        .map(splitAtEquals)
        .map(([name, text]): [string, Bytes] => [name, { text }]);
      const input = { subject, headers, timeoutMs: millisecondsOf(options.timeout) };
      const value = await bodyOf(body, options.file);
      const plan = await run.api.call(
        'request.send',
        { connection: await run.connection(), value, ...input },
        run.signal,
      );
      await applyPlan(run, plan, options, {
        lines: ['items'],
        async items(results) {
          for (const { reply } of results.filter(isReplyResult)) await printReply(reply);
        },
      });
    });
}
