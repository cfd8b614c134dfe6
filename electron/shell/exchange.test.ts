import { expect, test, vi } from 'vitest';
import { AsyncQueue } from '../async/queue.ts';
import { Exchange } from './exchange.ts';

function openExchange(items: AsyncIterable<unknown>) {
  const signals: AbortSignal[] = [];
  const exchange = new Exchange({
    call: () => Promise.resolve(null),
    stream: (_name, _input, signal) => {
      signals.push(signal);
      return items;
    },
    close: () => Promise.resolve(),
  });
  exchange.open({ id: 1, name: 'any', input: {} });
  return { exchange, signals };
}

test('items that are ready together cross as one batch, and a later one is not lost', async () => {
  const queue = new AsyncQueue<number>();
  const { exchange } = openExchange(queue);
  for (const item of [1, 2, 3]) queue.push(item);
  expect(await exchange.pull(1)).toEqual({ items: [1, 2, 3], done: false });
  queue.push(4);
  queue.end();
  expect(await exchange.pull(1)).toEqual({ items: [4], done: true });
});

test('an endless stream makes no more than the page has asked for', async () => {
  let made = 0;
  async function* endless() {
    for (;;) yield await Promise.resolve(made++);
  }
  const { items } = await openExchange(endless()).exchange.pull(1);
  expect(made).toBe(items.length);
});

test('the items before a failure arrive before it does', async () => {
  const queue = new AsyncQueue<number>();
  const { exchange } = openExchange(queue);
  queue.push(1);
  queue.fail(new Error('lost'));
  expect(await exchange.pull(1)).toEqual({ items: [1], done: false });
  await expect(exchange.pull(1)).rejects.toThrow('lost');
});

test('closing aborts a stream and lets it clean up', async () => {
  const cleanUp = vi.fn();
  async function* guarded() {
    try {
      for (;;) yield await Promise.resolve(0);
    } finally {
      cleanUp();
    }
  }
  const { exchange, signals } = openExchange(guarded());
  await exchange.pull(1);
  await exchange.close();
  expect(signals[0]?.aborted).toBe(true);
  await vi.waitFor(() => expect(cleanUp).toHaveBeenCalledOnce());
});
