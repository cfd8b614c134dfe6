// A broker in memory, whose network loses, delays and refuses the sends that a scenario names.

import { setImmediate as nextTurn } from 'node:timers/promises';
import { everyCapability } from '../../electron/brokers/adapter.ts';
import type { Adapter, Broker, ClusterCapabilities, PartLog, Topic } from '../../electron/brokers/adapter.ts';
import type { RawRecord } from '../../electron/brokers/block.ts';
import { headerText } from '../../electron/brokers/dead-letters.ts';
import type { Convention, DeadLetters } from '../../electron/brokers/dead-letters.ts';
import { plainPart } from '../../electron/brokers/plain-part.ts';
import type { FenceOutcome, Outgoing, Publish, SendOutcome } from '../../electron/brokers/publish.ts';
import { pack, PACKED_FORMAT, toPackedBlock } from '../../electron/engine/scan/filter/packed.ts';
import { CLUSTER_CAPABILITY_NAMES } from '../../shared/model/cluster-capabilities.ts';
import { WeirError } from '../../shared/model/errors.ts';
import type { TopicSummary } from '../../shared/model/topic.ts';
import { NEUTRAL_VOCABULARY } from '../../shared/model/vocabulary.ts';

export const [SOURCE, QUEUE, SCRATCH] = ['orders', 'orders-dlq', 'scratch'];
export const SUBSCRIPTION = 'keep';
const ORIGIN_HEADER = 'origin-offset';

/** How the broker keeps an earlier publisher's late sends out. With `nothing`, the network delays no send. */
export const PROTECTIONS = ['fencing', 'deduplication', 'nothing'] as const;
export type Protection = (typeof PROTECTIONS)[number];

/** A `late` or `timed out` send is reported as unknown, and reaches the broker after `delay` further sends. */
export const FAULTS = ['slow receipt', 'refused', 'receipt lost', 'send lost', 'late', 'timed out'] as const;
export interface SendFault {
  kind: (typeof FAULTS)[number];
  delay: number;
}

/** The process at the other end of a connection. */
export interface Peer {
  readonly isRunning: boolean;
  /** Counts as one step of the process, and waits while it does not run. */
  step(): Promise<void>;
}

const LOST: SendOutcome = { outcome: 'unknown', error: { code: 'CONNECTION_LOST', message: 'The connection broke.' } };
const TIMED_OUT: SendOutcome = { outcome: 'unknown', error: { code: 'TIMEOUT', message: 'No receipt came.' } };
const REFUSED: SendOutcome = { outcome: 'failed', error: { code: 'BROKER_REFUSED', message: 'It was refused.' } };

const FENCE_OUTCOMES: Record<Protection, FenceOutcome> = {
  fencing: { outcome: 'fenced' },
  deduplication: { outcome: 'deduplicated', windowMs: 86_400_000, caveat: 'Repeats are dropped for a day.' },
  nothing: { outcome: 'unfenced', reason: 'This broker cannot fence.' },
};

const convention: Convention = {
  name: 'In memory',
  recognise: (topic) => (topic === QUEUE ? { role: 'dead', sources: [SOURCE] } : undefined),
  read(message) {
    const offset = headerText(message, ORIGIN_HEADER);
    if (offset === null) return undefined;
    return { body: 'copy', origin: { topic: SOURCE, part: '0', offset }, consumer: null, reason: null, attempts: null };
  },
  owns: (header) => header === ORIGIN_HEADER,
};

function summaryOf(name: string): TopicSummary {
  return { name, shortName: name, namespace: '', kind: 'plain' };
}

