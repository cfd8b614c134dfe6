import { Option } from 'commander';
import type { Command } from 'commander';
import { text as readText } from 'node:stream/consumers';
import { kindOfUrl } from '../../../shared/model/broker-kind.ts';
import { CONNECTION_COLOURS, loginKindOf } from '../../../shared/model/connection.ts';
import { EXIT_STATUS_BY_CODE, WeirError } from '../../../shared/model/errors.ts';
import { SECRET_NAMES, SECRET_SLOTS } from '../../../shared/model/secrets.ts';
import type { Secrets } from '../../../shared/model/secrets.ts';
import { splitCredentials } from '../../../shared/model/url-credentials.ts';
import { accessHelp, Flags, SECRET_FLAGS } from '../connection-flags.ts';
import { collect } from '../invocation.ts';
import type { Invocation, ProfileInput } from '../invocation.ts';
import { inertJson, print, printJson } from '../terminal.ts';

interface ProfileOptions {
  namespace?: string[];
  allowWrites?: boolean;
  readOnly?: boolean;
  refuseUnsupportedWrites?: boolean;
  label?: string;
  colour?: ProfileInput['colour'];
}

interface EditOptions extends ProfileOptions {
  rename?: string;
  url?: string;
  removeToken?: boolean;
  removeLogin?: boolean;
  removeTls?: boolean;
  removeTunnel?: boolean;
}

interface ImportOptions extends ProfileOptions {
  name?: string;
  servers?: string;
  dryRun?: boolean;
}

function addProfileOptions(command: Command): Command {
  return command
    .option('-n, --namespace <name>', 'a namespace to show even if it cannot be listed (repeatable)', collect)
    .option('--label <text>', 'a word shown with it, such as production; empty for none')
    .addOption(new Option('--colour <name>', "the label's colour").choices(CONNECTION_COLOURS))
    .option('--allow-writes', 'let Weir change the broker through this connection')
    .option('--refuse-unsupported-writes', 'take back --allow-unsupported-writes')
    .option('--read-only', 'refuse every change (the default for a new connection)');
}

function addSavingOptions(command: Command): Command {
  for (const flag of Object.values(SECRET_FLAGS)) command.addOption(new Option(`--${flag}-stdin`).hideHelp());
  return addProfileOptions(command);
}

function withFlags(run: Invocation, base: ProfileInput, options: ProfileOptions): ProfileInput {
  const { namespace, allowWrites, readOnly, label, colour } = options;
  if (allowWrites && readOnly) throw new WeirError('INVALID_INPUT', 'Choose --allow-writes or --read-only, not both.');
  return {
    ...base,
    ...run.profileFromFlags(base, options),
    ...(label !== undefined && { label: label.trim() || undefined }),
    ...(colour && { colour }),
    ...(namespace && { namespaces: namespace }),
    ...(options.refuseUnsupportedWrites && { allowUnsupportedWrites: undefined }),
    ...((allowWrites || readOnly) && { readOnly: !allowWrites }),
  };
}

/** Without a keychain a held secret would be gone when this command ends. */
async function requireKeychain(run: Invocation, what: string, flag: string): Promise<void> {
  if ((await run.api.call('secrets.keychain', {})).available) return;
  throw new WeirError('INVALID_INPUT', `This computer has no keychain to keep the ${what} in.`, {
    hint: `Use --${flag}-env, --${flag}-file or --${flag}-command.`,
  });
}

async function readSecrets(run: Invocation, options: ProfileOptions): Promise<Secrets> {
  const flags = new Flags(options);
  const [slot, another] = SECRET_SLOTS.filter((one) => flags.isSet(`${SECRET_FLAGS[one]}-stdin`));
  if (!slot) return {};
  if (another)
    throw new WeirError('INVALID_INPUT', 'Stdin gives one secret. Add the next with `weir connection edit`.');
  await requireKeychain(run, SECRET_NAMES[slot], SECRET_FLAGS[slot]);
  const secret = (await readText(process.stdin)).trim();
  if (secret === '') throw new WeirError('INVALID_INPUT', `Stdin gave no ${SECRET_NAMES[slot]}.`);
  return { [slot]: secret };
}

async function save(
  run: Invocation,
  base: ProfileInput,
  options: ProfileOptions,
  basedOn?: ProfileInput,
): Promise<void> {
  const profile = withFlags(run, base, options);
  const { username, password } = splitCredentials(profile.url);
  if (password !== undefined) await requireKeychain(run, "URL's password", 'password');
  else if (username !== undefined && profile.login?.kind !== 'password') {
    const kind = kindOfUrl(profile.url, await run.api.call('brokers.list', {}));
    if (kind?.logins.includes('token')) await requireKeychain(run, "URL's token", 'token');
  }
  const secrets = await readSecrets(run, options);
  const saved = await run.api.call('connections.save', { profile, secrets, replaces: basedOn?.name, basedOn });
  await run.done(saved, `Saved "${saved.name}"${saved.readOnly ? ', read-only' : ''}.`);
}

