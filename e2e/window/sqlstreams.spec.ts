import type { Locator, Page } from '@playwright/test';
import { startPostgres } from '../servers/postgres.ts';
import { Installation, openSql } from '../witnesses/sqlstreams.ts';
import { expectAccessible } from './accessibility.ts';
import { openTab, rowsOf } from './app.ts';
import { expect, test } from './fixtures.ts';

const button = (within: Page | Locator, name: string | RegExp) => within.getByRole('button', { name, exact: true });

test('a SQL stream shows ranked heads, groups, a blocking transaction and dead letters, and redrives after its opt-in', async ({
  launch,
}) => {
  await using server = await startPostgres();
  await using sql = await openSql(server.url);
  const stream = await (await Installation.create(sql, 'released', 'shop')).stream({ name: 'devices' });
  await stream.produce([
    { key: 'dev-1', version: 2, rank: '9007199254740993', payload: '{"fw":"2.0"}' },
    { key: 'dev-1', version: 1, rank: '9007199254740999', payload: '{"fw":"1.9"}' },
    { key: 'dev-2', payload: '{"fw":"bad","serial":9007199254740993}' },
  ]);
  await stream.moveCursor('cache', 3);
  await stream.attach('cache');
  await stream.fail('cache', '3', ['registry timed out', 'connection reset', 'unknown firmware "bad"']);
  const { page } = await launch(['-c', server.url, stream.name]);
  const dialog = page.getByRole('dialog');

  await test.step('heads', async () => {
    await openTab(page, 'Keys');
    await expect(rowsOf(page, 'Keys')).toHaveText([/^dev-129007199254740993.*"2\.0"/, /^dev-210.*9007199254740993/]);
    await rowsOf(page, 'Keys').first().click();
    await expect(rowsOf(page, 'History')).toHaveText([/0\/219007199254740999$/, /0\/1head29007199254740993$/]);
  });

  await test.step('the group, and the transaction that holds it back', async () => {
    await using report = await openSql(`${server.url}?application_name=nightly`);
    await report.run('BEGIN; CREATE TABLE totals ()');
    await stream.produce([{ payload: '{}' }]);
    await openTab(page, 'Consumers');
    await page.getByRole('row', { name: /cache/ }).click();
    await expect(page.getByRole('complementary', { name: 'Consumer group' })).toContainText(
      /Committed id\s*3.*Dead letters\s*1/,
    );
    await expectAccessible(page);
    await openTab(page, 'Transactions');
    await expect(page.getByRole('table', { name: 'Open transactions' })).toContainText(
      /\(nightly\).*idle in transaction.*stalls cache/,
    );
  });

  await test.step('dead letters', async () => {
    await button(page.getByRole('navigation'), 'Dead letters').click();
    await rowsOf(page, 'Queues').filter({ hasText: 'devices:dead:cache' }).click();
    await rowsOf(page, 'Letters').click();
    const attempts = page.getByRole('list', { name: 'Attempts' }).getByRole('listitem');
    await expectAccessible(page);
    await expect(attempts).toHaveText([
      /Try 1.*registry timed out/,
      /Try 2.*connection reset/,
      /Try 3.*unknown firmware/,
    ]);

    await page.getByRole('button', { name: /^Connection:/ }).click();
    await page.getByRole('menuitem', { name: 'Edit connection…' }).click();
    await page.getByLabel('Read-only').uncheck();
    await page.getByLabel(/^Allow writes that sqlstreams does not support/).check();
    await button(dialog, 'Save').click();
    await button(page, 'Replay 1 letter…').click();
    await expect(dialog.getByRole('list', { name: 'Warnings' })).toContainText(
      'Unsupported. sqlstreams does not support a redrive',
    );
    await button(dialog, 'Replay').click();
    await expect(dialog).toContainText('Handed 1 letter back to cache.');
    expect(await server.psql(`SELECT status, attempts FROM ${stream.table('exception_queue')}`)).toBe('ready|0\n');
  });
});
