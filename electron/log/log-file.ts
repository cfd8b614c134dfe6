import { appendFileSync, closeSync, fchmodSync, fstatSync, mkdirSync, openSync, renameSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { LogEntry } from './entry.ts';

const MAX_FILE_BYTES = 2 * 1024 * 1024;
const OWNER_ONLY = 0o600;
const OWNER_ONLY_FOLDER = 0o700;

export function logPaths(home: string): { current: string; previous: string } {
  return { current: join(home, 'logs', 'weir.log'), previous: join(home, 'logs', 'weir.1.log') };
}

/** All ASCII, so that `cat` of the file cannot make a terminal obey a name from a broker. */
function toLine(entry: LogEntry): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `${JSON.stringify({ ...entry, pid: process.pid }).replace(/[^ -~]/g, escape)}\n`;
}

/**
 * JSON Lines in two capped files. The file is opened for each line, so that several processes can share it and any
 * of them can rotate it. LogTape's own rotating sink keeps its descriptor and its count of bytes, so it cannot.
 */
export class LogFile {
  readonly #paths: ReturnType<typeof logPaths>;
  readonly #maxBytes: number;
  #lostLines = 0;

  constructor(home: string, maxBytes: number = MAX_FILE_BYTES) {
    this.#paths = logPaths(home);
    this.#maxBytes = maxBytes;
  }

  /** Never throws. */
  write(entry: LogEntry): void {
    try {
      this.#append(this.#noteOfLoss(entry.at) + toLine(entry));
      this.#lostLines = 0;
    } catch {
      // A full or read-only disk must not stop Weir. The next line that is written tells how many were lost.
      this.#lostLines++;
    }
  }

  #noteOfLoss(at: string): string {
    if (this.#lostLines === 0) return '';
    const message = 'Lines were lost while the log could not be written';
    // A disk that filled up may have taken half a line.
    return `\n${toLine({ at, level: 'warning', area: 'log', message, count: this.#lostLines })}`;
  }

  #append(text: string): void {
    const { current, previous } = this.#paths;
    const size = statSync(current, { throwIfNoEntry: false })?.size;
    if (size === undefined) mkdirSync(dirname(current), { recursive: true, mode: OWNER_ONLY_FOLDER });
    else if (size + text.length > this.#maxBytes) rotate(current, previous);
    const file = openSync(current, 'a', OWNER_ONLY);
    try {
      // A file that was copied or restored may have come with wider rights.
      if (process.platform !== 'win32' && fstatSync(file).mode & 0o077) fchmodSync(file, OWNER_ONLY);
      appendFileSync(file, text);
    } finally {
      closeSync(file);
    }
  }
}

function rotate(current: string, previous: string): void {
  try {
    renameSync(current, previous);
  } catch (error) {
    // Another process has just rotated it.
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
  }
}
