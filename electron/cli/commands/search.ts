import type { Command } from 'commander';
import { describeTypes } from '../../../shared/model/search.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { nothingFound, reportHoles } from '../coverage.ts';
import type { Invocation } from '../invocation.ts';
import { addOutputOptions, printSearch } from './read.ts';
import type { OutputOptions } from './read.ts';
import { addSearchOptions, EXACT_HELP, toSearch } from './search-options.ts';
import type { SearchOptions } from './search-options.ts';

export function addSearchCommands(program: Command, run: Invocation): void {
  const { api, signal } = run;
  const search = program.command('search').description('keep searches, which the window shares');

  search
    .command('list')
    .description('list saved searches')
    .action(async () => {
      await run.list(
        await api.call('searches.list', {}),
        {
          NAME: ({ name }) => name,
          TOPICS: (saved) => saved.search.topics.join(' '),
          CRITERIA: (saved) => JSON.stringify(saved.search.criteria),
        },
        'No saved searches.',
      );
    });

  const save = search.command('save').description('save a search').argument('<name>').argument('<topics...>');
  save.option('--uncommitted', 'also aborted and open messages, and those that an open transaction holds back');
  addSearchOptions(save).action(async (name: string, topics: string[], options: SearchOptions & OutputOptions) => {
    await api.call('searches.save', {
      name,
      search: { ...toSearch(topics, options), uncommitted: options.uncommitted },
    });
    await run.done({ saved: name }, `Saved "${name}".`);
  });

  const runSaved = search.command('run').description('run a saved search, as `read` would').argument('<name>');
  addOutputOptions(runSaved).option('--exact', EXACT_HELP);
  runSaved.action(async (name: string, options: OutputOptions & Pick<SearchOptions, 'exact'>) => {
    const saved = (await api.call('searches.list', {})).find((other) => other.name === name)?.search;
    if (!saved) throw new WeirError('NOT_FOUND', `No saved search is named "${name}".`);
    const live = saved.order === 'live' ? { from: 'latest', to: undefined } : {};
    const resumed = options.resume === undefined ? {} : { from: undefined, to: undefined };
    await printSearch(run, { ...saved, ...live, ...resumed, exact: options.exact ?? saved.exact }, options);
  });

  search
    .command('remove')
    .description('remove a saved search')
    .argument('<name>')
    .action(async (name: string) => {
      await api.call('searches.remove', { name });
      await run.done({ removed: name }, `Removed "${name}".`);
    });

  search
    .command('fields')
    .description('list the fields that a filter can use, from the newest messages')
    .argument('<topic>')
    .action(async (topic: string) => {
      const { fields, coverage } = await api.call(
        'fields.sample',
        { connection: await run.connection(), topic },
        signal,
      );
      await run.list(fields, { FIELD: ({ path }) => path, TYPE: describeTypes }, nothingFound('fields', coverage));
      reportHoles(run, coverage);
    });
}
