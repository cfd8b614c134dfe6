import { readdir, readFile } from 'node:fs/promises';
import { compileAgainstPulsar, type JavaCommand } from '../../electron/sandbox/pulsar-install.ts';

const FOLDER = new URL('./java/', import.meta.url);

/** A JVM with the classes of ./java/ and Pulsar's clients. Append a main class and its arguments. */
export async function peerCommand(): Promise<JavaCommand> {
  const names = (await readdir(FOLDER)).sort();
  const sources = await Promise.all(
    names.map(async (name) => [name, await readFile(new URL(name, FOLDER), 'utf8')] as const),
  );
  return compileAgainstPulsar(Object.fromEntries(sources), { onProgress: (text) => console.error(text) });
}
