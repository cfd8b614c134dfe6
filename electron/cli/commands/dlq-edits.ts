import type { Command } from 'commander';
import type { LetterChoice } from '../../../shared/model/dead-letter.ts';
import type { Invocation } from '../invocation.ts';
import { collect } from '../invocation.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { count } from '../terminal.ts';
import { readEdit } from './replay-options.ts';

interface DropFlags {
  position?: string[];
  all?: boolean;
}

/** `open` reads a queue, and gives the id of its message set. */
export function addEditCommands(dlq: Command, run: Invocation, open: (queue: string) => Promise<string>): void {
  const edits = dlq.command('edit').description("keep a hand edit of a letter for its group's replay");
  edits
    .command('keep')
    .description('keep a new value for a letter, which every later replay sends in its place')
    .argument('<queue>')
    .argument('<position>')
    .argument('<file>', 'the new value: its text, or under a binary schema its JSON')
    .action(async (queue: string, position: string, file: string) => {
      const text = await readEdit(file);
      const { warnings } = await run.api.call(
        'letters.keepEdit',
        { setId: await open(queue), position, text },
        run.signal,
      );
      for (const warning of warnings) run.warn('EDIT', warning);
      await run.done({ queue, position, warnings }, `The edit of ${position} is kept. Nothing was sent.`);
    });
  edits
    .command('list')
    .description('list the edits that are kept')
    .argument('<queue>')
    .action(async (queue: string) => {
      const kept = await run.api.call('letters.edits', { setId: await open(queue) }, run.signal);
      const columns: Record<string, (edit: (typeof kept)[number]) => string> = {
        LETTER: ({ position }) => position,
        'KEPT (UTC)': ({ at }) => at,
        VALUE: ({ text }) => text,
      };
      await run.list(kept, columns, 'No edit is kept for this queue.');
    });
  edits
    .command('drop')
    .description('drop kept edits, so that their letters are replayed as they are stored')
    .argument('<queue>')
    .option('--position <position>', 'the edit of this letter (repeatable)', collect)
    .option('--all', 'every edit of the queue')
    .action(async (queue: string, { position, all }: DropFlags) => {
      if ((position === undefined) === !all) throw new WeirError('INVALID_INPUT', 'Give either --position or --all.');
      const choice: LetterChoice = { positions: position };
      const dropped = await run.api.call('letters.dropEdits', { setId: await open(queue), choice }, run.signal);
      await run.done({ queue, dropped }, `Dropped ${count(dropped.length, 'edit')}.`);
    });
}
