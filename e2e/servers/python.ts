import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { cachePath, installOnce } from '../../electron/sandbox/cache.ts';
import { runProgram } from '../../electron/sandbox/programs.ts';
import { provideTool, type Tool } from '../../electron/sandbox/tools.ts';

const WINDOWS = process.platform === 'win32';
const CONDA_FOLDER = cachePath('tools', 'python', WINDOWS ? '' : 'bin');

export const CONFLUENT_SERIALISERS = [
  'confluent-kafka[schemaregistry,avro,json,protobuf]==2.16.2',
  'grpcio-tools==1.76.0',
];

/** Debian ships Python without `ensurepip`, which a virtual environment needs, so a Python that is there may not do. */
function isSuitable(program: string): boolean {
  return spawnSync(program, ['-c', 'import ensurepip, sys; assert sys.version_info >= (3, 10)']).status === 0;
}

const PYTHON: Tool = {
  name: 'Python 3.10 or later',
  neededBy: "The test of Confluent's serialisers",
  find: () => [WINDOWS ? 'python' : 'python3', join(CONDA_FOLDER, 'python')].find(isSuitable),
  conda: 'python=3.12',
  apt: 'python3-venv',
  brew: 'python',
  windowsCommand: 'winget install Python.Python.3.12',
};

const interpreterIn = (environment: string): string =>
  WINDOWS ? join(environment, 'Scripts', 'python.exe') : join(environment, 'bin', 'python');

/** The interpreter of a virtual environment in the cache that has these packages from PyPI. */
export async function pythonWith(packages: string[]): Promise<string> {
  const setup = { onProgress: (text: string) => console.error(text) };
  const digest = createHash('sha256').update(packages.join()).digest('hex').slice(0, 16);
  // The environment is renamed into place, which its interpreter survives and its scripts, such as `pip`, do not.
  const folder = await installOnce(cachePath(`python-${digest}`), setup, async (staging) => {
    const environment = join(staging, 'environment');
    await runProgram(await provideTool(PYTHON, setup), ['-m', 'venv', environment]);
    setup.onProgress(`Installing ${packages.join(', ')} with pip`);
    await runProgram(interpreterIn(environment), ['-m', 'pip', 'install', '--no-input', ...packages]);
    return environment;
  });
  return interpreterIn(folder);
}
