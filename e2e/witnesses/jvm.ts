import { spawn } from 'node:child_process';
import { readdir, readFile } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { stringify } from 'lossless-json';
import type { JavaCommand } from '../../electron/sandbox/pulsar-install.ts';

const LOG_CHARACTERS_KEPT = 4000;

interface Reply {
  id: number;
  result?: unknown;
  error?: string;
}

export interface Jvm {
  call: <T>(operation: string, request: object) => Promise<T>;
  close: () => Promise<void>;
}

/** By file name. */
export async function readSources(folder: URL): Promise<Record<string, string>> {
  const sources: Record<string, string> = {};
  for (const name of (await readdir(folder)).sort()) sources[name] = await readFile(new URL(name, folder), 'utf8');
  return sources;
}

/** Bytes cross as `{ $bytes: base64 }`, in both directions. */
function tagBytes(value: unknown): unknown {
  if (value instanceof Uint8Array) return { $bytes: Buffer.from(value).toString('base64') };
  if (Array.isArray(value)) return value.map(tagBytes);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, tagBytes(field)]));
}

function untagBytes(_name: string, value: unknown): unknown {
  const tagged = typeof value === 'object' && value !== null && '$bytes' in value;
  return tagged ? Buffer.from(value.$bytes as string, 'base64') : value;
}

export function startJvm(java: JavaCommand, mainAndArguments: string[]): Promise<Jvm> {
  return startProgram(java.program, [...java.args, '-Xmx1g', '-XX:+UseSerialGC', ...mainAndArguments]);
}

/** Starts a program that answers requests, one JSON line each, until its input ends. */
export async function startProgram(program: string, args: string[]): Promise<Jvm> {
  const child = spawn(program, args);
  let log = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => (log = (log + text).slice(-LOG_CHARACTERS_KEPT)));
  child.stdin.on('error', (error) => (log += error.message));
  const ended = new Promise((resolve) => child.on('close', resolve).on('error', resolve));

  const waiting = new Map<number, (reply: Reply) => void>();
  let nextId = 0;
  createInterface({ input: child.stdout }).on('line', (line) => {
    const reply = JSON.parse(line, untagBytes) as Reply;
    waiting.get(reply.id)?.(reply);
    waiting.delete(reply.id);
  });

  async function call<T>(operation: string, request: object): Promise<T> {
    const id = nextId++;
    const answered = new Promise<Reply>((resolve) => waiting.set(id, resolve));
    child.stdin.write(`${stringify({ id, operation, request: tagBytes(request) })}\n`);
    const reply = await Promise.race([
      answered,
      ended.then((): Reply => ({ id, error: `its process ended.\n${log}` })),
    ]);
    if (reply.error !== undefined) throw new Error(`The witness could not ${operation}: ${reply.error}`);
    return reply.result as T;
  }

  await call('start', {});
  return {
    call,
    close: async () => {
      child.stdin.end();
      await ended;
    },
  };
}
