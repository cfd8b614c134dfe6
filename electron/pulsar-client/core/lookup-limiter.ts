import { WeirError } from '../../../shared/model/errors.ts';

export interface LookupLimits {
  /** Lookups that may await their answers at once. 5,000 by default. */
  maxConcurrentLookups?: number | undefined;
  /** Those together with the ones that wait for their turn. 50,000 by default. */
  maxLookups?: number | undefined;
  /** 20 by default. */
  maxLookupRedirects?: number | undefined;
}

/** Keeps a client with very many topics from flooding the brokers with lookups and partition counts. */
export class LookupLimiter {
  readonly maxRedirects: number;
  readonly #maxRunning: number;
  readonly #maxInAll: number;
  readonly #waiting: (() => void)[] = [];
  #running = 0;

  constructor({ maxConcurrentLookups = 5000, maxLookups = 50_000, maxLookupRedirects = 20 }: LookupLimits) {
    this.maxRedirects = maxLookupRedirects;
    this.#maxRunning = maxConcurrentLookups;
    this.#maxInAll = maxLookups;
  }

  async run<T>(lookUp: () => Promise<T>): Promise<T> {
    if (this.#running + this.#waiting.length >= this.#maxInAll) {
      throw new WeirError('BROKER_UNAVAILABLE', `${this.#maxInAll} lookups are under way already`, {
        hint: 'Open fewer topics at once, or raise maxLookups.',
      });
    }
    if (this.#running < this.#maxRunning) this.#running++;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      return await lookUp();
    } finally {
      // The place passes straight on, so that no newcomer takes it first.
      const next = this.#waiting.shift();
      if (next) next();
      else this.#running--;
    }
  }
}
