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
  readonly #received = new Map<string | undefined, Received>();
  readonly #arrived = new Notifier();
  readonly #following: ReturnType<typeof scope>;
  #ending: { error: unknown } | undefined;

  constructor(scanContext: ScanContext, topic: string, parent: AbortSignal, options: ReadOptions = {}) {
    this.#following = scope(parent);
    const { signal } = this.#following;
    const follow = async (): Promise<void> => {
      const scanScope = await resolveScope(scanContext, topic, {}, signal);
      const reader = new RangeReader(scanContext, { criteria: {}, shape: 'whole' }, options);
      for await (const hits of new Follow(reader, [{ scanScope, cursor: {} }]).hits(signal)) {
        for (const { message } of hits) this.#received.set(textOf(message.value), { message, at: performance.now() });
        this.#arrived.notify();
      }
    };
    follow()
      .catch((error: unknown) => (this.#ending = { error }))
      .finally(this.#arrived.notify);
  }

  has(value: string): boolean {
    return this.#received.has(value);
  }

  async waitFor(value: string): Promise<Received> {
    for (;;) {
      const received = this.#received.get(value);
      if (received) return received;
      if (this.#ending) throw this.#ending.error;
      await abortable(this.#arrived.wait(), this.#following.signal);
    }
  }

  [Symbol.dispose](): void {
    this.#following.abort();
  }
}
