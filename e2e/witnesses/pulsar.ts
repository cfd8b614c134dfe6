import { spawn } from 'node:child_process';
import { readdir, readFile } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { stringify } from 'lossless-json';
import { compileAgainstPulsar, type JavaCommand } from '../../electron/sandbox/pulsar-install.ts';
import { sharedPulsar, type PulsarServer } from '../servers/pulsar.ts';
import type { SeenMessage, Witness } from './pulsar-types.ts';

export type * from './pulsar-types.ts';

const SOURCES = new URL('./pulsar/', import.meta.url);
const LOG_CHARACTERS_KEPT = 4000;

interface Reply {
  id: number;
  result?: unknown;
  error?: string;
}

/** A JVM with every class of ./pulsar/ on its class path, compiled once. Append a main class and its arguments. */
export async function witnessCommand(): Promise<JavaCommand> {
  const sources: Record<string, string> = {};
  for (const name of (await readdir(SOURCES)).sort()) sources[name] = await readFile(new URL(name, SOURCES), 'utf8');
  return compileAgainstPulsar(sources, { onProgress: (text) => console.error(text) });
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

/** One JVM with Pulsar's official clients. Calls may overlap. It ends with this process at the latest. */
export async function startWitness(server: PulsarServer = sharedPulsar()): Promise<Witness> {
  const java = await witnessCommand();
  const target = [(server.plain ?? server).serviceUrl, ...(server.adminToken ? [server.adminToken] : [])];
  const child = spawn(java.program, [...java.args, '-Xmx1g', '-XX:+UseSerialGC', 'Witness', ...target]);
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
    const reply = await Promise.race([answered, ended.then((): Reply => ({ id, error: `its JVM ended.\n${log}` }))]);
    if (reply.error !== undefined) throw new Error(`The witness could not ${operation}: ${reply.error}`);
    return reply.result as T;
  }

  await call('start', {});
  return {
    produce: (request) => call('produce', request),
    generate: (request) => call('generate', request),
    read: async (request) => {
      const messages = await call<Omit<SeenMessage, 'text'>[]>('read', request);
      return messages.map((message) => ({ ...message, text: message.value?.toString() ?? null }));
    },
    endTransactions: (outcome) => call('endTransactions', { outcome }),
    take: (request) => call('take', request),
    leave: () => call('leave', {}),
    resume: (request) => call('resume', request),
    close: async () => {
      child.stdin.end();
      await ended;
    },
  };
}
