import { readdir } from 'node:fs/promises';
import { availableParallelism, cpus } from 'node:os';
import { build } from '../../build/build.ts';
import { say } from '../../build/project.ts';
import provideWindowEnvironment from '../servers/window-setup.ts';
import type { Benchmark, Measurement } from './harness.ts';
import { formatTable } from './table.ts';

const SUFFIX = '.bench.ts';

const available = (await readdir(import.meta.dirname))
  .filter((file) => file.endsWith(SUFFIX))
  .map((file) => file.slice(0, -SUFFIX.length));
const chosen = process.argv.length > 2 ? process.argv.slice(2) : available;
const unknown = chosen.find((name) => !available.includes(name));
if (unknown !== undefined) {
  say(`There is no benchmark "${unknown}". Choose from: ${available.join(', ')}.`);
  process.exit(2);
}

await build();
const tearDown = await provideWindowEnvironment();
const measurements: Measurement[] = [];
for (const name of chosen) {
  say(`Measuring ${name}`);
  try {
    const { default: benchmark } = (await import(`./${name}${SUFFIX}`)) as { default: Benchmark };
    for await (const measurement of await benchmark()) measurements.push(measurement);
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  }
}
await tearDown();
console.log(`\n${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.versions.node}\n`);
console.log(formatTable(measurements));
