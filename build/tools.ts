import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { inProject, ROOT } from './project.ts';

const PACKAGE_BY_TOOL = {
  oxfmt: 'oxfmt',
  oxlint: 'oxlint',
  playwright: '@playwright/test',
  tsc: 'typescript',
  vitest: 'vitest',
};

/** Runs an installed tool on this Node, which needs no shell on any system, and says whether it succeeded. */
export function runTool(tool: keyof typeof PACKAGE_BY_TOOL, args: string[], env = {}): Promise<boolean> {
  const folder = ['node_modules', PACKAGE_BY_TOOL[tool]];
  const { bin } = JSON.parse(readFileSync(inProject(...folder, 'package.json'), 'utf8')) as {
    bin: Record<typeof tool, string>;
  };
  const child = spawn(process.execPath, [inProject(...folder, bin[tool]), ...args], {
    cwd: ROOT,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'inherit', 'inherit'],
  });
  return new Promise((resolve, reject) => child.on('error', reject).on('exit', (status) => resolve(status === 0)));
}
