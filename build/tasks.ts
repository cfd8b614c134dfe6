import { delimiter, dirname } from 'node:path';
import { handOver } from './hand-over.js';
import { inProject, say, sayFailure } from './project.ts';

// Each task loads only what it needs, so that `weir` starts quickly.
const TASKS: Record<string, (args: string[]) => Promise<unknown>> = {
  build: async (args) => (await import('./build.ts')).build(args),
  prepare: async () => (await import('./build.ts')).build(['cli', 'library']),
  package: async (args) => (await import('./packaging/package.ts')).runPackage(args),
  start: async (args) => (await import('./launch.ts')).openWindow(args),
  demo: async (args) => (await import('./launch.ts')).runDemo(args),
  weir: async (args) => (await import('./launch.ts')).runCli(args),
  lint: async () => (await import('./checks.ts')).lint(),
  test: async () => (await import('./checks.ts')).test(),
  fuzz: async (args) => {
    const { WEIR_FUZZ_RUNS = '100000' } = process.env;
    const { runTool } = await import('./tools.ts');
    const passed = await runTool('vitest', ['run', '--project=unit', 'electron/fuzz', ...args], { WEIR_FUZZ_RUNS });
    process.exitCode = Number(!passed);
  },
  bench: (args) => handOver(process.execPath, [inProject('e2e', 'bench', 'run.ts'), ...args]),
};

// Whatever a task starts as `node` must be this one, not the system's older one.
process.env.PATH = [dirname(process.execPath), process.env.PATH].join(delimiter);

const [name = '', ...args] = process.argv.slice(2);
try {
  const task = TASKS[name];
  if (task) {
    await task(args);
  } else {
    say(`There is no task "${name}". Choose from: ${Object.keys(TASKS).join(', ')}.`);
    process.exitCode = 2;
  }
} catch (error) {
  sayFailure(error);
  process.exitCode = 1;
}
