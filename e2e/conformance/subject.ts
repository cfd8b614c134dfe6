import type { Adapter, Topic } from '../../electron/brokers/adapter.ts';
import { brokerFor, unpackerFor } from '../../electron/brokers/registry.ts';
import type { Block } from '../../electron/brokers/block.ts';
import type { Login } from '../../electron/net/credentials.ts';
import type { Dialer } from '../../electron/net/dialer.ts';
import type { Profile } from '../../shared/model/connection.ts';
import { START } from '../../shared/model/offset.ts';
import type { Part } from '../../shared/model/topic.ts';

export interface Written {
  key: string | null;
  /** Unique within its topic, except where it is null or empty. */
  value: string | null;
  headers: [string, string][];
}

export interface ReadBack {
  key: Buffer | null;
  value: Buffer | null;
  headers: [string, string][];
  eventAt: number | null;
  schemaVersion: string | undefined;
}

/** One kind of topic on one real broker. All but `adapter` goes through the broker's own client or admin API. */
export interface Subject {
  adapter: Adapter;
  /** Another adapter for the same cluster. */
  connect: (dialer: Dialer) => Promise<Adapter>;
  /** The same as a user who has only what the docs name for the rule of this title, which is `suite: sentence`. */
  signedInFor?(title: string): Pick<Subject, 'adapter' | 'connect'>;
  /** A new, empty topic. One that is `apart` can lose its messages without harm to the others. */
  createTopic(options?: { apart?: boolean }): Promise<string>;
  /** A name in the same place that nothing has. */
  missingTopic(): string;
  write(topic: string, messages: Written[]): Promise<void>;
  /** What `write` makes of a message, on a broker that cannot store it as it is. */
  asStored?(topic: string, message: Written): Written;
  /** Its consumers skip a message that a later one of its key has replaced, so what waits is only approximate. */
  skipsReplaced?: true;
  /** Its messages are where the broker cannot tell their size, as in tiered storage. */
  hidesSizes?: boolean;
  /** Why nothing tells a topic from an earlier one of its name, on a broker that is too old for that. */
  withoutTopicIds?: string | undefined;
  /** What the rules must not ask Weir to publish. */
  cannotStore?: ('null' | 'eventTime' | 'binaryKey' | 'headers' | 'anythingButJson')[];
  /** Makes the ids of what is written next jump, as a new ledger or a compaction does. */
  leaveGap(topic: string): Promise<void>;
  /** Removes the first messages that were written, all of one key, as retention does. */
  removeOldest(topic: string, count: number): Promise<void>;
  /** Deletes the topic and creates an empty one of the same name. */
  recreate(topic: string): Promise<void>;
  /** Where a topic can be given a further partition. */
  addPart?(topic: string): Promise<void>;
  /** Where a producer can choose the publish time: one message for each, all of one key. */
  writeStamped?(topic: string, times: number[]): Promise<void>;
  /** Whatever looking must leave as it is. */
  inventory(): Promise<unknown>;
  /** The rest are needed only by the capability that uses them. */
  reshape?(topic: string): Promise<void>;
  subscribe?(topic: string, name: string): Promise<void>;
  /** Subscribes without a position in some part, or with one past the end, so that no count of the backlog is right. */
  subscribeAstray?(topic: string, name: string): Promise<void>;
  /** Writes one message of text under a schema. */
  writeWithSchema?(topic: string, text: string): Promise<void>;
  /** Every committed message, each key's in order. */
  readBack?(topic: string, count: number): Promise<ReadBack[]>;
  /** Has a consumer fail on every message of a topic until it is dead-lettered. Gives the queue's name. */
  deadLetter?(topic: string, consumer: string): Promise<string>;
  /** The values that a subscription has yet to get. */
  unacknowledged?(topic: string, subscription: string): Promise<(string | null)[]>;
  isCompacted?(topic: string): Promise<boolean>;
  /** Receives and acknowledges this many through a subscription, which starts at the earliest if it is new. */
  consume?(topic: string, name: string, count: number): Promise<(string | null)[]>;
  /** The first values that a consumer gets when it starts from a checkpoint. */
  resumeFrom?(topic: string, checkpoint: Buffer, count: number): Promise<string[]>;
  /** Writes in one transaction. Disposing ends it, if it is still open. */
  transact?(topic: string, messages: Written[], outcome: 'commit' | 'abort' | 'open'): Promise<AsyncDisposable>;
  /** Makes the broker split a part that is read faster than this. */
  limitReads?(topic: string, messagesPerSecond: number): Promise<void>;
  /** The ports that the server was set up to tell its clients of. */
  advertisedPorts?: number[];
  /** How many replicas of each topic are on servers that the cluster has lost. */
  lostReplicas?: number;
  /** What the broker's own clients call a topic's dead-letter queue. */
  usualQueueName?(topic: string): string;
  /** Has a consumer give up on every message of a topic, and makes no queue for them. */
  failAll?(topic: string, consumer: string): Promise<void>;
  deleteTopic?(topic: string): Promise<void>;
  /** Starts a service that answers each request with its own headers and value. */
  echo?(address: string): Promise<Disposable & { received: string[] }>;
}

