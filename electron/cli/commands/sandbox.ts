import type { Command } from 'commander';
import { sleep } from '../../async/flow.ts';
import type { Invocation } from '../invocation.ts';
import { note, print, printJson } from '../terminal.ts';

const PARENT_CHECK_MS = 1000;

function suggestions(url: string, adminUrl: string, topic: string): string {
  const weir = process.env.npm_lifecycle_event ? 'npm run -s weir --' : 'weir';
  const commands = [
    'topics',
    `layout ${topic}`,
    `read ${topic} --last 10`,
    `read ${topic} --contains shipped --limit 10`,
    `read ${topic} --from latest --follow`,
  ];
  const lines = commands.map((command) => `  ${weir} -c ${url} --admin ${adminUrl} ${command}\n`).join('');
  return `The sandbox is running. In another terminal, try:\n\n${lines}\nCtrl-C stops it and deletes its data.\n`;
}

/** Until Ctrl-C, or until the process that started this one is gone. */
async function untilLeft(signal: AbortSignal, parent: number): Promise<void> {
  // The sleep fails only when the signal aborts, which ends the loop.
  while (!signal.aborted && process.ppid === parent) await sleep(PARENT_CHECK_MS, signal).catch(() => undefined);
}

export function addSandboxCommand(program: Command, run: Invocation): void {
  program
    .command('sandbox')
    .description('run a local Pulsar with sample data until stopped')
    .action(async () => {
      const parent = process.ppid;
      for await (const event of run.api.stream('sandbox.start', {}, run.signal)) {
        if ('progress' in event) {
          if (!run.options.json) note(event.progress);
          continue;
        }
        const { url, adminUrl, topic } = event;
        await (run.options.json ? printJson([{ url, adminUrl, topic }]) : print(suggestions(url, adminUrl, topic)));
      }
      await untilLeft(run.signal, parent);
    });
}
