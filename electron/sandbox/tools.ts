import { WeirError } from '../../shared/model/errors.ts';
import { aptCommand, installWithApt } from './apt.ts';
import { cachePath } from './cache.ts';
import { findProgram, runProgram, succeeds, type Setup } from './programs.ts';

export interface Tool {
  name: string;
  neededBy: string;
  find(): string | undefined;
  conda: string;
  apt: string;
  brew: string;
  windowsCommand: string;
}

function manualCommand(tool: Tool): string {
  if (process.platform === 'win32') return tool.windowsCommand;
  return process.platform === 'darwin' ? `brew install ${tool.brew}` : aptCommand([tool.apt]);
}

async function installWith(manager: string, args: string[], tool: Tool, setup: Setup): Promise<boolean> {
  const program = findProgram(manager);
  if (!program) return false;
  setup.onProgress?.(`Installing ${tool.name} with ${manager}`);
  return succeeds(runProgram(program, args, { signal: setup.signal }));
}

/** Finds a tool, and installs it first if it is missing. */
export async function provideTool(tool: Tool, setup: Setup): Promise<string> {
  const prefix = cachePath('tools', tool.conda.replace(/\W.*/, ''));
  // The installer that leaves the system alone comes first.
  const installers = [
    () => installWith('micromamba', ['create', '-y', '-p', prefix, '-c', 'conda-forge', tool.conda], tool, setup),
    () => installWith('brew', ['install', tool.brew], tool, setup),
    () => installWithApt([tool.apt], setup),
  ];
  let found = tool.find();
  for (const install of installers) {
    if (!found && (await install())) found = tool.find();
    setup.signal?.throwIfAborted();
  }
  if (found) return found;
  throw new WeirError('SETUP_FAILED', `${tool.neededBy} needs ${tool.name}, which could not be found or installed.`, {
    hint: `Install it with: ${manualCommand(tool)}`,
  });
}