async function edit(run: Invocation, name: string, options: EditOptions): Promise<void> {
  const saved = await run.saved(name);
  const base = {
    ...saved,
    name: options.rename ?? name,
    url: options.url ?? saved.url,
    ...((options.removeToken ?? options.removeLogin) && { token: undefined }),
    ...(options.removeLogin && { login: undefined }),
    ...(options.removeTls && { tls: undefined }),
    ...(options.removeTunnel && { tunnel: undefined }),
  };
  await save(run, base, options, saved);
}

async function importFile(run: Invocation, file: string, options: ImportOptions): Promise<void> {
  const { name, servers, dryRun } = options;
  const found = await run.api.call('connections.read', { file: run.api.grantFile(file, 'read'), servers });
  if (name !== undefined && found.length > 1) {
    throw new WeirError('INVALID_INPUT', `--name is for one connection, and the file has ${found.length}.`);
  }
  const profiles = found.map(({ profile }) => withFlags(run, { ...profile, name: name ?? profile.name }, options));
  if (profiles.some(({ url }) => url.endsWith('://'))) {
    throw new WeirError('INVALID_INPUT', `${file} names no servers.`, { hint: 'Give them with --servers HOST:PORT.' });
  }
  const saved = dryRun ? profiles : await run.api.call('connections.import', { profiles });
  for (const [index, profile] of saved.entries()) {
    const { notes } = found[index]!;
    const outcome = `${dryRun ? 'Would save' : 'Saved'} "${profile.name}" for ${profile.url}${profile.readOnly ? ', read-only' : ''}.`;
    await run.done({ ...profile, notes }, outcome);
    if (!run.options.json) for (const line of notes) await run.done({}, `  ${line}`);
  }
}

async function exportTo(run: Invocation, names: string[], file: string | undefined): Promise<void> {
  const target = file === undefined ? undefined : run.api.grantFile(file, 'write');
  const exported = await run.api.call('connections.export', { names, file: target });
  const count = exported.connections.length;
  if (file !== undefined) return run.done({ file, count }, `Wrote ${count} to ${file}, without secrets.`);
  if (run.options.json) return printJson([exported]);
  return print(`${JSON.stringify(exported, null, 2).split('\n').map(inertJson).join('\n')}\n`);
}

export function addConnectionCommands(program: Command, run: Invocation): void {
  const { api, signal } = run;
  const connection = program.command('connection').description('keep connections, which the window shares');
  connection.addHelpText('afterAll', accessHelp);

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
          LOGIN: (profile) => loginKindOf(profile) ?? 'none',
          TUNNEL: ({ tunnel }) => (tunnel ? `${tunnel.kind} ${tunnel.host}` : ''),
          ACCESS: ({ readOnly }) => (readOnly ? 'read-only' : 'writes allowed'),
        },
        'No saved connections. Add one with `weir connection add NAME URL`.',
      );
    });

  const add = connection.command('add').description('save a connection').argument('<name>').argument('<url>');
  addSavingOptions(add).action((name: string, url: string, options: ProfileOptions) =>
    save(run, { name, url }, options),
  );

  addSavingOptions(connection.command('edit').description('change what the flags name').argument('<name>'))
    .option('--rename <name>')
    .option('--url <url>')
    .option('--remove-login', 'connect without signing in')
    .addOption(new Option('--remove-token').hideHelp())
    .option('--remove-tls', 'forget the TLS files and exceptions')
    .option('--remove-tunnel', 'connect directly')
    .action((name: string, options: EditOptions) => edit(run, name, options));

  addProfileOptions(connection.command('import').argument('<file>'))
    .description("save from Pulsar's client.conf, Kafka's client properties, a NATS context or an export")
    .option('--name <name>', "default: the file's")
    .option('--servers <host:port,...>', 'instead of those in the file')
    .option('--dry-run', 'show what would be saved')
    .action((file: string, options: ImportOptions) => importFile(run, file, options));

  connection
    .command('export')
    .description('print saved connections as JSON, without their secrets')
    .argument('[names...]', 'default: all')
    .option('--file <path>', 'write them there instead')
    .action((names: string[], { file }: { file?: string }) => exportTo(run, names, file));

  connection
    .command('remove')
    .description('remove a saved connection, and its secrets from the keychain')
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
