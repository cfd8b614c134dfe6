import { WeirError } from '../../../shared/model/errors.ts';
import { Notifier, sleep } from '../../async/flow.ts';
import { abortable } from '../../net/abort.ts';
import { isServerError } from '../../pulsar-client/core/broker-errors.ts';
import { EntryReader } from '../../pulsar-client/core/entry-reader.ts';
import type { EntryReaderOptions } from '../../pulsar-client/core/entry-reader.ts';
import type { PulsarSession } from '../../pulsar-client/core/session.ts';
import type { Network } from '../adapter.ts';
import { ReaderLimits } from './reader-limits.ts';

/** How long a reader keeps a topic's only place once another wants it. */
const TURN_MS = 250;
/** The broker confirms that a reader is closed before it drops the reader's subscription, which keeps its place that long. */
const LINGERING = { mostMs: 2000, retryMs: 50 };
const MAX_OPENING = 32;
const LIMIT_REACHED = /max(imum)? (number of )?(consumers|subscriptions)/i;

/** Weir's readers of one physical topic. */
interface Places {
  /** Each holds a place, from before it subscribes until the broker has closed it. */
  holders: Set<{ onWanted: (() => void) | undefined }>;
  /** First come, first served. */
  waiting: object[];
  /** Weir keeps to one at a time, since the topic limits its consumers. */
  isScarce: boolean;
  /** When Weir's latest reader was closed, by `performance.now`. */
  closedAt: number;
  changed: Notifier;
}

export interface OpenReader extends Disposable {
  reader: EntryReader;
}

/** Opens every reader of a connection, so that together they take no more from other clients than they must. */
export class Readers {
  readonly #session: PulsarSession;
  readonly #limits: ReaderLimits;
  readonly #onCost: Network['onCost'];
  readonly #places = new Map<string, Places>();
  readonly #opened = new Notifier();
  #opening = 0;

  constructor(session: PulsarSession, onCost: Network['onCost']) {
    this.#session = session;
    this.#limits = new ReaderLimits(session.admin);
    this.#onCost = onCost;
  }

  /** Why a reader of this physical topic would keep another client out, if it would. */
  async lockoutOn(topic: string, signal: AbortSignal): Promise<string | undefined> {
    return (await abortable(this.#limits.costOf(topic), signal)).lockout;
  }

  /** A reader that stays gives `onWanted`, which asks it to close and queue up again behind the others. */
  async open(options: EntryReaderOptions, signal: AbortSignal, onWanted?: () => void): Promise<OpenReader> {
    const { isLimited, warnings } = await abortable(this.#limits.costOf(options.topic), signal);
    const closed = Promise.withResolvers<void>();
    for (const warning of warnings) this.#onCost?.(warning, closed.promise);
    try {
      const { reader, leave } = await this.#openInTurn(options, isLimited, signal, onWanted);
      return { reader, [Symbol.dispose]: () => void reader.close().then(leave).then(closed.resolve) };
    } catch (error) {
      closed.resolve();
      throw error;
    }
  }

  async #openInTurn(
    options: EntryReaderOptions,
    isLimited: boolean,
    signal: AbortSignal,
    onWanted: (() => void) | undefined,
  ): Promise<{ reader: EntryReader; leave: () => void }> {
    const { topic } = options;
    const places = this.#places.get(topic) ?? {
      holders: new Set(),
      waiting: [],
      isScarce: false,
      closedAt: -Infinity,
      changed: new Notifier(),
    };
    this.#places.set(topic, places);
    places.isScarce ||= isLimited;
    for (;;) {
      const holder = await this.#take(topic, places, signal);
      const wasAlone = places.holders.size === 1 && places.isScarce;
      try {
        const reader = await this.#subscribe(options, signal);
        holder.onWanted = onWanted;
        const leave = (): void => {
          places.closedAt = performance.now();
          this.#leave(topic, places, holder);
        };
        return { reader, leave };
      } catch (error) {
        const isFull = isServerError(error, 'ConsumerBusy', 'NotAllowedError') && LIMIT_REACHED.test(String(error));
        places.isScarce ||= isFull;
        // The place that it lacked may be one that Weir itself holds.
        const triesAgain = isFull && !wasAlone;
        places.holders.delete(holder);
        if (triesAgain) continue;
        this.#leave(topic, places, holder);
        if (!isFull) throw error;
        if (performance.now() - places.closedAt < LINGERING.mostMs) {
          await sleep(LINGERING.retryMs, signal);
          continue;
        }
        throw new WeirError('BROKER_REFUSED', `${topic} has all the consumers or subscriptions that it allows.`, {
          hint: 'Weir needs one place to read it. Raise maxConsumersPerTopic or maxSubscriptionsPerTopic.',
          cause: error,
        });
      }
    }
  }

  async #take(topic: string, places: Places, signal: AbortSignal): Promise<{ onWanted: (() => void) | undefined }> {
    const holder = { onWanted: undefined };
    const mustWait = (): boolean => places.isScarce && (places.holders.size > 0 || places.waiting[0] !== holder);
    places.waiting.push(holder);
    try {
      for (let askAt = performance.now() + TURN_MS; mustWait();) {
        await places.changed.waitAtMost(TURN_MS, signal);
        if (places.waiting[0] !== holder) askAt = performance.now() + TURN_MS;
        else if (performance.now() >= askAt) for (const other of places.holders) other.onWanted?.();
      }
      places.holders.add(holder);
      return holder;
    } finally {
      places.waiting.splice(places.waiting.indexOf(holder), 1);
      if (!places.holders.has(holder)) this.#leave(topic, places, holder);
    }
  }

  #leave(topic: string, places: Places, holder: { onWanted: (() => void) | undefined }): void {
    places.holders.delete(holder);
    places.changed.notify();
    if (places.holders.size === 0 && places.waiting.length === 0 && !places.isScarce) this.#places.delete(topic);
  }

  /** A broker loads each topic that is subscribed to, so a topic of many parts does not ask for all at once. */
  async #subscribe(options: EntryReaderOptions, signal: AbortSignal): Promise<EntryReader> {
    while (this.#opening >= MAX_OPENING) await abortable(this.#opened.wait(), signal);
    this.#opening++;
    try {
      return await EntryReader.open(this.#session, options, signal);
    } finally {
      this.#opening--;
      this.#opened.notify();
    }
  }
}
