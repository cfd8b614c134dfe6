import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { freePort } from '../../electron/sandbox/ports.ts';
import { brokerInventory, freshNamespace, rest, sharedPulsar } from '../servers/pulsar.ts';
import { builtCli, sharedPulsarFlags } from '../support/cli.ts';
import { scratchFolder } from '../support/engine.ts';
import { createTopic } from '../support/pulsar-topics.ts';
import { eventually } from './support.ts';

const folder = scratchFolder();
const start = await builtCli(folder);
const topic = await createTopic(await freshNamespace(), 'scalable');
const segments = (min: number) => `{check: segments, topic: "${topic}", min: ${min}}`;

async function fileOf(name: string, ...checks: string[]): Promise<string> {
  const file = join(folder, `${name}.yaml`);
  await writeFile(file, `checks:\n${checks.map((check) => `  - ${check}\n`).join('')}`);
  return file;
}

describe.concurrent('weir check', () => {
  test('ends with 0 when every check passes', async () => {
    const { status, stdout } = await start([...sharedPulsarFlags(), 'check', await fileOf('good', segments(1))]).ended;
    expect([status, stdout]).toEqual([
      0,
      `ok    segments ${topic}\n      It has 1 active segment.\n\n1 passed, 0 failed\n`,
    ]);
  });

  test('prints a line for each check in order, writes JUnit, ends with 1, and probes nothing without --yes', async () => {
    const namespace = await freshNamespace();
    const probe = `{check: probe, name: "<a> & b", prefix: ${namespace}/p}`;
    const file = await fileOf('mixed', probe, segments(2), segments(1));
    const run = await start([...sharedPulsarFlags(), 'check', file, '--json', '--junit', `${file}.xml`]).ended;
    expect(run).toMatchObject({ status: 1, stderr: '' });
    expect(run.lines()).toMatchObject([
      { name: '<a> & b', passed: false, detail: expect.stringMatching(/needs --yes.*Creates: topic:/), line: 2 },
      { passed: false, detail: 'It has 1 active segment, fewer than 2.', error: null, topic },
      { passed: true },
    ]);
    expect(await readFile(`${file}.xml`, 'utf8')).toContain('tests="3" failures="1" errors="1"');
    expect(await brokerInventory(namespace)).toEqual({});
  });

  test('ends with 2 and every mistake before it needs a connection', async () => {
    const file = await fileOf('wrong', '{check: segmnets, topic: t, min: 1}', '{check: probe, mesages: 1}');
    const { status, stdout, stderr } = await start(['check', file]).ended;
    expect([status, stdout]).toEqual([2, '']);
    expect(stderr).toContain(`${file}:2:13: "segmnets" is not a kind of check. Did you mean "segments"?\n`);
    expect(stderr).toContain(`${file}:3:20: "mesages" is not a field of the probe check. Did you mean "messages"?\n`);
  });

  test('does not write its report over a check file', async () => {
    const file = await fileOf('kept', segments(1));
    expect((await start(['check', '--junit', file, 'report.xml']).ended).status).toBe(2);
    expect(await readFile(file, 'utf8')).toContain('segments');
  });

  test('fails every check, with the cause, when the broker cannot be reached', async () => {
    const port = await freePort();
    const file = await fileOf('away', segments(1), '{check: probe}');
    const run = await start([
      '-c',
      `pulsar://127.0.0.1:${port}`,
      '--admin',
      `http://127.0.0.1:${port}`,
      'check',
      file,
      '--json',
    ]).ended;
    const unreachable = { passed: false, error: { code: 'CONNECT_FAILED' } };
    expect([run.status, run.lines()]).toMatchObject([1, [unreachable, unreachable]]);
  });

  test('is refused a probe by a read-only connection, which the audit log records', async () => {
    const [namespace, env] = [await freshNamespace(), { WEIR_HOME: join(folder, 'guarded') }];
    const weir = (...args: string[]) => start([...args, '--json'], env).ended;
    await weir('connection', 'add', 'prod', sharedPulsar().serviceUrl, '--admin', sharedPulsar().adminUrl);
    const run = await weir(
      '-c',
      'prod',
      'check',
      await fileOf('guarded', `{check: probe, prefix: ${namespace}/p}`),
      '--yes',
    );
    expect([run.status, run.lines()]).toMatchObject([1, [{ passed: false, error: { code: 'READ_ONLY' } }]]);
    expect((await weir('audit')).lines()).toMatchObject([{ event: 'refused', action: 'checks.probe' }]);
    expect(await brokerInventory(namespace)).toEqual({});
  });

  test('removes the scratch topic when Ctrl-C stops a probe', async () => {
    const namespace = await freshNamespace();
    const file = await fileOf('stopped', `{check: probe, prefix: ${namespace}/p, messages: 1000}`);
    const run = start([...sharedPulsarFlags(), 'check', file, '--yes', '--json']);
    await eventually(async () => expect(await rest('GET', `/admin/v2/scalable/${namespace}`)).not.toEqual([]));
    run.child.kill('SIGINT');
    expect([(await run.ended).status, run.lines()]).toMatchObject([
      1,
      [{ passed: false, error: { code: 'CANCELLED' } }],
    ]);
    expect(run.stdout).toContain(`Removed topic://${namespace}/p-`);
    expect(await brokerInventory(namespace)).toEqual({});
  });
});
