import { existsSync } from 'node:fs';
import { glob, readFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import { addCommands } from '../../electron/cli/command-list.ts';
import { addCommonOptions } from '../../electron/cli/invocation.ts';
import { inProject, ROOT } from '../project.ts';
import { commandsPage } from './commands-page.ts';
import { findingsPage } from './findings-page.ts';

function program() {
  const weir = addCommonOptions(new Command('weir'));
  addCommands(weir, {} as never);
  return weir;
}

async function pages() {
  const files = await Array.fromAsync(glob(['*.md', 'docs/**/*.md'], { cwd: ROOT }));
  return new Map(
    await Promise.all(files.map(async (file) => [inProject(file), await readFile(inProject(file), 'utf8')] as const)),
  );
}

function anchorsIn(text) {
  return [...text.matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test('the reference of commands is what the command line offers', async () => {
  await expect(commandsPage(program())).toMatchFileSnapshot(inProject('docs', 'reference', 'commands.md'));
});

test('the reference of findings describes each rule', async () => {
  await expect(findingsPage()).toMatchFileSnapshot(inProject('docs', 'reference', 'findings.md'));
});

test('every link between pages leads to a file and a heading, and every page is linked to', async () => {
  const all = await pages();
  const unlinked = new Set([...all.keys()].filter((file) => file !== inProject('README.md')));
  const broken = [];
  for (const [file, text] of all) {
    for (const [, link] of text.matchAll(/\]\((?!https?:)([^)\s]+)\)/g)) {
      const [path, anchor] = link.split('#');
      const target = path === '' ? file : join(dirname(file), path);
      if (target !== file) unlinked.delete(target);
      const leads = existsSync(target) && (!anchor || anchorsIn(all.get(target)).includes(anchor));
      if (!leads) broken.push(`${relative(ROOT, file)}: ${link}`);
    }
  }
  expect({ broken, unlinked: [...unlinked] }).toEqual({ broken: [], unlinked: [] });
});

test('every flag in an example exists', async () => {
  const flagsOf = (command) => [...command.options.map(({ long }) => long), ...command.commands.flatMap(flagsOf)];
  const known = new Set(flagsOf(program()));
  const examples = [...(await pages()).values()].flatMap((text) => text.match(/^(\$ )?weir .*/gm) ?? []);
  const used = examples.flatMap((line) => line.match(/(?<= )--[a-z0-9-]+/g) ?? []);
  expect(used.length).toBeGreaterThan(50);
  expect(used.filter((flag) => !known.has(flag))).toEqual([]);
});
