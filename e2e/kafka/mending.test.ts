import { createHash } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sharedKafka } from '../servers/kafka.ts';
import { builtCli } from '../support/cli.ts';
import type { Outcome } from '../support/cli.ts';
import { scratchFolder } from '../support/engine.ts';
import { plantLetters } from '../support/kafka-letters.ts';
import { freshName } from '../witnesses/kafka.ts';
import { kafkaWitness } from './support.ts';

const folder = scratchFolder();
const [witness, cli] = await Promise.all([kafkaWitness(), builtCli(folder)]);
const weir = (...args: string[]): Promise<Outcome> => cli(['-c', sharedKafka().url, ...args]).ended;

function order(n: number, amount: unknown = `${n}.50`, email = `p${n}@example.org`): string {
  return JSON.stringify({ n, amount, customer: { email } });
}

function lettersOf(...values: string[]): ReturnType<typeof plantLetters> {
  return plantLetters(
    witness,
    values.map((value) => ({ key: 'customer-1', value })),
  );
}

async function fileOf(content: string | Buffer): Promise<string> {
  const file = join(folder, freshName('edit'));
  await writeFile(file, content);
  return file;
}

describe.concurrent('mending on the command line', () => {
  test("an edit that would overtake is warned of, and a kept one goes out in its key's order", async () => {
    const { queue, copies } = await lettersOf(order(21), order(25), order(29));
    const mended = order(25, 'é');
    // As PowerShell saves it.
    const file = await fileOf(Buffer.from(`\ufeff${mended}`, 'utf16le'));
    expect((await weir('dlq', 'replay', queue, '--position', '0/1', '--edit', file)).stdout).toMatch(
      /Warning: 0\/1 will overtake 0\/0.* keep the edit and replay them together/,
    );

    await weir('dlq', 'edit', 'keep', queue, '0/1', file);
    expect((await weir('dlq', 'show', queue)).stdout).toMatch(/0\/1 +waiting, edited/);
    expect(await copies()).toEqual([]);
    const { stdout, status } = await weir('dlq', 'replay', queue, '--yes');
    expect([status, stdout]).toEqual([0, expect.stringMatching(/Edited by hand +0\/1\n/)]);
    expect(stdout).not.toContain('overtake');
    expect(await copies()).toEqual([order(21), mended, order(29)]);
    expect((await weir('dlq', 'edit', 'drop', queue, '--all')).stdout).toBe('Dropped 0 edits.\n');
  });

  test('a dropped edit is not sent, and one whose letter is gone can be dropped', async () => {
    const { queue, copies } = await lettersOf(order(1), order(2));
    const file = await fileOf('{}');
    for (const position of ['0/0', '0/1']) await weir('dlq', 'edit', 'keep', queue, position, file);
    await witness.deleteRecords(queue, 0, 1);
    const { lines } = await weir('dlq', 'edit', 'drop', queue, '--all', '--json');
    expect(lines()).toMatchObject([{ dropped: ['0/1', '0/0'] }]);
    await weir('dlq', 'replay', queue, '--yes');
    expect(await copies()).toEqual([order(2)]);
  });

  test('expressions convert and hash, a misfit holds back its key, and the audit log has no value', async () => {
    const { queue, copies } = await lettersOf(order(1), order(2, 'secret-amount'), order(3), order(4));
    const steps = [
      ['--where', 'value.customer.email != "p4@example.org"'],
      ['--compute-field', 'value.amount={"1.50": decimal("1.50"), "3.50": decimal("3.50")}[value.amount]'],
      ['--compute-field', 'value.customer.email=sha256(value.customer.email)'],
      ['--set-header', 'owner=secret-owner'],
    ].flat();
    const first = await weir('dlq', 'replay', queue, ...steps, '--yes');
    expect(first.stdout).toContain('Step 1 (value.amount) fails on 1 of 3 letters. At 0/1:');
    expect(first.stdout).toContain('1 letter will fail, and hold back 1 more of its key. 0/1 cannot be sent.');
    expect(first.stdout).toMatch(/^Plan: Replay 1 letter to/);
    expect(first.stdout).toMatch(/To send +1 of 3 letters chosen\n +Will fail +1 letter\n +Held back +1 letter\n/);
    expect(first.stdout).toMatch(
      /Chosen by +value.customer.email != "p4@example.org"\n.*"1.50".*\n.*\n.*owner to secret-owner/,
    );
    expect(first.stdout).toMatch(/\n2 failed\. Sent 1 letter\.\n$/);
    const hashed = (n: number): string => createHash('sha256').update(`p${n}@example.org`).digest('hex');
    const copy = (n: number, amount: string): string =>
      `{"n":${n},"amount":${amount},"customer":{"email":"${hashed(n)}"}}`;
    expect([first.status, await copies()]).toEqual([4, [copy(1, '1.50')]]);

    await weir('dlq', 'edit', 'keep', queue, '0/1', await fileOf(order(2, '1.50')));
    expect((await weir('dlq', 'replay', queue, ...steps, '--yes')).status).toBe(0);
    expect(await copies()).toEqual([copy(1, '1.50'), copy(2, '1.50'), copy(3, '3.50')]);

    const entries = (await weir('audit', '--json')).lines().filter(({ topic }) => queue.startsWith(String(topic)));
    expect(entries).toHaveLength(4);
    expect(entries.findLast(({ event }) => event === 'started')?.data).toMatchObject({
      input: {
        queue,
        choice: { where: 'value.customer.email != "…"' },
        steps: [
          'set value.amount to {"…": decimal("…"), "…": decimal("…")}[value.amount]',
          'set value.customer.email to sha256(value.customer.email)',
          'set the header owner',
        ],
        toSend: { count: 2, positions: ['0/1', '0/2'] },
        edited: ['0/1'],
      },
    });
    const effects = entries.filter(({ event }) => event === 'started').map(({ data }) => data);
    expect(effects).toMatchObject([{ effects: [{ after: 1 }] }, { effects: [{ after: 2 }] }]);
    expect(JSON.stringify(entries)).not.toMatch(/secret-|example\.org|customer-1|"[13]\.50/);
  });

  test('a trial takes the first letter that can go, and none behind one of its key that cannot', async () => {
    const values = ['plain text', order(1), order(2), order(3), order(4)];
    const { queue, copies } = await plantLetters(
      witness,
      values.map((value, index) => ({ key: 'aabbc'[index], value })),
    );
    const flags = [
      '--position',
      '0/0',
      '--position',
      '0/1',
      '--position',
      '0/3',
      '--position',
      '0/4',
      '--try-one',
      '--yes',
    ];
    const { status, stdout } = await weir('dlq', 'replay', queue, '--compute-field', 'value.n=value.n', ...flags);
    expect(stdout).toContain('At 0/0: Its value is plain text and not a JSON object, so there is no value.n.');
    expect([status, await copies()]).toEqual([0, [order(4)]]);
  });

  test("the nearest name is shown, and kept out of the audit log, since a map's names are data", async () => {
    const { queue } = await lettersOf('{"seen":{"ann@example.net":1}}');
    const { stdout } = await weir('dlq', 'replay', queue, '--remove-field', 'value.seen.ann', '--yes');
    expect(stdout).toContain('changes nothing. The nearest name is value.seen["ann@example.net"].');
    const log = (await weir('audit', '--json')).stdout;
    expect(log).toContain('no letter has value.seen.ann, so the step changes nothing."');
    expect(log).not.toContain('example.net');
  });

  test('a new plan names the stopped job whose steps it does not have', async () => {
    const { queue, copies } = await lettersOf(...Array.from({ length: 50 }, (_, n) => order(n)));
    const flags = ['--remove-field', 'value.customer', '--rate', '1', '--yes'];
    const running = cli(['-c', sharedKafka().url, 'dlq', 'replay', queue, ...flags]);
    await expect.poll(copies, { timeout: 30_000 }).not.toEqual([]);
    running.child.kill('SIGKILL');
    await running.ended;
    const job = /job (\S+) stopped before its end/.exec((await weir('dlq', 'replay', queue)).stdout)?.[1];
    expect((await weir('dlq', 'replay', (await lettersOf(order(1))).queue)).stdout).not.toContain('stopped before');
    expect((await weir('jobs', 'abandon', String(job))).status).toBe(0);
    expect((await weir('dlq', 'replay', queue)).stdout).not.toContain('stopped before');
  });

  test('a slip in a step or an edit is named before anything is sent', async () => {
    const { queue, copies } = await lettersOf(order(1), order(2));
    const planned = async (...args: string[]): Promise<unknown> =>
      (await weir('dlq', 'replay', queue, '--json', ...args)).lines()[0]?.warnings;
    const refused = async (...args: string[]): Promise<unknown> => {
      const { status, notices } = await weir('dlq', 'replay', queue, '--json', '--yes', ...args);
      return [status, notices()[0]?.error?.message];
    };

    expect(await planned('--set-field', 'value.customer.emial="x"', '--set-header', 'by=')).toEqual(
      expect.arrayContaining([
        'Step 1: no letter has value.customer.emial, so it is added and nothing is replaced. The nearest name is value.customer.email.',
        'Step 2 sets the header by to an empty value.',
      ]),
    );
    expect(await planned('--position', '0/0', '--edit', await fileOf('{"n": 0, "cur": USD'))).toContainEqual(
      expect.stringMatching(/^The edit of 0\/0 breaks the format\. Not valid JSON/),
    );
    expect(await refused('--set-field', 'value.amount=')).toEqual([
      2,
      'Step 1: The new value of value.amount is empty.',
    ]);
    expect(await refused('--compute-field', 'value.amount=decimal(value.amout)')).toEqual([
      2,
      'Step 1 (value.amount) fails on all 2 letters. At 0/0: No such key: amout. The nearest name is value.amount.',
    ]);
    expect(await copies()).toEqual([]);
  });

  test('the rest after a trial leaves out the trial letter, also when all are sent again', async () => {
    const values = [order(1), order(2), order(3)];
    const { queue, copies } = await lettersOf(...values);
    await weir('dlq', 'replay', queue, '--yes');
    const { stderr } = await weir('dlq', 'replay', queue, '--again', '--try-one', '--yes');
    const trial = /--after (\S+)/.exec(stderr)![1]!;
    const mistyped = await weir('dlq', 'replay', queue, '--again', '--after', trial.slice(0, -1), '--yes');
    expect([mistyped.status, mistyped.stderr]).toEqual([1, expect.stringContaining('No job has the id')]);
    const { stdout } = await weir('dlq', 'replay', queue, '--again', '--after', trial, '--yes');
    expect(stdout).toContain('Warning: 2 letters that were replayed before will be sent again.');
    expect(await copies()).toEqual([...values, ...values]);
  });

  test('a copy of ordinary messages does not call them letters', async () => {
    const [topic, target] = [await witness.createTopic(), await witness.createTopic()];
    await witness.produce({
      topic,
      messages: [order(1), order(2, 'none')].map((value) => ({ key: 'customer-7', value })),
    });
    const steps = ['--compute-field', 'value.amount=double(value.amount)', '--remove-field', 'value.nope'];
    const runs = [
      await weir('replay', topic, '--target', target, ...steps, '--yes'),
      await weir('replay', topic, '--target', target, '--key', 'customer-7', '--yes'),
      await weir('replay', topic, '--position', '0/9'),
    ];
    expect(runs.map(({ status }) => status)).toEqual([4, 0, 1]);
    expect(runs[1]?.stdout).toMatch(/Chosen by +key customer-7\n/);
    expect((await weir('audit', '--json')).stdout).not.toContain('customer-7');
    expect(runs[1]?.stdout).toContain('Sent 1 message');
    expect(runs.map(({ stdout, stderr }) => stdout + stderr).join('')).not.toMatch(/letter/i);
    expect((await witness.read(target)).map(({ value }) => String(value))).toEqual([order(1, 1.5), order(2, 'none')]);
  });
});
