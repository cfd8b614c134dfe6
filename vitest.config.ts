import { defineConfig } from 'vitest/config';

const KAFKA_TESTS = ['e2e/kafka/*.test.ts', 'e2e/conformance/kafka.test.ts'];

const withServer = {
  // A file may start a broker and a witness of its own, so few run at once. Each keeps to its own namespaces.
  maxWorkers: 2,
  sequence: { groupOrder: 1 },
  testTimeout: 120_000,
  hookTimeout: 240_000,
  expect: { poll: { timeout: 20_000, interval: 100 } },
};

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'unit',
          include: ['{build,electron,renderer,shared}/**/*.test.{ts,tsx}'],
          testTimeout: 30_000,
        },
      },
      {
        test: {
          name: 'server',
          include: ['e2e/**/*.test.ts'],
          globalSetup: 'e2e/servers/vitest-setup.ts',
          exclude: KAFKA_TESTS,
          ...withServer,
        },
      },
      { test: { name: 'kafka', include: KAFKA_TESTS, globalSetup: 'e2e/servers/kafka-setup.ts', ...withServer } },
    ],
  },
});
