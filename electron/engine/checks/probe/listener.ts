import type { Bytes, Message } from '../../../../shared/model/message.ts';
import { Bell } from '../../../async/flow.ts';
import { abortable } from '../../../net/abort.ts';
import type { Workbench } from '../../scan/lane-reader.ts';
import { readTopic } from '../messages.ts';

export interface Heard {
  message: Message;
  /** By `performance.now`, so that no clock but this one counts. */
  at: number;
}

export function textOf(bytes: Bytes): string | undefined {
  return bytes && 'text' in bytes ? bytes.text : undefined;
}

/** Follows a scratch topic from its start, and remembers each message by its value, which the probe keeps unique. */
export class Listener {
  readonly #heard = new Map<string | undefined, Heard>();
  readonly #news = new Bell();
  readonly #signal: AbortSignal;
  #ending: { error: unknown } | undefined;

  constructor(bench: Workbench, topic: string, signal: AbortSignal) {
    this.#signal = signal;
    const listen = async (): Promise<void> => {
      for await (const { messages } of readTopic(bench, { topic }, { follow: true }, signal)) {
        for (const message of messages) this.#heard.set(textOf(message.value), { message, at: performance.now() });
        this.#news.ring();
      }
    };
    listen()
      .catch((error: unknown) => (this.#ending = { error }))
      .finally(this.#news.ring);
  }

  has(value: string): boolean {
    return this.#heard.has(value);
  }

  async hear(value: string): Promise<Heard> {
    for (;;) {
      const heard = this.#heard.get(value);
      if (heard) return heard;
      if (this.#ending) throw this.#ending.error;
      await abortable(this.#news.wait(), this.#signal);
    }
  }
}
