import type { Composer } from './composer.ts';
import type { NumberedDraft } from './draft-file.ts';
import type { NumberedMessage } from './send-window.ts';

export interface DraftSource {
  /** Those after a line, in batches. */
  drafts(afterLine: number): AsyncIterable<NumberedDraft[]> | NumberedDraft[][];
}

/** The messages of a job, which have all been checked. */
export class MessageSource {
  /** That of the last message. */
  readonly lastLine: number;
  readonly #drafts: DraftSource;
  readonly #composer: Composer;

  constructor(drafts: DraftSource, composer: Composer, lastLine: number) {
    this.#drafts = drafts;
    this.#composer = composer;
    this.lastLine = lastLine;
  }

  async *messages(afterLine: number, signal: AbortSignal): AsyncGenerator<NumberedMessage[]> {
    for await (const batch of this.#drafts.drafts(afterLine)) {
      const messages = [];
      for (const { line, draft } of batch) {
        const binding = this.#composer.bind(draft, signal);
        messages.push({ line, message: this.#composer.compose(draft, 'then' in binding ? await binding : binding) });
      }
      yield messages;
    }
  }

  /** The numbers of the lines that hold a message. */
  async *lines(afterLine: number): AsyncGenerator<number[]> {
    for await (const batch of this.#drafts.drafts(afterLine)) yield batch.map(({ line }) => line);
  }
}
