import { clipboard, dialog, nativeTheme } from 'electron';
import type { BrowserWindow } from 'electron';
import { z } from 'zod';
import { MENU_NAMES, WINDOW_FAULT_KINDS } from '../../shared/contract/bridge.ts';
import type { ChannelName, Channels, FileChoice, Launch } from '../../shared/contract/bridge.ts';
import { InvalidInputError, validate } from '../../shared/input/validate.ts';
import { errorTraceSchema } from '../../shared/model/error-trace-schema.ts';
import { WeirError } from '../../shared/model/errors.ts';
import type { GrantedFile } from '../../shared/model/granted-file.ts';
import { settingsSchema } from '../../shared/model/settings.ts';
import { splitCredentials } from '../../shared/model/url-credentials.ts';
import { createEngine } from '../engine/api/engine.ts';
import type { Engine, EngineClient } from '../engine/api/engine.ts';
import { Log } from '../log/log.ts';
import { logWindowFault } from './app-log.ts';
import { Exchange } from './exchange.ts';
import type { ExchangeClient } from './exchange.ts';
import { showMenu } from './menu.ts';
import { notify } from './notify.ts';
import { askBeforeClosing } from './quit-guard.ts';

const log = new Log('shell');

export interface ShellServices {
  answer(channel: unknown, input: unknown): Promise<unknown>;
  close(): Promise<void>;
}

const id = z.number().int();
const label = z.string().max(500);
const request = z.object({ id, name: label, input: z.unknown() });
const fileChoice = z.object({
  title: label,
  extensions: z.array(label).max(20),
  saveAs: label.optional(),
  suggested: z.string().max(4096).optional(),
});

const INPUTS: { [Name in ChannelName]: z.ZodType<Channels[Name]['input']> } = {
  call: request,
  open: request,
  pull: id,
  cancel: id,
  launch: z.null(),
  menu: z.object({
    topicNoun: label,
    entries: z
      .array(z.object({ id: label, label, menu: z.enum(MENU_NAMES), shortcut: label.optional(), enabled: z.boolean() }))
      .max(500),
  }),
  theme: settingsSchema.shape.theme,
  logFault: z.object({ kind: z.enum(WINDOW_FAULT_KINDS), error: errorTraceSchema }),
  copy: z.string(),
  notify: z.object({ title: label, body: label }),
  chooseFile: fileChoice,
  choosePath: fileChoice,
};

/** A handler with nothing to tell returns nothing. */
type ShellReply<Result> = [Result] extends [null] ? unknown : Result | Promise<Result>;
type ShellHandlers = {
  [Name in ChannelName]: (input: Channels[Name]['input']) => ShellReply<Channels[Name]['result']>;
};

function isChannel(name: unknown): name is ChannelName {
  return typeof name === 'string' && Object.hasOwn(INPUTS, name);
}

function dispatch<Name extends ChannelName>(
  handlers: Pick<ShellHandlers, Name>,
  channel: Name,
  input: unknown,
): unknown {
  const { data, invalid } = validate<Channels[Name]['input']>(INPUTS[channel], input);
  if (invalid) throw new InvalidInputError(invalid, input);
  return handlers[channel](data);
}

async function choosePath(
  window: BrowserWindow,
  { title, extensions, saveAs, suggested }: FileChoice,
): Promise<string | null> {
  const known = extensions.length > 0 ? [{ name: extensions.join(', '), extensions }] : [];
  const filters = [...known, { name: 'All files', extensions: ['*'] }];
  if (saveAs === undefined) {
    const { filePaths } = await dialog.showOpenDialog(window, {
      title,
      filters,
      ...(suggested && { defaultPath: suggested }),
      properties: ['openFile'],
    });
    return filePaths[0] ?? null;
  }
  const { canceled, filePath } = await dialog.showSaveDialog(window, {
    title,
    filters,
    defaultPath: saveAs,
    properties: ['showOverwriteConfirmation', 'createDirectory'],
  });
  return canceled ? null : filePath;
}

/** The path comes from the system's dialog, which the page cannot answer. */
async function chooseFile(
  window: BrowserWindow,
  client: EngineClient,
  choice: FileChoice,
): Promise<GrantedFile | null> {
  const path = await choosePath(window, choice);
  return path === null ? null : client.grantFile(path, choice.saveAs === undefined ? 'read' : 'write');
}

/** One load of the page, and its session. */
interface Page {
  client: EngineClient;
  exchange: Exchange;
}

function openPage(engine: Engine): Page {
  const client = engine.client();
  return { client, exchange: new Exchange(client as ExchangeClient) };
}

/** A URL may hold a password, so the page gets only the name of the connection that is made from it. */
async function attachLaunchUrl(engine: Engine, launch: Launch): Promise<Launch> {
  const { connection: url, adminUrl } = launch;
  if (url === undefined || !/@|password=/.test(url)) return launch;
  const client = engine.client();
  try {
    if ((await client.call('connections.list', {})).some(({ name }) => name === url)) return launch;
    const name = splitCredentials(url).url.slice(0, 300);
    return {
      ...launch,
      connection: (await client.call('connections.attach', { profile: { name, url, adminUrl } })).name,
    };
  } finally {
    await client.close();
  }
}

/** Starts the engine, and answers the window's requests. */
export function startServices(window: BrowserWindow, launch: Launch): ShellServices {
  const engine = createEngine({});
  askBeforeClosing(window, () => engine.runningJobs());
  let launched: Promise<Launch> | undefined;
  let page: Page | undefined;
  const currentPage = (): Page => (page ??= openPage(engine));
  const current = (): Exchange => currentPage().exchange;

  const handlers: ShellHandlers = {
    call: (input) => current().call(input),
    open: (input) => current().open(input),
    pull: (input) => current().pull(input),
    cancel: (input) => current().cancel(input),
    launch: () => (launched ??= attachLaunchUrl(engine, launch)),
    menu: (bar) => showMenu(window, bar),
    theme: (theme) => (nativeTheme.themeSource = theme),
    logFault: logWindowFault,
    copy: (text) => clipboard.writeText(text),
    notify: (news) => notify(window, news),
    chooseFile: (choice) => chooseFile(window, currentPage().client, choice),
    choosePath: (choice) => choosePath(window, choice),
  };

  // Whatever a page started, other than a job, ends with it, also when it crashes or is loaded again.
  const endPage = (): void => {
    page?.exchange.close().catch(log.drop("Could not close a page's session"));
    page = undefined;
  };
  window.webContents.on('did-navigate', endPage).on('render-process-gone', endPage).on('destroyed', endPage);

  return {
    async answer(channel, input) {
      if (!isChannel(channel)) throw new WeirError('INVALID_INPUT', `There is no channel ${String(channel)}`);
      return (await dispatch(handlers, channel, input)) ?? null;
    },
    close: () => engine.close(),
  };
}
