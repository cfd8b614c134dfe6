import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect, onTestFinished } from 'vitest';
import type { Consumer, Message } from '../../electron/pulsar-client/index.ts';
import { sharedPulsar } from '../servers/pulsar.ts';
import { peerCommand } from './java.ts';

/** The controller looks for drained segments every few seconds, and a Stream consumer waits for that at each generation. */
export const PATIENTLY = { timeout: 90_000 };

export interface JavaConsumer {
  /** What it has printed after this word, such as `id` or `checkpoint`. */
  printed(word: string): string[];
  numbers(): number[];
  /** Resolves when it has ended by itself. */
  ended: Promise<unknown>;
  /** Waits for that, and fails with its log unless it ended well. */
  succeeds(): Promise<void>;
  stop(): Promise<void>;
}

/** Starts one of the consumers of java/Consumers.java, and resolves once it has subscribed. */
export async function startJavaConsumer(...args: string[]): Promise<JavaConsumer> {
  const java = await peerCommand();
  const options = ['-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'];
  const child = spawn(java.program, [...java.args, ...options, 'Consumers', sharedPulsar().serviceUrl, ...args]);
  const lines: string[] = [];
  let log = '';
  const output = createInterface({ input: child.stdout }).on('line', (line) => lines.push(line));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (log += text));
  child.stdin.on('error', (error) => (log += error.message));
  const ended = once(child, 'close');
  const stop = async (): Promise<void> => {
    child.stdin.end();
    await ended;
  };
  onTestFinished(stop);
  await Promise.race([once(output, 'line'), ended]);
  expect(lines[0], log).toBe('ready');
  const printed = (word: string): string[] =>
    lines.filter((line) => line.startsWith(`${word} `)).map((line) => line.slice(word.length + 1));
  const succeeds = async (): Promise<void> => expect(await ended, log).toEqual([0, null]);
  return { succeeds, printed, numbers: () => printed('message').map(Number), ended, stop };
}

export const numberOf = (message: Message<unknown>): number => Number(message.data?.toString());

/** Runs a consumer in the background until it closes, and gives the list that its messages' numbers are added to. */
export function consume<T>(
  consumer: Consumer<T>,
  settle?: (message: Message<T>) => void,
  numbers: number[] = [],
): number[] {
  const run = async (): Promise<void> => {
    for await (const message of consumer) {
      numbers.push(numberOf(message));
      settle?.(message);
    }
  };
  const running = run();
  onTestFinished(() => consumer.close().then(() => running));
  return numbers;
}

export async function receiveSome<T>(consumer: Consumer<T>, count: number): Promise<Message<T>[]> {
  const messages: Message<T>[] = [];
  const signal = AbortSignal.timeout(PATIENTLY.timeout);
  while (messages.length < count) {
    messages.push(...(await consumer.receiveBatch({ maxMessages: count - messages.length, signal })));
  }
  return messages;
}
