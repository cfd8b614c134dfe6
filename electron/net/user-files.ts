import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';

/** No shell stands between the window's form and the file. */
export function expandHome(path: string): string {
  return path.replace(/^~(?=[/\\]|$)/, () => homedir());
}

export function readUserFile(path: string): Promise<Buffer> {
  return readFile(expandHome(path));
}
