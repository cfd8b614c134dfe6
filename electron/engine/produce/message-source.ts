import type { Outgoing } from '../../brokers/publish.ts';
import type { Composer } from './composer.ts';
import { ContentFitter } from './content.ts';
import type { FormatReader, NumberedDraft } from './formats/reader.ts';

export interface NumberedMessage {
  line: number;
  message: Outgoing;
}

export interface DraftSource {
  unit: FormatReader['unit'];
  /** Those after a line, in batches. */
  drafts(afterLine: number): AsyncIterable<NumberedDraft[]> | NumberedDraft[][];
}

/** The messages of a job, which have all been checked. */
export class MessageSource {
  /** That of the last message. */
  readonly lastLine: number;
  readonly unit: DraftSource['unit'];
  readonly #drafts: DraftSource;
  readonly #composer: Composer;

  constructor(drafts: DraftSource, composer: Composer, lastLine: number) {
    this.#drafts = drafts;
    this.#composer = composer;
    this.lastLine = lastLine;
    this.unit = drafts.unit;
  }

  async *messages(afterLine: number, signal: AbortSignal): AsyncGenerator<NumberedMessage[]> {
    const fitter = new ContentFitter(this.#composer);
    for await (const batch of this.#drafts.drafts(afterLine)) {
      const messages = [];
      for (const numbered of batch) {
        const bound = this.#composer.bind(numbered, signal);
        const binding = 'then' in bound ? await bound : bound;
        messages.push({ line: numbered.line, message: this.#composer.compose(fitter.fit(numbered, binding), binding) });
      }
      yield messages;
    }
  }

  /** The numbers of the lines that hold a message. */
  async *lines(afterLine: number): AsyncGenerator<number[]> {
    for await (const batch of this.#drafts.drafts(afterLine)) yield batch.map(({ line }) => line);
  }
}
