import { say } from '../../build/project.ts';
import { aptCommand, installWithApt } from '../../electron/sandbox/apt.ts';
import { findProgram } from '../../electron/sandbox/programs.ts';

export async function provideKcat(): Promise<string> {
  if (!findProgram('kcat')) await installWithApt(['kcat'], { onProgress: say });
  const kcat = findProgram('kcat');
  if (!kcat) throw new Error(`The tests and benchmarks need kcat. Install it with: ${aptCommand(['kcat'])}`);
  return kcat;
}
