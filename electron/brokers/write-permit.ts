/**
 * Every method that changes a broker takes one as its last argument, which an adapter need not look at. The write
 * gate gives one to each running job, and the linter keeps the rest of the engine from importing this file.
 */
export class WritePermit {
  readonly #jobId: string;

  constructor(jobId: string) {
    this.#jobId = jobId;
  }

  /** The job whose audit entries account for the write. */
  get jobId(): string {
    return this.#jobId;
  }
}