export class MemoryBroker {
  readonly logs = new Map<string, RawRecord[]>([SOURCE, QUEUE, SCRATCH].map((name) => [name, []]));
  /** The offsets of acknowledged letters, each with the length that the source then had. */
  readonly acknowledged = new Map<string, number>();
  /** How often each fault came to pass, and how often a late send was kept out. */
  readonly events: string[] = [];
  /** Who began each send. */
  readonly senders: Peer[] = [];
  readonly #protection: Protection;
  readonly #faults: (SendFault | null)[];
  readonly #fenced = new Set<string>();
  readonly #positionsBySendId = new Map<string, string>();
  #delayed: { dueAt: number; arrive: () => void }[] = [];
  #sends = 0;
  #publishers = 0;

  /** `faults` has an entry for each of the first sends. */
  constructor(protection: Protection, faults: (SendFault | null)[]) {
    this.#protection = protection;
    this.#faults = [...faults];
  }

  /** Writes a message to the source, and gives the function that dead-letters it. */
  addOriginal(key: string | null, value: string): () => void {
    const message = { key: key === null ? null : Buffer.from(key), value: Buffer.from(value), eventAt: null };
    const offset = this.#append(SOURCE, { ...message, headers: [] });
    return () => this.#append(QUEUE, { ...message, headers: [[ORIGIN_HEADER, Buffer.from(offset)]] });
  }

  endFaults(): void {
    this.#faults.length = 0;
  }

  deliverDelayed(dueBy = Infinity): void {
    const due = this.#delayed.filter(({ dueAt }) => dueAt <= dueBy);
    this.#delayed = this.#delayed.filter(({ dueAt }) => dueAt > dueBy);
    for (const { arrive } of due) arrive();
  }

  brokerFor(peer: Peer): Broker {
    const answer = async <T>(read: () => T): Promise<T> => {
      await peer.step();
      const result = read();
      await peer.step();
      return result;
    };
    const adapter: Adapter = {
      connect: async () => ({ server: { product: 'Memory', version: '1' }, lost: new Promise(() => undefined) }),
      identification: {
        describe: async () => ({ traits: { id: 'memory' }, marks: ['memory'] }),
        fingerprint: async (name) => ({ origin: name, marks: [], createdAt: null }),
      },
      checks: () => [],
      wellKnownNamespaces: [''],
      listNamespaces: async () => [''],
      listTopics: async () => [...this.logs.keys()].map(summaryOf),
      capabilities: async () =>
        ({
          ...Object.fromEntries(CLUSTER_CAPABILITY_NAMES.map((name) => [name, { absent: 'Not in memory.' }])),
          queueNames: { conventions: [convention] },
        }) as ClusterCapabilities,
      isFullName: () => true,
      openTopic: async (name): Promise<Topic> => {
        const records = this.logs.get(name);
        if (!records) throw new WeirError('TOPIC_NOT_FOUND', `There is no ${name}.`);
        return {
          summary: summaryOf(name),
          partNoun: 'partition',
          vocabulary: NEUTRAL_VOCABULARY,
          blockFormat: PACKED_FORMAT,
          capabilities: {
            ...everyCapability('Not in memory.'),
            publish: this.#publish(name, peer, answer),
            deadLetters: this.#deadLetters(answer),
          },
          layout: async () => ({ topic: name, epoch: 0, parts: [plainPart({ id: '0', facts: [], instance: name })] }),
          log: () => logOf(records, answer),
          parseId: () => undefined,
        };
      },
      close: async () => undefined,
    };
    return { addressOf: ({ url }) => url, endpointsOf: () => [], open: () => adapter };
  }

