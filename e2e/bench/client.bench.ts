import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { peerCommand } from '../pulsar-client/java.ts';
import { freshNamespace, rest, sharedPulsar } from '../servers/pulsar.ts';
import { type Measurement, median, type ProcessRun, repeat, timeProcess } from './harness.ts';

const COUNT = 1_000_000;
const SEGMENTS = 4;
const RUNS = 3;
const WORKLOAD = fileURLToPath(new URL('./client-workload.ts', import.meta.url));

type Run = (mode: string, topic: string) => Promise<ProcessRun>;

function runner(program: string, args: string[]): Run {
  return (mode, topic) =>
    timeProcess(program, [...args, sharedPulsar().serviceUrl, mode, topic, String(COUNT), randomUUID()]);
}

/** Whole processes, ours and Java's in turn, each with its client's default settings. */
export default async function* clientBenchmark(): AsyncGenerator<Measurement> {
  const java = await peerCommand();
  const [ours, theirs] = [runner(process.execPath, [WORKLOAD]), runner(java.program, [...java.args, 'Throughput'])];
  const namespace = await freshNamespace();

  async function withTopic<T>(use: (topic: string) => Promise<T>): Promise<T> {
    const name = `${namespace}/${randomUUID()}`;
    await rest('PUT', `/admin/v2/scalable/${name}?numInitialSegments=${SEGMENTS}`, {});
    return use(`topic://${name}`).finally(() => rest('DELETE', `/admin/v2/scalable/${name}?force=true`));
  }

  async function compare(what: string, measure: (run: Run) => Promise<ProcessRun>): Promise<Measurement> {
    const pairs = await repeat(RUNS, async () => [await measure(ours), await measure(theirs)] as const);
    if (pairs.some(([a, b]) => a.stdout !== b.stdout))
      throw new Error(`${what}: the two clients moved different bytes`);
    const seconds = (side: 0 | 1): number => median(pairs.map((pair) => pair[side].milliseconds)) / 1000;
    return {
      measure: `${what}, ${COUNT.toLocaleString('en')} messages`,
      unit: 's',
      ours: seconds(0),
      peer: { name: 'Java V5 client', value: seconds(1) },
      aim: { ratioAtMost: 1 },
    };
  }

  yield await compare('Produce', (run) => withTopic((topic) => run('produce', topic)));
  yield* await withTopic(async (topic) => {
    await theirs('produce', topic);
    return [
      await compare('Stream consumer', (run) => run('stream', topic)),
      await compare('Queue consumer', (run) => run('queue', topic)),
      await compare('Checkpoint consumer', (run) => run('checkpoint', topic)),
    ];
  });
}