/** A topic that is filled once and shared by the rules that only read. */
export interface Sample {
  name: string;
  written: Written[];
}

export interface Trial {
  subject: Subject;
  sample: Sample;
  signal: AbortSignal;
  open: (name?: string) => Promise<Topic>;
  /** How long to wait for what the broker does in its own time. */
  waitMs: number;
}

/** Thrown by a rule that cannot be tried on a subject, so that it is skipped with this reason and does not pass. */
export class NotApplicable extends Error {}

/** Its name is the sentence that a failure breaks. */
export type Suite = Record<string, (trial: Trial) => Promise<void>>;

export interface Seen extends Written {
  offset: string;
  publishedAt: number;
  schemaVersion: string | undefined;
}

/** `Subject.connect`, for a server that needs no token. */
export function connecting(profile: Profile, login?: Login): Subject['connect'] {
  return async (dialer) => (await brokerFor(profile.url)).open(profile, { dialer, token: undefined, login });
}

export async function writeSample(subject: Subject): Promise<Sample> {
  const name = await subject.createTopic();
  const numbered = Array.from({ length: 120 }, (_, seq): Written => {
    return { key: `k${seq % 7}`, value: `v${seq}`, headers: seq % 3 === 0 ? [['seq', String(seq)]] : [] };
  });
  const odd = [null, '', 'null'].map((value): Written => ({ key: 'odd', value, headers: [] }));
  await subject.write(name, numbered.slice(0, 40));
  await subject.leaveGap(name);
  await subject.write(name, [...numbered.slice(40, 80), ...odd]);
  await subject.reshape?.(name);
  await subject.write(name, numbered.slice(80));
  const written = [...numbered.slice(0, 80), ...odd, ...numbered.slice(80)];
  return { name, written: written.map((message) => subject.asStored?.(name, message) ?? message) };
}

export const PLENTY = (): { bytes: number; messages: number } => ({ bytes: 1 << 20, messages: 1000 });

/** Where a broker stores only JSON, its subject writes each value as a JSON string, or as JSON's null. */
export function valueOf({ blockFormat }: Topic, value: Buffer | null): string | null {
  if (value === null) return null;
  return blockFormat === 'sqlstreams' ? (JSON.parse(value.toString()) as string | null) : value.toString();
}

export async function unpackAll(topic: Topic, blocks: Block[]): Promise<Seen[]> {
  const unpack = await unpackerFor(topic.blockFormat);
  return blocks
    .flatMap((block) => [...unpack(block)])
    .flatMap((batch) =>
      [...batch.records()].map(({ offset, publishedAt, key, value, headers }) => ({
        offset,
        publishedAt,
        schemaVersion: batch.schemaVersion,
        key: key?.toString() ?? null,
        value: valueOf(topic, value),
        headers: headers.map(([name, bytes]): [string, string] => [name, String(bytes)]),
      })),
    );
}

export async function readRange(
  topic: Topic,
  part: Part,
  signal: AbortSignal,
  from = START,
  to?: string,
): Promise<Seen[]> {
  const log = topic.log(part);
  const end = to ?? (await log.end(signal));
  return end === START ? [] : unpackAll(topic, await Array.fromAsync(log.read(from, end, PLENTY, signal)));
}

export async function readParts(topic: Topic, signal: AbortSignal): Promise<{ part: Part; seen: Seen[] }[]> {
  const { parts } = await topic.layout(signal);
  return Promise.all(parts.map(async (part) => ({ part, seen: await readRange(topic, part, signal) })));
}

export async function fullestPart(topic: Topic, signal: AbortSignal): Promise<{ part: Part; seen: Seen[] }> {
  return (await readParts(topic, signal)).reduce((best, other) =>
    other.seen.length > best.seen.length ? other : best,
  );
}
