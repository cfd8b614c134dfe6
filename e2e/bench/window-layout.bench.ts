import type { Page } from '@playwright/test';
import { createDialer } from '../../electron/net/dialer.ts';
import { PulsarSession } from '../../electron/pulsar-client/core/session.ts';
import { watchLayout } from '../../electron/pulsar-client/core/watches.ts';
import { sharedPulsar } from '../servers/pulsar.ts';
import { at, launchWeir, segment } from '../window/app.ts';
import { churn, createTopic, retainingNamespace } from '../window/topics.ts';
import type { ScalableTopic } from '../window/topics.ts';
import { median, repeat } from './harness.ts';
import type { Measurement } from './harness.ts';

const SPLITS = 7;
const SCROLLED_FRAMES = 120;

/** When the frame that first holds this segment has been painted, by the wall clock. */
function timeOfDrawing(page: Page, id: number): Promise<number> {
  return page.evaluate(
    (selector) =>
      new Promise<number>((resolve) => {
        const observer = new MutationObserver(() => {
          if (!document.querySelector(selector)) return;
          observer.disconnect();
          requestAnimationFrame(() => setTimeout(() => resolve(Date.now())));
        });
        observer.observe(document.body, { childList: true, subtree: true });
      }),
    `[aria-label^="Segment ${id},"]`,
  );
}

/** A bare watch in this process gets each push when the app does, and so dates it. */
async function pushToDrawing(page: Page, topic: ScalableTopic, newestId: number): Promise<number> {
  const session = new PulsarSession({ ...sharedPulsar(), dialer: createDialer() });
  const pushes = watchLayout(session, topic.name, session.signal)[Symbol.asyncIterator]();
  const nextEpoch = async (after: number): Promise<{ epoch: number; at: number }> => {
    for (;;) {
      const { value, done } = await pushes.next();
      if (done || 'lost' in value) throw new Error('The watch ended.');
      if (value.layout.epoch > after) return { epoch: value.layout.epoch, at: Date.now() };
    }
  };
  try {
    let { epoch } = await nextEpoch(-1);
    let id = newestId;
    await segment(page, id).waitFor({ state: 'attached' });
    await page.getByRole('img', { name: 'messages per second' }).waitFor();
    const delays = await repeat(SPLITS, async () => {
      const [drawnAt, push] = await Promise.all([
        timeOfDrawing(page, id + 2),
        nextEpoch(epoch),
        topic.change(`split/${id}`),
      ]);
      epoch = push.epoch;
      id += 2;
      return drawnAt - push.at;
    });
    return median(delays);
  } finally {
    await session.close();
  }
}

function frameTimesWhileScrolling(page: Page): Promise<number[]> {
  return page.locator('.graph').evaluate(async (graph, frames) => {
    const times: number[] = [];
    for (let last = performance.now(); times.length < frames;) {
      graph.scrollBy(-60, 4);
      await new Promise(requestAnimationFrame);
      times.push(performance.now() - last);
      last = performance.now();
    }
    return times;
  }, SCROLLED_FRAMES);
}

export default async function* measureLayout(): AsyncGenerator<Measurement> {
  const namespace = await retainingNamespace();
  const small = await createTopic(namespace, 'small');
  {
    await using weir = await launchWeir(at(small.name));
    const ours = await pushToDrawing(weir.page, small, 0);
    yield { measure: 'Window: layout push to drawing, up to 15 segments', unit: 'ms', ours, aim: { atMost: 100 } };
  }

  const large = await createTopic(namespace, 'large', 64 - SPLITS);
  const newestId = await churn(large, 64 - SPLITS, 500 - SPLITS);
  {
    await using weir = await launchWeir(at(large.name));
    const ours = await pushToDrawing(weir.page, large, newestId);
    yield {
      measure: 'Window: layout push to drawing, 64 active and 500 sealed',
      unit: 'ms',
      ours,
      aim: { atMost: 100 },
    };
    yield {
      measure: 'Window: median frame while scrolling that graph',
      unit: 'ms',
      ours: median(await frameTimesWhileScrolling(weir.page)),
    };
  }
  await Promise.all([small.remove(), large.remove()]);
}
