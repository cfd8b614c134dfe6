import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { rest } from '../servers/pulsar.ts';
import { expectAccessible } from './accessibility.ts';
import { at, segment } from './app.ts';
import { expect, test } from './fixtures.ts';
import { createTopic } from './topics.ts';

test('the tree gains and loses topics by itself, and works by keyboard', async ({ launch, namespace }) => {
  const first = await createTopic(namespace, 'first');
  const { page } = await launch(at());
  await expect(page.getByRole('treeitem', { name: 'public' })).toBeVisible();
  await page.keyboard.press('/');
  await page.keyboard.type(namespace);
  const topics = page.getByRole('treeitem', { level: 3 });
  await expect(topics).toHaveText([/first/]);

  await createTopic(namespace, 'second');
  await rest('PUT', `/admin/v2/persistent/${namespace}/third/partitions`, 2);
  await expect(topics).toHaveText([/first/, /second/, /third/]);
  await first.remove();
  await expect(topics).toHaveText([/second/, /third/]);

  for (const key of ['Tab', 'End', 'ArrowUp', 'Enter']) await page.keyboard.press(key);
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('second');
});

test('the palette, the shortcuts and the native menu run the same actions, and history goes both ways', async ({
  launch,
  namespace,
}) => {
  await createTopic(namespace, 'orders');
  const { app, page, home } = await launch(at());
  const palette = async (text: string, choice: RegExp) => {
    await page.keyboard.press('ControlOrMeta+k');
    await page.getByRole('combobox', { name: 'Command palette' }).fill(text);
    await expect(page.locator('[role=option][data-focused]').filter({ hasText: choice })).toBeVisible();
    await page.keyboard.press('Enter');
  };
  const tab = page.getByRole('tab', { selected: true });
  await expect(page.getByRole('heading', { name: 'Overview' })).toBeVisible();
  await palette(`${namespace} orders`, /^Topicorders/);
  await expect(segment(page, 0)).toBeVisible();
  await page.keyboard.press('ControlOrMeta+2');
  await expect(tab).toHaveText('Messages');

  await expect
    .poll(() => app.evaluate(({ Menu }) => Menu.getApplicationMenu()?.getMenuItemById('go.back')?.enabled))
    .toBe(true);
  await app.evaluate(({ Menu }) => void Menu.getApplicationMenu()?.getMenuItemById('go.back')?.click());
  await expect(tab).toHaveText('Segments');
  await palette('forward', /Forward/);
  await expect(tab).toHaveText('Messages');

  await page.keyboard.press('?');
  await expect(page.getByRole('dialog', { name: 'Keyboard shortcuts' })).toContainText('Jump to a time or id');
  await expectAccessible(page);
  await page.keyboard.press('Escape');
  await expect(page.getByRole('dialog')).toHaveCount(0);
  await palette('dark theme', /dark theme/);
  await expect(page.locator('html')).toHaveCSS('color-scheme', 'dark');
  await app.close();
  await expect((await launch([], { home })).page.locator('html')).toHaveCSS('color-scheme', 'dark');
});

test('the page has no Node, no network and no way out, and bad requests come back as values', async ({ launch }) => {
  let connections = 0;
  await using server = createServer((_request, response) => response.end()).on('connection', () => connections++);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const { app, page, errors } = await launch();
  await expect(page.getByRole('button', { name: 'Add connection' })).toBeVisible();

  const outcomes = await page.evaluate(async (target) => {
    const { weir } = window as unknown as {
      weir: { request(channel: string, input: unknown): Promise<{ failure?: { code: string } }> };
    };
    const codeOf = async (channel: string, input: unknown) => (await weir.request(channel, input)).failure?.code;
    return {
      node: 'require' in window || 'process' in window,
      fetched: await fetch(target).then(
        () => true,
        () => false,
      ),
      opened: window.open(target) !== null,
      codes: [
        await codeOf('constructor', null),
        await codeOf('copy', 7),
        await codeOf('call', { id: -1, name: 'no.such.operation', input: {} }),
        await codeOf('call', { id: -2, name: 'topic.describe', input: { topic: 7 } }),
      ],
    };
  }, url);
  expect(outcomes).toEqual({ node: false, fetched: false, opened: false, codes: Array(4).fill('INVALID_INPUT') });

  const blocked = new Set<string>();
  await page.exposeFunction('noteBlocked', (directive: string) => blocked.add(directive));
  await page.evaluate((target) => {
    const { noteBlocked } = window as unknown as { noteBlocked(this: void, directive: string): void };
    document.addEventListener('securitypolicyviolation', (event) => noteBlocked(event.effectiveDirective));
    for (const tag of ['img', 'script', 'iframe'] as const)
      document.body.appendChild(document.createElement(tag)).src = target;
  }, url);
  await expect.poll(() => [...blocked].toSorted()).toEqual(['frame-src', 'img-src', 'script-src-elem']);
  // Behind the content security policy, Chromium itself finds no host.
  const direct = app.evaluate(({ session }, target) => session.defaultSession.fetch(target).then(String, String), url);
  expect(await direct).toContain('ERR_NAME_NOT_RESOLVED');

  const refused = app.evaluate(
    ({ BrowserWindow }, target) =>
      new Promise((resolve) => {
        const contents = BrowserWindow.getAllWindows()[0]?.webContents;
        contents?.once('will-navigate', (event) => resolve(event.defaultPrevented));
        void contents?.executeJavaScript(`location.href = ${JSON.stringify(target)}`);
      }),
    url,
  );
  expect(await refused).toBe(true);
  expect(connections).toBe(0);
  expect(app.windows()).toHaveLength(1);
  expect(errors.splice(0).join()).toContain('Content Security Policy');
});
