// Feeds a parser valid inputs that have been damaged, and some noise. WEIR_FUZZ_RUNS and WEIR_FUZZ_SEED vary the run.

import { setImmediate as nextTurn } from 'node:timers/promises';
import { getHeapStatistics } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { WeirError } from '../../shared/model/errors.ts';

const RUNS = Number(process.env.WEIR_FUZZ_RUNS ?? 1500);
const SEED = Number(process.env.WEIR_FUZZ_SEED ?? 1);
const RUNS_PER_WATCH = 100;
/** For inputs that each take about a millisecond. */
const HANG_MS = 25_000;
/** A damaged size may claim up to a parser's own limit, and a buffer that grows may double that. */
const MAX_MEGABYTES = 128;
const MAX_INPUT_BYTES = 64 * 1024;

/** A whole number from 0 to `limit - 1`. */
export type Random = (limit: number) => number;

export function seeded(seed: number): Random {
  let state = Math.imul(seed, 0x9e3779b1) || 1;
  return (limit) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.floor(((state >>> 0) / 2 ** 32) * limit);
  };
}

export function pick<T>(items: readonly T[], random: Random): T {
  return items[random(items.length)]!;
}

/** The edges of fixed-width sizes and of varints, plain and zigzag, and some in text. */
const EXTREMES = [
  ...['00', '01', '7f', '80', 'ff', 'ffff', '7fff', '00000000', 'ffffffff', '7fffffff', '80000000', '01ffffff']
    .concat(['fffffff4', 'ffffff7f', 'ffffffff07', 'feffffff0f', 'ffffffff0f', 'ffffffffffffffffff01', '80897a'])
    .concat(['7fffffffffffffff', '8000000000000000', 'ff'.repeat(200)])
    .map((hex) => Buffer.from(hex, 'hex')),
  ...['-1', '99999999999', '1e999', '\r\n', ' ', '"', '['.repeat(2000)].map((text) => Buffer.from(text)),
];

function noise(size: number, random: Random): Buffer {
  return Buffer.from(Array.from({ length: size }, () => random(256)));
}

function mutate(bytes: Buffer, others: Buffer[], random: Random): Buffer {
  // Headers are short and decide the most.
  const at = random((random(3) === 0 ? Math.min(bytes.length, 32) : bytes.length) + 1);
  const splice = (removed: number, ...added: Buffer[]): Buffer =>
    Buffer.concat([bytes.subarray(0, at), ...added, bytes.subarray(at + removed)]);
  const [extreme, other, span] = [pick(EXTREMES, random), pick(others, random), 1 + random(24)];
  const mutations = [
    (): Buffer => splice(1, Buffer.of((bytes[at] ?? 0) ^ (1 << random(8)))),
    (): Buffer => splice(1, Buffer.of((bytes[at] ?? 0) + random(9) - 4)),
    (): Buffer => splice(1, noise(1, random)),
    (): Buffer => splice(extreme.length, extreme),
    (): Buffer => splice(1, extreme),
    (): Buffer => splice(span),
    (): Buffer => splice(Infinity),
    (): Buffer => splice(0, noise(span, random)),
    (): Buffer => splice(0, ...Array<Buffer>(1 + random(300)).fill(bytes.subarray(at, at + span))),
    (): Buffer => splice(Infinity, other.subarray(random(other.length))),
  ];
  return pick(mutations, random)().subarray(0, MAX_INPUT_BYTES);
}

function damage(valid: Buffer[], random: Random): Buffer {
  if (random(20) === 0) return noise(random(200), random);
  let bytes = pick(valid, random);
  for (let left = 1 + random(1 + random(4)); left > 0; left--) bytes = mutate(bytes, valid, random);
  return bytes;
}

/** The bytes in pieces, as a socket might give them. */
export function* inPieces(bytes: Buffer, random: Random): Generator<Buffer> {
  const longest = pick([3, 50, MAX_INPUT_BYTES], random);
  for (let at = 0; at < bytes.length;) yield bytes.subarray(at, (at += 1 + random(longest)));
}

function megabytesInUse(): number {
  const { used_heap_size: heap, external_memory: buffers } = getHeapStatistics();
  return (heap + buffers) / 2 ** 20;
}

export interface FuzzTarget {
  /** It must take each of these without an error. */
  valid: Buffer[];
  /** May throw a WeirError, and nothing else. */
  parse(bytes: Buffer, random: Random): unknown;
  /** Where the parser's own limit is above the usual one. */
  maxMegabytes?: number;
}

/** Adds a test that the parser gives a result or an error, in bounded time and memory. */
export function fuzz(what: string, prepare: () => FuzzTarget | Promise<FuzzTarget>): void {
  test(`${what}: damage gives an error, and no crash, hang or large allocation`, { timeout: 0 }, async () => {
    const target = await prepare();
    const { valid, maxMegabytes = MAX_MEGABYTES } = target;
    const random = seeded(SEED);
    for (const bytes of valid) await target.parse(Buffer.from(bytes), random);

    let current: Buffer = Buffer.alloc(0);
    const blame = (input: Buffer, cause: unknown): never => {
      throw new Error(`With seed ${SEED}, the input ${input.toString('hex')} gave ${String(cause)}`, { cause });
    };
    const judge = (input: Buffer, error: unknown): void => {
      if (!(error instanceof WeirError) || error.code === 'INTERNAL') blame(input, error);
    };
    const settling: Promise<unknown>[] = [];
    const trySome = (): void => {
      for (let run = 0; run < RUNS_PER_WATCH; run++) {
        const input = (current = damage(valid, random));
        const before = megabytesInUse();
        try {
          const result = target.parse(Buffer.from(input), random);
          if (result instanceof Promise) settling.push(result.catch((error: unknown) => judge(input, error)));
        } catch (error) {
          judge(input, error);
        }
        const taken = megabytesInUse() - before;
        if (taken > maxMegabytes) blame(input, `an allocation of ${Math.round(taken)} MB`);
      }
    };
    for (let done = 0; done < RUNS; done += RUNS_PER_WATCH) {
      try {
        // Unlike a test's timeout, this one interrupts a loop.
        runInNewContext('trySome()', { trySome }, { timeout: HANG_MS });
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') blame(current, 'a hang');
        throw error;
      }
      await expect(Promise.all(settling.splice(0))).resolves.toBeDefined();
      // Node frees a failed zlib stream only between turns.
      await nextTurn();
    }
  });
}