  #deadLetters(answer: Answer): DeadLetters {
    return {
      conventions: [convention],
      retention: async () => ({ keptMs: Infinity, risk: null, subscriptions: [SUBSCRIPTION] }),
      acknowledge: (_, letters) =>
        answer(() => {
          const { length } = this.logs.get(SOURCE)!;
          for (const { offset } of letters) if (!this.acknowledged.has(offset)) this.acknowledged.set(offset, length);
        }),
    };
  }

  #publish(topic: string, peer: Peer, answer: Answer): Publish {
    return {
      caveats: [],
      objection: () => undefined,
      open: () => {
        const token = `publisher ${++this.#publishers}`;
        return {
          token: async () => token,
          send: (message) => this.#send(topic, token, message, peer),
          [Symbol.asyncDispose]: async () => undefined,
        };
      },
      fence: (token) =>
        answer(() => {
          if (this.#protection === 'fencing') this.#fenced.add(token);
          return FENCE_OUTCOMES[this.#protection];
        }),
    };
  }

  async #send(topic: string, token: string, message: Outgoing, peer: Peer): Promise<SendOutcome> {
    // What a stopped process was about to send leaves it only once it runs again.
    if (peer.isRunning) this.senders.push(peer);
    else await peer.step();
    this.deliverDelayed(++this.#sends);
    const fault = this.#faults.shift();
    const store = (): SendOutcome => this.#store(topic, token, message);
    let outcome: SendOutcome = LOST;
    if (fault) this.events.push(fault.kind);
    if (!fault || fault.kind === 'slow receipt') outcome = store();
    else if (fault.kind === 'refused') outcome = REFUSED;
    else if (fault.kind === 'receipt lost') store();
    else if (fault.kind !== 'send lost') {
      if (this.#protection === 'nothing') store();
      else this.#delayed.push({ dueAt: this.#sends + 1 + fault.delay, arrive: store });
      if (fault.kind === 'timed out') outcome = TIMED_OUT;
    }
    for (let turns = fault?.kind === 'slow receipt' ? fault.delay : 0; turns >= 0; turns--) await nextTurn();
    await peer.step();
    return outcome;
  }

  #store(topic: string, token: string, message: Outgoing): SendOutcome {
    if (this.#fenced.has(token)) {
      this.events.push('fenced');
      return REFUSED;
    }
    const sendId = this.#protection === 'deduplication' && message.sendId && `${topic} ${message.sendId}`;
    const earlier = sendId && this.#positionsBySendId.get(sendId);
    if (earlier) {
      this.events.push('deduplicated');
      return { outcome: 'sent', position: earlier, isRepeat: true };
    }
    const position = `0/${this.#append(topic, message)}`;
    if (sendId) this.#positionsBySendId.set(sendId, position);
    return { outcome: 'sent', position };
  }

  #append(topic: string, { key, value, headers }: Outgoing): string {
    const records = this.logs.get(topic)!;
    const offset = String(records.length);
    const copy = (bytes: Buffer | null): Buffer | null => bytes && Buffer.from(bytes);
    records.push({
      offset,
      publishedAt: Date.now(),
      eventAt: null,
      key: copy(key),
      value: copy(value),
      headers: headers.map(([name, bytes]) => [name, copy(bytes)]),
      state: 'plain',
      details: {},
      orderingKey: undefined,
      producer: undefined,
      transactionId: undefined,
      unreadable: undefined,
    });
    return offset;
  }
}

/** One request and its reply, before either of which the peer can be stopped. */
type Answer = <T>(read: () => T) => Promise<T>;

function logOf(records: RawRecord[], answer: Answer): PartLog {
  const end = (): Promise<string> => answer(() => String(records.length));
  return {
    timeOrder: 'rising',
    end,
    extent: async () => ({ start: '0', end: await end() }),
    async *read(from, to) {
      const entries = await answer(() =>
        records.slice(Number(from), Number(to)).map((record) => ({
          bytes: Buffer.from(pack(record, null, true)),
          offset: record.offset,
          time: record.publishedAt,
          reason: null,
          schemaVersion: null,
        })),
      );
      yield { ...toPackedBlock(entries), from, to: to! };
    },
    before: async (offset, count) => (Number(offset) === 0 ? null : String(Math.max(0, Number(offset) - count))),
    offsetAt: async (time) => String(records.filter(({ publishedAt }) => publishedAt < time).length),
    measure: async (from, to) => Math.min(records.length, Number(to)) - Number(from),
  };
}
