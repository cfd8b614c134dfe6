import type { Bytes, Message } from '../../../../shared/model/message.ts';
import { Bell, scope } from '../../../async/flow.ts';
import { abortable } from '../../../net/abort.ts';
import { Follow } from '../../scan/follow.ts';
import { LaneReader } from '../../scan/lane-reader.ts';
import type { ReadOptions, Workbench } from '../../scan/lane-reader.ts';
import { survey } from '../../scan/plan.ts';

export interface Heard {
  message: Message;
  /** By `performance.now`, so that no clock but this one counts. */
  at: number;
}

export function textOf(bytes: Bytes): string | undefined {
  return bytes && 'text' in bytes ? bytes.text : undefined;
}

/** Follows a scratch topic from its start, and remembers each message by its value, which the probe keeps unique. */
export class Listener implements Disposable {
  readonly #heard = new Map<string | undefined, Heard>();
  readonly #news = new Bell();
  readonly #listening: ReturnType<typeof scope>;
  #ending: { error: unknown } | undefined;

  constructor(bench: Workbench, topic: string, parent: AbortSignal, options: ReadOptions = {}) {
    this.#listening = scope(parent);
    const { signal } = this.#listening;
    const listen = async (): Promise<void> => {
      const territory = await survey(bench, topic, {}, signal);
      const reader = new LaneReader(bench, { criteria: {}, shape: 'whole' }, options);
      for await (const hits of new Follow(reader, [{ territory, cursor: {} }]).hits(signal)) {
        for (const { message } of hits) this.#heard.set(textOf(message.value), { message, at: performance.now() });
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
      await abortable(this.#news.wait(), this.#listening.signal);
    }
  }

  [Symbol.dispose](): void {
    this.#listening.abort();
  }
}
