import { offered } from '../../../brokers/adapter.ts';
import type { DeadLetters, LetterAddress } from '../../../brokers/dead-letters.ts';
import { PackedRecord } from '../../scan/filter/packed.ts';
import type { JobControl } from '../../writes/change.ts';
import { inChunks } from '../body-file.ts';
import type { Letter } from '../letter.ts';
import type { MessageSet } from '../message-set.ts';
import { countIn } from '../noun.ts';
import { ownSpanOf } from '../trace.ts';

const LETTERS_PER_STEP = 5000;

/** The letters whose acknowledgements the broker takes and ignores, each with the reason. */
export type IgnoredLetters = Map<Letter, string>;

function capabilityOf({ topics }: MessageSet): DeadLetters | undefined {
  return offered(topics[0]!, 'deadLetters');
}

/** Letters in the queue's order, in steps that divide no batch, since a broker may take only whole ones. */
export function* inSteps(messageSet: MessageSet, letters: Letter[]): Generator<Letter[]> {
  const capability = capabilityOf(messageSet);
  const batchOf = ({ part, offset }: Letter): string => `${part} ${capability?.batchOf?.(offset) ?? offset}`;
  let step: Letter[] = [];
  for (const chunk of inChunks(letters, LETTERS_PER_STEP)) {
    const unfinished = step[0] && batchOf(step.at(-1)!);
    const next = chunk.findIndex((letter) => batchOf(letter) !== unfinished);
    step = step.concat(next < 0 ? chunk : chunk.slice(0, next));
    if (next < 0) continue;
    if (step.length > 0) yield step;
    step = chunk.slice(next);
  }
  if (step.length > 0) yield step;
}

/** A pointer's content is its original's, whose details would name other messages of the queue. */
async function addressesOf(messageSet: MessageSet, letters: Letter[]): Promise<LetterAddress[]> {
  const bodies = await messageSet.bodies.read(letters.map((letter) => ownSpanOf(messageSet, letter)));
  return letters.map(({ part, offset }, index) => {
    return { part, offset, details: new PackedRecord(bodies[index]!, offset).details };
  });
}

async function ignoredAmong(
  messageSet: MessageSet,
  letters: Letter[],
  addresses: LetterAddress[],
  signal: AbortSignal,
): Promise<IgnoredLetters> {
  const ignored = await capabilityOf(messageSet)?.ignoredAcks?.(addresses, signal);
  if (!ignored) return new Map();
  return new Map(
    letters.filter((_, index) => ignored.letters.has(addresses[index]!)).map((one) => [one, ignored.reason]),
  );
}

/** The letters are in the queue's order. */
export async function acknowledge(
  messageSet: MessageSet,
  subscription: string,
  letters: Letter[],
  job: JobControl,
): Promise<IgnoredLetters> {
  const ignored: IgnoredLetters = new Map();
  for (const step of inSteps(messageSet, letters)) {
    const addresses = await addressesOf(messageSet, step);
    for (const entry of await ignoredAmong(messageSet, step, addresses, job.signal)) ignored.set(...entry);
    await job.checkConnections();
    while (!job.holdsLease()) await job.confirmLease();
    job.signal.throwIfAborted();
    await capabilityOf(messageSet)?.acknowledge?.(subscription, addresses, job.signal, job.permit);
  }
  return ignored;
}

/** Nothing if there are none. */
export function describeIgnored(messageSet: MessageSet, ignored: IgnoredLetters): string[] {
  const [reason] = ignored.values();
  return reason === undefined ? [] : [`${countIn(messageSet, ignored.size)} cannot be acknowledged. ${reason}`];
}

/** For a plan that would acknowledge these letters. */
export async function acknowledgeWarnings(
  messageSet: MessageSet,
  letters: Letter[],
  signal: AbortSignal,
): Promise<string[]> {
  const ignored: IgnoredLetters = new Map();
  for (const step of capabilityOf(messageSet)?.ignoredAcks ? inSteps(messageSet, letters) : []) {
    const addresses = await addressesOf(messageSet, step);
    for (const entry of await ignoredAmong(messageSet, step, addresses, signal)) ignored.set(...entry);
  }
  return describeIgnored(messageSet, ignored);
}
