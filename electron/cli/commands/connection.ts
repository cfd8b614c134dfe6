import { text as readText } from 'node:stream/consumers';
import { Option } from 'commander';
import type { Command } from 'commander';
import { CONNECTION_COLOURS } from '../../../shared/model/connection.ts';
import { EXIT_STATUS_BY_CODE, WeirError } from '../../../shared/model/errors.ts';
import { collect } from '../invocation.ts';
import type { Invocation, ProfileInput } from '../invocation.ts';

interface ProfileOptions {
  tokenStdin?: boolean;
  namespace?: string[];
  allowWrites?: boolean;
  readOnly?: boolean;
  label?: string;
  colour?: ProfileInput['colour'];
}

function addProfileOptions(command: Command): Command {
  return command
    .option('--token-stdin', 'read the token from stdin and keep it in the OS keychain')
    .option('-n, --namespace <name>', 'a namespace to show even if it cannot be listed (repeatable)', collect)
    .option('--label <text>', 'a word shown with it, such as production; empty for none')
    .addOption(new Option('--colour <name>', "the label's colour").choices(CONNECTION_COLOURS))
    .option('--allow-writes', 'let Weir change the broker through this connection')
    .option('--read-only', 'refuse every change (the default for a new connection)');
}

async function save(run: Invocation, base: ProfileInput, options: ProfileOptions, replaces?: string): Promise<void> {
  const { tokenStdin, namespace, allowWrites, readOnly, label, colour } = options;
  if (allowWrites && readOnly) throw new WeirError('INVALID_INPUT', 'Choose --allow-writes or --read-only, not both.');
  if (tokenStdin && !(await run.api.call('secrets.keychain', {})).available) {
    throw new WeirError('INVALID_INPUT', 'This computer has no keychain to keep the token in.', {
      hint: 'Use --token-env, --token-file or --token-command.',
    });
  }
  const profile: ProfileInput = {
    ...base,
    ...run.profileFromFlags(base),
    ...(tokenStdin && { token: { kind: 'held' } }),
    ...(label !== undefined && { label: label.trim() || undefined }),
    ...(colour && { colour }),
    ...(namespace && { namespaces: namespace }),
    ...((allowWrites || readOnly) && { readOnly: !allowWrites }),
  };
  const secrets = tokenStdin ? { token: (await readText(process.stdin)).trim() } : undefined;
  const saved = await run.api.call('connections.save', { profile, secrets, replaces });
  await run.done(saved, `Saved "${saved.name}"${saved.readOnly ? ', read-only' : ''}.`);
}

export function addConnectionCommands(program: Command, run: Invocation): void {
  const { api, signal } = run;
  const connection = program.command('connection').description('keep connections, which the window shares');

  connection
    .command('list')
    .description('list saved connections')
    .action(async () => {
      await run.list(
        await api.call('connections.list', {}),
        {
          NAME: ({ name }) => name,
          LABEL: ({ label }) => label ?? '',
          URL: ({ url }) => url,
          ADMIN: ({ adminUrl }) => adminUrl ?? 'default',
          TOKEN: ({ token }) => token?.kind ?? 'none',
          ACCESS: ({ readOnly }) => (readOnly ? 'read-only' : 'writes allowed'),
        },
        'No saved connections. Add one with `weir connection add NAME URL`.',
      );
    });

  const add = connection.command('add').description('save a connection').argument('<name>').argument('<url>');
  addProfileOptions(add).action((name: string, url: string, options: ProfileOptions) =>
    save(run, { name, url }, options),
  );

  addProfileOptions(connection.command('edit').description('change what the flags name').argument('<name>'))
    .option('--rename <name>')
    .option('--url <url>')
    .option('--remove-token', 'connect without a token')
    .action(
      async (name: string, options: ProfileOptions & { rename?: string; url?: string; removeToken?: boolean }) => {
        const saved = await run.saved(name);
        const token = options.removeToken ? undefined : saved.token;
        await save(
          run,
          { ...saved, name: options.rename ?? name, url: options.url ?? saved.url, token },
          options,
          name,
        );
      },
    );

  connection
    .command('remove')
    .description('remove a saved connection, and its token from the keychain')
    .argument('<name>')
    .action(async (name: string) => {
      await api.call('connections.remove', { connection: name });
      await run.done({ removed: name }, `Removed "${name}".`);
    });

  connection
    .command('test')
    .description('try each step of connecting, and say which fails')
    .argument('[name|url]', 'default: the one given by -c')
    .action(async (target: string | undefined) => {
      const steps = await api.call('connections.test', await run.draft(target), signal);
      await run.list(
        steps,
        { STEP: ({ name }) => name, OUTCOME: ({ outcome }) => outcome, DETAIL: ({ detail }) => detail },
        '',
      );
      const failure = steps.find(({ outcome }) => outcome === 'failed')?.failure;
      if (failure) run.status = EXIT_STATUS_BY_CODE[failure.code];
    });
}
