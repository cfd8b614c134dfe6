import { writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import { bundleFileName, formatBundle } from '../../../shared/model/support-bundle.ts';
import type { Invocation } from '../invocation.ts';
import { print, printJson } from '../terminal.ts';

function cannotWrite(file: string, cause: NodeJS.ErrnoException): WeirError {
  return cause.code === 'EEXIST'
    ? new WeirError('ALREADY_EXISTS', `${file} exists already.`, { hint: 'Name another file.' })
    : new WeirError('INVALID_INPUT', `Cannot write ${file}: ${messageOf(cause)}`, { cause });
}

export function addSupportBundleCommand(program: Command, run: Invocation): void {
  program
    .command('support-bundle')
    .description("write versions, settings, recent jobs and the app's log to one file, without secrets or messages")
    .argument('[file]', 'a new file, or - for stdout (default: weir-support-TIME.json)')
    .action(async (given: string = bundleFileName(new Date())) => {
      const bundle = await run.api.call('support.bundle', {}, run.signal);
      if (given === '-') return run.options.json ? printJson([bundle]) : print(formatBundle(bundle));
      const file = resolve(given);
      await writeFile(file, formatBundle(bundle), { flag: 'wx', mode: 0o600 }).catch((cause: NodeJS.ErrnoException) => {
        throw cannotWrite(file, cause);
      });
      await run.done({ file }, `Wrote ${file}. It names your hosts and topics, so read it before you send it.`);
    });
}
