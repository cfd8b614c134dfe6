import { WeirError } from '../../../shared/model/errors.ts';
import type { TopicLayout } from '../core/layout.ts';
import type { ProducerOptions } from './options.ts';
import type { PendingMessage } from './pending.ts';
import { activeSegments, createRouter, type Router } from './router.ts';
import { SegmentWriter, type WriterHost } from './segment-writer.ts';

/**
 * Gives each message to the writer of its segment. When a segment is sealed, its range is held until every send to it
 * has been answered and the layout names its successors. What it did not store then goes to them, in the order sent.
 */
export class Dispatcher {
  readonly #host: WriterHost;
  readonly #partitionHash: ProducerOptions<unknown>['partitionHash'];
  readonly #writers = new Map<number, SegmentWriter>();
  readonly #retiring = new Set<SegmentWriter>();
  /** Segments that refused a send, and that the layout may still call active. */
  readonly #sealed = new Map<number, WeirError>();
  #held: PendingMessage[] = [];
  #layout: TopicLayout | undefined;
  #router: Router | undefined;
  #attaching: Promise<unknown> = Promise.resolve();

  constructor(host: Omit<WriterHost, 'onSealed'>, partitionHash: ProducerOptions<unknown>['partitionHash']) {
    this.#partitionHash = partitionHash;
    this.#host = {
      ...host,
      onSealed: (writer, error) => {
        this.#sealed.set(writer.segment.id, error);
        this.#retire(writer);
      },
    };
  }

  /** Resolves once the writers of the first layout have registered or given up. */
  get attached(): Promise<unknown> {
    return this.#attaching;
  }

  /** Every segment that takes messages has a registered writer. */
  get isAttached(): boolean {
    const writers = [...this.#writers.values()];
    return writers.length > 0 && this.#retiring.size === 0 && writers.every(({ isAttached }) => isAttached);
  }

  apply(layout: TopicLayout): void {
    this.#layout = layout;
    const active = new Set(activeSegments(layout).map((segment) => segment.topic));
    for (const writer of this.#writers.values()) if (!active.has(writer.segment.topic)) this.#retire(writer);
    this.#resume();
  }

  dispatch(message: PendingMessage): void {
    const writer = this.#router && this.#writers.get(this.#router(message));
    if (writer) writer.add(message);
    else this.#held.push(message);
  }

  flush(): void {
    for (const writer of this.#writers.values()) writer.flush();
  }

  /** Fails all that waits behind an overdue message too, so that no key's later messages overtake it. */
  expire(timeoutMs: number): void {
    const cutoff = Date.now() - timeoutMs;
    const fail = (messages: PendingMessage[], cause: WeirError | undefined): void => {
      const text = `No receipt came within ${timeoutMs} ms${cause ? `. ${cause.message}` : ''}`;
      const hint = 'The message may or may not be stored.';
      this.#host.onFailed(messages, new WeirError('TIMEOUT', text, { hint, cause }));
    };
    for (const writer of this.#writers.values()) if (writer.oldest < cutoff) fail(writer.takeAll(), writer.trouble);
    const overdue = this.#held.some((message) => message.admittedAt < cutoff);
    if (overdue || [...this.#retiring].some((writer) => writer.oldest < cutoff)) {
      const stranded = [...this.#retiring].flatMap((writer) => writer.takeAll());
      fail([...stranded, ...this.#held.splice(0)], [...this.#sealed.values()].at(-1));
    }
  }

  /** Fails whatever is left, and then leaves every segment. */
  async close(reason: WeirError): Promise<void> {
    const writers = [...this.#writers.values(), ...this.#retiring];
    this.#writers.clear();
    this.#host.onFailed([...writers.flatMap((writer) => writer.takeAll()), ...this.#held.splice(0)], reason);
    await Promise.all(writers.map((writer) => writer.retire()));
  }

  #retire(writer: SegmentWriter): void {
    if (!this.#writers.delete(writer.segment.id)) return;
    this.#retiring.add(writer);
    void writer.retire().then(() => {
      this.#retiring.delete(writer);
      this.#held = this.#held.concat(writer.takeAll());
      this.#resume();
    });
  }

  #resume(): void {
    const layout = this.#layout;
    if (!layout || this.#retiring.size > 0 || this.#host.signal.aborted) return;
    const isFirst = !this.#router;
    this.#router = createRouter(layout, this.#partitionHash);
    const attaching: Promise<void>[] = [];
    for (const segment of activeSegments(layout)) {
      if (this.#writers.has(segment.id) || this.#sealed.has(segment.id)) continue;
      const writer = new SegmentWriter(segment, this.#host);
      this.#writers.set(segment.id, writer);
      attaching.push(writer.attach(isFirst ? this.#host.context.attachTimeoutMs : undefined));
    }
    if (isFirst) this.#attaching = Promise.all(attaching);
    for (const message of this.#held.splice(0).sort((a, b) => a.order - b.order)) this.dispatch(message);
  }
}
