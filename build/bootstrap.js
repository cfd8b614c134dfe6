// The start of every npm script. It runs on Node 20 with nothing installed, so it is plain JavaScript.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { handOver } from './hand-over.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const windows = process.platform === 'win32';
const projectNode = join(root, 'node_modules', 'node', 'bin', windows ? 'node.exe' : 'node');

function lockedPackages(file) {
  return existsSync(join(root, file)) ? JSON.parse(readFileSync(join(root, file), 'utf8')).packages : {};
}

/** npm writes its own record of node_modules last, so an interrupted installation does not pass. */
function isInstalled() {
  const installed = lockedPackages('node_modules/.package-lock.json');
  return (
    existsSync(projectNode) &&
    Object.entries(lockedPackages('package-lock.json')).every(
      ([path, wanted]) =>
        path === '' || (installed[path] ? installed[path].version === wanted.version : wanted.optional),
    )
  );
}

function isOnProjectNode() {
  return existsSync(projectNode) && realpathSync(projectNode) === realpathSync(process.execPath);
}

function install() {
  console.error('Installing the npm packages, Node 24 among them');
  // `npm ci` empties node_modules first, and Windows cannot delete the running node.exe.
  const verb = windows && isOnProjectNode() ? 'install' : 'ci';
  const command = `npm ${verb} --include=dev --no-audit --no-fund --loglevel=error`;
  // Standard input and output belong to the task.
  const { status } = spawnSync(command, { cwd: root, shell: true, stdio: ['ignore', 2, 2] });
  if (status === 0 && existsSync(projectNode)) return;
  console.error(
    status === 0
      ? 'npm did not run the install script of the package "node". Run: npm rebuild node --ignore-scripts=false'
      : `"npm ${verb}" failed. Check the network and npm's registry setting, then try again.`,
  );
  process.exit(1);
}

const canRunHere = isInstalled() ? isOnProjectNode() : (install(), false);
if (canRunHere) await import('./tasks.ts');
else await handOver(projectNode, [join(root, 'build', 'tasks.ts'), ...process.argv.slice(2)]);
