import type { FenceOutcome, Publish, Publisher } from '../../../brokers/publish.ts';
import { OUTAGE_MS, RetryBudget } from '../../scan/retry-budget.ts';
import type { JobControl } from '../../writes/change.ts';

export interface OpenPublisher {
  readonly publisher: Publisher;
  readonly token: string;
  /** Set once it has lost a receipt. Nothing more may be sent with it. */
  fencing?: Promise<FenceOutcome>;
}

type Writer = Pick<JobControl, 'signal' | 'permit' | 'holdsLease' | 'confirmLease'>;

/** Waits for a broker that is away. */
export function fence(publish: Publish, token: string, job: Writer): Promise<FenceOutcome> {
  return new RetryBudget(() => OUTAGE_MS).persist(async () => {
    while (!job.holdsLease()) await job.confirmLease();
    return publish.fence(token, job.signal, job.permit);
  }, job.signal);
}

/**
 * The publisher that the senders to one target share. One that has lost a receipt is fenced and replaced, because the
 * network may still deliver its bytes after a search has found no copy.
 */
export class PublisherSlot implements AsyncDisposable {
  readonly #publish: Publish;
  readonly #job: Writer;
  readonly #unclosed = new Set<Publisher>();
  #current: Promise<OpenPublisher> | undefined;

  constructor(publish: Publish, job: Writer) {
    this.#publish = publish;
    this.#job = job;
  }

  current(): Promise<OpenPublisher> {
    this.#current ??= this.#open();
    return this.#current;
  }

  /** Resolves once all of its sends have settled, and the broker has been told to refuse its late ones. */
  retire(open: OpenPublisher): Promise<FenceOutcome> {
    if (!open.fencing) {
      this.#current = undefined;
      open.fencing = this.#close(open.publisher).then(() => fence(this.#publish, open.token, this.#job));
    }
    return open.fencing;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([...this.#unclosed].map((publisher) => this.#close(publisher)));
  }

  async #open(): Promise<OpenPublisher> {
    const { signal, permit } = this.#job;
    const publisher = this.#publish.open({ sendTimeoutMs: OUTAGE_MS, repeatLost: false, signal }, permit);
    this.#unclosed.add(publisher);
    return { publisher, token: await new RetryBudget(() => OUTAGE_MS).persist(() => publisher.token(), signal) };
  }

  async #close(publisher: Publisher): Promise<void> {
    this.#unclosed.delete(publisher);
    await publisher[Symbol.asyncDispose]();
  }
}
