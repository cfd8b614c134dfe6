import type { Bytes, Message } from '../../../../shared/model/message.ts';
import { Notifier, scope } from '../../../async/flow.ts';
import { abortable } from '../../../net/abort.ts';
import { Follow } from '../../scan/follow.ts';
import { RangeReader } from '../../scan/range-reader.ts';
import type { ReadOptions } from '../../scan/range-reader.ts';
import type { ScanContext } from '../../scan/context.ts';
import { resolveScope } from '../../scan/plan.ts';

export interface Received {
  message: Message;
  /** By `performance.now`, so that no clock but this one counts. */
  at: number;
}

export function textOf(bytes: Bytes): string | undefined {
  return bytes && 'text' in bytes ? bytes.text : undefined;
}

/** Follows a scratch topic from its start, and remembers each message by its value, which the probe keeps unique. */
export class ProbeReceiver implements Disposable {
  readonly #heard = new Map<string | undefined, Received>();
  readonly #news = new Notifier();
  readonly #listening: ReturnType<typeof scope>;
  #ending: { error: unknown } | undefined;

  constructor(scanContext: ScanContext, topic: string, parent: AbortSignal, options: ReadOptions = {}) {
    this.#listening = scope(parent);
    const { signal } = this.#listening;
    const listen = async (): Promise<void> => {
      const scanScope = await resolveScope(scanContext, topic, {}, signal);
      const reader = new RangeReader(scanContext, { criteria: {}, shape: 'whole' }, options);
      for await (const hits of new Follow(reader, [{ scanScope, cursor: {} }]).hits(signal)) {
        for (const { message } of hits) this.#heard.set(textOf(message.value), { message, at: performance.now() });
        this.#news.notify();
      }
    };
    listen()
      .catch((error: unknown) => (this.#ending = { error }))
      .finally(this.#news.notify);
  }

  has(value: string): boolean {
    return this.#heard.has(value);
  }

  async hear(value: string): Promise<Received> {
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
