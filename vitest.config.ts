import { defineConfig } from 'vitest/config';

const testsOf = (broker: string): string[] => [`e2e/${broker}/*.test.ts`, `e2e/conformance/${broker}.test.ts`];
/** Their servers start in a moment, so each file has its own. */
const LIGHT_BROKERS = ['nats', 'sqlstreams'];

const IN_MEMORY = 'e2e/model/*.test.ts';

const withServer = {
  // A file may start a broker and a witness of its own, so few run at once. Each keeps to its own namespaces.
  maxWorkers: 3,
  sequence: { groupOrder: 1 },
  // Node runs the TypeScript itself, as it does in the engine's workers, and shares its compile cache with them.
  experimental: { viteModuleRunner: false },
  testTimeout: 120_000,
  hookTimeout: 240_000,
  expect: { poll: { timeout: 20_000, interval: 100 } },
};

export default defineConfig({
  test: {
    reporters: ['default', './build/skip-reporter.ts'],
    projects: [
      {
        test: {
          name: 'unit',
          include: ['{build,electron,renderer,shared}/**/*.test.{ts,tsx}', IN_MEMORY],
          testTimeout: 30_000,
          // Vitest would keep one core for itself, which leaves a machine of two with one worker.
          maxWorkers: '100%',
        },
      },
      {
        test: {
          name: 'server',
          include: ['e2e/**/*.test.ts'],
          globalSetup: 'e2e/servers/vitest-setup.ts',
          exclude: [IN_MEMORY, ...['kafka', ...LIGHT_BROKERS].flatMap(testsOf)],
          ...withServer,
        },
      },
      { test: { name: 'kafka', include: testsOf('kafka'), globalSetup: 'e2e/servers/kafka-setup.ts', ...withServer } },
      ...LIGHT_BROKERS.map((name) => ({ test: { name, include: testsOf(name), ...withServer } })),
    ],
  },
});
