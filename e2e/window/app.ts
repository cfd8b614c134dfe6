import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { _electron } from '@playwright/test';
import type { ElectronApplication, Locator, Page } from '@playwright/test';
import { electronApp, electronExecutable, electronFlags } from '../../build/electron-runtime.ts';
import { inProject } from '../../build/project.ts';
import { sharedPulsar } from '../servers/pulsar.ts';
import type { PulsarServer } from '../servers/pulsar.ts';

export interface Weir extends AsyncDisposable {
  app: ElectronApplication;
  page: Page;
  home: string;
  /** Uncaught errors and CSP violations of the page. */
  errors: string[];
}

/** The arguments that open a broker, and a topic on it. */
export function at(topic?: string, { serviceUrl, adminUrl }: PulsarServer = sharedPulsar()): string[] {
  return ['-c', serviceUrl, '--admin', adminUrl, ...(topic === undefined ? [] : [topic])];
}

/** Starts the built app with a data folder of its own, unless it is given one. */
export async function launchWeir(args: string[] = [], options: { home?: string } = {}): Promise<Weir> {
  const home = options.home ?? (await mkdtemp(join(tmpdir(), 'weir-window-')));
  const app = await _electron.launch({
    executablePath: await electronExecutable(),
    args: [...electronFlags(), electronApp(), '--', ...args],
    env: { ...process.env, WEIR_HOME: home, WEIR_CONNECTION: '' },
  });
  const page = await app.firstWindow();
  const errors: string[] = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('console', (message) => {
    if (message.type() === 'error') errors.push(message.text());
  });
  return {
    app,
    page,
    home,
    errors,
    async [Symbol.asyncDispose]() {
      if (!page.isClosed()) await answerQuitQuestion({ app }, 'Quit');
      await app.close();
      if (!options.home) await rm(home, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

/** Runs the command line on the window's store. */
export function runCommand(home: string, ...args: string[]): Promise<{ stdout: string }> {
  const env = { ...process.env, WEIR_HOME: home };
  return promisify(execFile)(process.execPath, [inProject('bin/weir.js'), ...args], { env });
}

export function segment(page: Page, id: number): Locator {
  return page
    .getByRole('group', { name: 'Segment graph' })
    .getByRole('button', { name: new RegExp(`^Segment ${id},`) });
}

export async function chooseZone(page: Page, zone: string): Promise<void> {
  await page.getByRole('button', { name: /^Time zone:/ }).click();
  await page.getByRole('combobox', { name: 'Time zone' }).fill(zone);
  await page.keyboard.press('Enter');
}

export function openTab(page: Page, name: string): Promise<void> {
  return page.getByRole('tab', { name }).click();
}

export async function enter(page: Page, field: string, text: string): Promise<void> {
  const input = page.getByRole('textbox', { name: field, exact: true });
  // `fill` selects through the DOM, which CodeMirror may hear of only after the key that deletes the selection.
  await input.press('ControlOrMeta+a');
  await input.fill(text);
  await input.press('Enter');
}

/** The drawn rows of a list of messages, without its header. */
export function rowsOf(page: Page, list = 'Messages'): Locator {
  return page.getByRole('grid', { name: list, exact: true }).getByRole('rowgroup').getByRole('row');
}

/** Opens the inbox on the queues of that name, since a shared broker can have more than are drawn. */
export async function findQueue(page: Page, name: string): Promise<Locator> {
  await page.getByRole('navigation').getByRole('button', { name: 'Dead letters' }).click();
  await page.getByRole('textbox', { name: 'Filter the queues' }).fill(name);
  return rowsOf(page, 'Queues');
}

/** Answers the native file dialogs, which no test can click, with this path. */
export function answerFileDialog({ app }: Weir, filePath: string): Promise<void> {
  return app.evaluate(({ dialog }, path) => {
    dialog.showSaveDialog = () => Promise.resolve({ canceled: false, filePath: path });
    dialog.showOpenDialog = () => Promise.resolve({ canceled: false, filePaths: [path] });
  }, filePath);
}

/** Answers the native question on quitting with this button. Gives what reads the text of the last such question. */
export async function answerQuitQuestion({ app }: Pick<Weir, 'app'>, button: string): Promise<() => Promise<string>> {
  const asked = await app.evaluateHandle(({ dialog }, label) => {
    const last = { detail: '' };
    dialog.showMessageBox = (...args: unknown[]) => {
      const { detail = '', buttons = [] } = args.at(-1) as Electron.MessageBoxOptions;
      last.detail = detail;
      return Promise.resolve({ response: buttons.indexOf(label), checkboxChecked: false });
    };
    return last;
  }, button);
  return () => asked.evaluate(({ detail }) => detail);
}

/** Edits the open connection so that it may change the broker. */
export async function allowWrites(page: Page): Promise<void> {
  await page.getByRole('button', { name: /^Connection:/ }).click();
  await page.getByRole('menuitem', { name: 'Edit connection…' }).click();
  await page.getByLabel('Read-only').uncheck();
  await page.getByRole('button', { name: 'Save', exact: true }).click();
  await page.getByRole('dialog').waitFor({ state: 'hidden' });
}

export async function exportLines(weir: Weir, format: 'JSON Lines' | 'CSV'): Promise<string[]> {
  const file = join(weir.home, format);
  await answerFileDialog(weir, file);
  await weir.page.keyboard.press('ControlOrMeta+e');
  const dialog = weir.page.getByRole('dialog', { name: 'Export messages' });
  await dialog.getByRole('radio', { name: format }).check();
  await dialog.getByRole('button', { name: 'Export…' }).click();
  await dialog
    .getByRole('button', { name: /^(Done|Close)$/ })
    .and(dialog.locator('footer *'))
    .click();
  return (await readFile(file, 'utf8')).trimEnd().split('\n');
}
