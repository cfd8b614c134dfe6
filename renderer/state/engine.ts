import type { Api, ResultOf } from '../../shared/contract/api.ts';
import type { Bridge, ChannelName, Channels } from '../../shared/contract/bridge.ts';
import { fromFailure } from '../../shared/model/errors.ts';

declare global {
  interface Window {
    weir: Bridge;
  }
}

/** Asks the main process, and throws its failure as a WeirError. */
export async function shell<Name extends ChannelName>(
  channel: Name,
  input: Channels[Name]['input'],
): Promise<Channels[Name]['result']> {
  const outcome = await window.weir.request(channel, input);
  if ('failure' in outcome) throw fromFailure(outcome.failure);
  return outcome.value;
}

let lastId = 0;

function beginRequest(signal: AbortSignal | undefined): { id: number; cancel: () => void; forget: () => void } {
  const id = ++lastId;
  const cancel = (): void => void shell('cancel', id);
  signal?.addEventListener('abort', cancel, { once: true });
  return { id, cancel, forget: () => signal?.removeEventListener('abort', cancel) };
}

/** The engine, across IPC. Nothing is delivered once its signal has aborted, so callers need no check of their own. */
export const engine: Api<AbortSignal> = {
  async call(name, input, signal) {
    signal?.throwIfAborted();
    const { id, forget } = beginRequest(signal);
    const result = await shell('call', { id, name, input }).finally(() => {
      forget();
      signal?.throwIfAborted();
    });
    return result as ResultOf<typeof name>;
  },

  async *stream(name, input, signal) {
    if (signal?.aborted) return;
    const { id, cancel, forget } = beginRequest(signal);
    try {
      await shell('open', { id, name, input });
      for (;;) {
        const { items, done } = await shell('pull', id);
        for (const item of items) {
          if (signal?.aborted) return;
          yield item as ResultOf<typeof name>;
        }
        if (done) return;
      }
    } catch (error) {
      if (!signal?.aborted) throw error;
    } finally {
      forget();
      cancel();
    }
  },
};
