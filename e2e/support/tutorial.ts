import { readFile } from 'node:fs/promises';
import { expect } from 'vitest';
import { inProject } from '../../build/project.ts';
import { builtCli } from './cli.ts';

/** The commands of the tutorial's console blocks, each with the lines that the page shows below it. */
async function tutorialSteps() {
  const page = await readFile(inProject('docs', 'tutorial.md'), 'utf8');
  return [...page.matchAll(/```console\r?\n(.*?)```/gs)]
    .flatMap(([, block]) => block.split(/^\$ weir /m).slice(1))
    .map((step) => {
      const [command, ...lines] = step.trim().split(/\r?\n/);
      return { command, shown: lines.map((line) => line.trim()).filter((line) => line !== '…') };
    });
}

/** Counts, times and column widths vary from run to run, and "…" stands for anything. */
function patternOf(line) {
  const escaped = line.replaceAll(/[$()*+.?[\\\]^{|}]/g, '\\$&');
  return new RegExp(
    `^\\s*${escaped.replaceAll(/\d+/g, '[\\d,]+').replaceAll(/ +/g, ' +').replaceAll('…', '.*')}\\s*$`,
    'm',
  );
}

/** Types each command of the tutorial, and expects what the page shows, in that order. */
export async function followTutorial({ serviceUrl, adminUrl }, home) {
  const weir = await builtCli(home);
  const steps = await tutorialSteps();
  expect(steps.length).toBeGreaterThan(10);
  for (const { command, shown } of steps) {
    const typed = command.replace(/pulsar:\/\/\S+/, serviceUrl).replace(/http:\/\/\S+/, adminUrl);
    const words = [...typed.matchAll(/'([^']*)'|\S+/g)].map(([word, quoted]) => quoted ?? word);
    const { status, stdout, stderr } = await weir(words, { WEIR_CONNECTION: 'demo' }).ended;
    const isCritical = shown.some((line) => line.startsWith('CRITICAL'));
    expect(status, `weir ${command}\n${stderr}`).toBe(isCritical ? 1 : 0);
    let rest = stdout + stderr;
    for (const pattern of shown.map(patternOf)) {
      expect(rest, `weir ${command}`).toMatch(pattern);
      const match = pattern.exec(rest);
      rest = rest.slice(match.index + match[0].length);
    }
  }
}
