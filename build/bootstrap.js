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
  // Under `npm install --global` or `npm pack --dry-run`, those settings are inherited.
  // The Node that `engines` asks for is one of the packages, so this one need not be it.
  const flags = '--include=dev --no-global --no-dry-run --no-engine-strict --no-audit --no-fund --loglevel=error';
  const command = `npm ${verb} ${flags}`;
  const env = { ...process.env, WEIR_BOOTSTRAPPING: '1' };
  // Standard input and output belong to the task.
  const { status } = spawnSync(command, { cwd: root, env, shell: true, stdio: ['ignore', 2, 2] });
  if (status === 0 && existsSync(projectNode)) return;
  console.error(
    status === 0
      ? 'npm did not run the install script of the package "node". Run: npm rebuild node --ignore-scripts=false'
      : `"npm ${verb}" failed. Check the network and npm's registry setting, then try again.`,
  );
  process.exit(1);
}

if (process.argv[2] === 'prepare') {
  // npm ends every installation with this script, also the one above, whose task builds what it needs.
  if (process.env.WEIR_BOOTSTRAPPING) process.exit(0);
  // The npm package is always made from dist/.
  delete process.env.WEIR_DIST;
}

const canRunHere = isInstalled() ? isOnProjectNode() : (install(), false);
if (canRunHere) await import('./tasks.ts');
else await handOver(projectNode, [join(root, 'build', 'tasks.ts'), ...process.argv.slice(2)]);
