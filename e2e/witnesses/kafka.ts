import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { delimiter } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { JavaCommand } from '../../electron/sandbox/pulsar-install.ts';
import { KAFKA_CLIENTS, kafkaJava, sharedKafka } from '../servers/kafka.ts';
import { readSources, startJvm } from './jvm.ts';

type Data = string | Uint8Array | null;

export interface KafkaMessage {
  key?: Data;
  value?: Data;
  headers?: [string, Data][];
  /** Without it, Java's partitioner chooses. */
  partition?: number;
  timestamp?: number;
}

export interface SeenRecord {
  partition: number;
  offset: number;
  timestamp: number;
  key: Buffer | null;
  value: Buffer | null;
  headers: [string, Buffer | null][];
}

interface Producing {
  topic: string;
  /** Producer settings, such as `compression.type`. */
  settings?: Record<string, string | number>;
}

export type GroupType = 'classic' | 'consumer' | 'share' | 'streams';

/** The resources whose names start so. */
export interface Denial {
  type: 'CLUSTER' | 'GROUP' | 'TOPIC' | 'TRANSACTIONAL_ID';
  name: string;
}

export interface Grant {
  type: Denial['type'];
  name: string;
  isPrefix?: boolean;
  /** As kafka-acls spells it. */
  operation: string;
}

/** `springRetries` tries three times, through retry topics, and its queue is `TOPIC-dlt`. `cloudStream`'s is `error.TOPIC.GROUP`. */
export type LetterWriter = 'connect' | 'streams' | 'spring' | 'springRetries' | 'cloudStream';

export interface KafkaWitness {
  /** Gives its name, which is random unless given. */
  createTopic(options?: {
    name?: string;
    partitions?: number;
    configs?: Record<string, string>;
    replicas?: number[][];
  }): Promise<string>;
  /** Gives the `partition/offset` of each. An open transaction stays open until `endTransaction`. */
  produce(
    request: Producing & { messages: KafkaMessage[]; transaction?: { id: string; end: 'commit' | 'abort' | 'open' } },
  ): Promise<string[]>;
  endTransaction(id: string, end: 'commit' | 'abort'): Promise<void>;
  /** JSON orders of about 280 bytes. Every `needleEvery`th, counted from the last, has the key and the note `needle`. */
  generate(request: Producing & { count: number; keys: number; needleEvery?: number }): Promise<void>;
  /** Every committed record, by partition and offset. */
  read(topic: string): Promise<SeenRecord[]>;
  /** Joins and stays until `leave`. It gives the values of the first `count` records, and commits or settles them. */
  join(request: {
    topic: string;
    group: string;
    type: GroupType;
    count: number;
    reject?: boolean /** Stands for the group in `advance` and `leave`, so that a group can have several. */;
    member?: string;
  }): Promise<string[]>;
  /** Has the member take and commit this many more. */
  advance(group: string, count: number): Promise<string[]>;
  leave(group: string): Promise<void>;
  /** By partition. */
  commit(group: string, topic: string, offsets: Record<number, number>): Promise<void>;
  committed(group: string, topic: string): Promise<Record<number, number>>;
  configureGroup(group: string, configs: Record<string, string>): Promise<void>;
  growTo(topic: string, partitions: number): Promise<void>;
  deleteTopic(topic: string): Promise<void>;
  /** Replaces all ACLs by ones that allow everybody everything on these resources but to describe them. */
  deny(denials: Denial[]): Promise<void>;
  allow(user: string, grants: Grant[]): Promise<void>;
  /** Waits until all of a topic's records are only in tiered storage, but in a partition with an open transaction. */
  awaitTiered(topic: string): Promise<void>;
  /** Has a real framework fail on every record with "Not a number", and write its letters to a queue that exists. */
  fail(request: { writer: LetterWriter; topic: string; group: string; queue: string }): Promise<void>;
  /** Sets the bytes a second that a client id may fetch. Null lifts that. */
  limitFetches(clientId: string, bytesPerSecond: number | null): Promise<void>;
  deleteRecords(topic: string, partition: number, before: number): Promise<void>;
  /** Every topic, and every group with its offsets, whose name starts so. */
  inventory(prefix?: string): Promise<Record<string, unknown>>;
  close(): Promise<void>;
}

async function witnessCommand(): Promise<JavaCommand> {
  const json = await readFile(new URL('./pulsar/Json.java', import.meta.url), 'utf8');
  const sources = { ...(await readSources(new URL('./kafka/', import.meta.url))), 'Json.java': json };
  const { program, args } = await kafkaJava(sources, KAFKA_CLIENTS);
  // Connect finds the failing connector by the list of services in this folder.
  const services = fileURLToPath(new URL('./kafka-services', import.meta.url));
  return { program, args: args.map((arg, index) => (args[index - 1] === '-cp' ? arg + delimiter + services : arg)) };
}

export function freshName(prefix = 't'): string {
  return `${prefix}-${randomBytes(4).toString('hex')}`;
}

/** One JVM with Kafka's official clients. Calls may overlap. It ends with this process at the latest. */
export async function startKafkaWitness({ url } = sharedKafka()): Promise<KafkaWitness> {
  const { call, close } = await startJvm(await witnessCommand(), ['KafkaWitness', url.replace('kafka://', '')]);
  return {
    createTopic: (options) => call('createTopic', { name: freshName(), partitions: 1, ...options }),
    produce: (request) => call('produce', request),
    endTransaction: (id, end) => call('endTransaction', { id, end }),
    generate: (request) => call('generate', request),
    read: (topic) => call('read', { topic }),
    join: (request) => call('join', request),
    advance: (group, count) => call('advance', { group, count }),
    leave: (group) => call('leave', { group }),
    commit: (group, topic, offsets) => call('commit', { group, topic, offsets }),
    committed: (group, topic) => call('committed', { group, topic }),
    configureGroup: (group, configs) => call('configureGroup', { group, configs }),
    growTo: (topic, partitions) => call('growTo', { topic, partitions }),
    deleteTopic: (topic) => call('deleteTopic', { topic }),
    deny: (denials) => call('deny', { denials }),
    allow: (user, grants) => call('allow', { user, grants }),
    awaitTiered: (topic) => call('awaitTiered', { topic }),
    fail: (request) => call('fail', request),
    limitFetches: (clientId, bytesPerSecond) => call('limitFetches', { clientId, bytesPerSecond }),
    deleteRecords: (topic, partition, before) => call('deleteRecords', { topic, partition, before }),
    inventory: (prefix = '') => call('inventory', { prefix }),
    close,
  };
}

/** Has a share group reject every record of a topic, and gives the topic to which the broker wrote their letters. */
export async function rejectAll(witness: KafkaWitness, topic: string, group: string): Promise<string> {
  const configs = { 'errors.deadletterqueue.group.enable': 'true' };
  const queue = await witness.createTopic({ name: `dlq.${topic}`, configs });
  const count = (await witness.read(topic)).length;
  await witness.configureGroup(group, { 'errors.deadletterqueue.topic.name': queue });
  await witness.join({ topic, group, type: 'share', count, reject: true });
  await witness.leave(group);
  const deadline = Date.now() + 30_000;
  while ((await witness.read(queue)).length < count) {
    if (Date.now() > deadline) throw new Error(`The broker wrote fewer than ${count} letters to ${queue}.`);
  }
  return queue;
}
