import { join, relative } from 'node:path';
import { defineConfig } from '@playwright/test';
import { hasDisplay } from './build/display.ts';
import { DIST, ROOT } from './build/project.ts';

export default defineConfig({
  testDir: 'e2e/window',
  testMatch: '**/*.spec.ts',
  globalSetup: './e2e/servers/window-setup.ts',
  // A run empties its folder, so each build has its own.
  outputDir: join('test-results', relative(ROOT, DIST).replace(/^dist/, 'window').replaceAll(/[\\/]/g, '-')),
  // Windows on one display share its focus and clipboard, so a second worker needs a virtual display of its own.
  workers: hasDisplay() ? 1 : 2,
  forbidOnly: true,
  timeout: 180_000,
  expect: { timeout: 20_000 },
  reporter: 'list',
});
