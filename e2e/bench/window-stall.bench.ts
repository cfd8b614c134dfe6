import { setTimeout as sleep } from 'node:timers/promises';
import { at, enter, launchWeir, openTab, rowsOf } from '../window/app.ts';
import type { Weir } from '../window/app.ts';
import { createTopic, retainingNamespace } from '../window/topics.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import type { Witness } from '../witnesses/pulsar.ts';
import type { Measurement } from './harness.ts';

const MESSAGES = 1_000_000;
const TAIL_RATE = 20_000;
const TAIL_SECONDS = 10;
const BURSTS_PER_SECOND = 4;

/** Runs in the page and in the main process, through which all input passes. Stopping it gives the longest pause. */
function startHeartbeat(): { stop: () => number } {
  let last = performance.now();
  let longest = 0;
  const timer = setInterval(() => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  }, 2);
  return {
    stop: () => {
      clearInterval(timer);
      return longest;
    },
  };
}

export async function* stallsDuring(
  { app, page }: Weir,
  what: string,
  work: () => Promise<unknown>,
): AsyncGenerator<Measurement> {
  const beats = {
    page: await page.evaluateHandle(startHeartbeat),
    'main process': await app.evaluateHandle(startHeartbeat),
  };
  await work();
  for (const [where, beat] of Object.entries(beats)) {
    const ours = await beat.evaluate(({ stop }) => stop());
    yield { measure: `Window: longest stall of the ${where}, ${what}`, unit: 'ms', ours, aim: { atMost: 100 } };
  }
}

async function* measureSearch(namespace: string, witness: Witness): AsyncGenerator<Measurement> {
  const topic = await createTopic(namespace, 'million');
  await witness.generate({ topic: topic.name, count: MESSAGES / 2, needleEvery: 1000 });
  await topic.change('split/0');
  await witness.generate({ topic: topic.name, count: MESSAGES / 2, firstSeq: MESSAGES / 2, needleEvery: 1000 });
  {
    await using weir = await launchWeir(at(topic.name));
    const { page } = weir;
    await page.getByRole('img', { name: 'messages per second' }).waitFor();
    await openTab(page, 'Search');
    await page.getByRole('textbox', { name: 'Filter', exact: true }).waitFor();
    // Locators query the page as they wait, which would count as its stalls, so a plain selector is used.
    const complete = (matches: string): Promise<unknown> =>
      page.waitForFunction(
        (text) => document.querySelector('[aria-label="Search status"]')?.textContent.startsWith(text),
        `Complete${matches} matches`,
        { polling: 250, timeout: 300_000 },
      );
    for (const [text, matches] of [
      ['needle', '1,000'],
      ['seq', '1,000,000'],
    ] as const) {
      yield* stallsDuring(weir, `search of 1,000,000 with ${matches} matches`, () =>
        enter(page, 'Text', text).then(() => complete(matches)),
      );
    }
  }
  await topic.remove();
}

async function* measureTail(namespace: string, witness: Witness): AsyncGenerator<Measurement> {
  const topic = await createTopic(namespace, 'torrent');
  const count = TAIL_RATE / BURSTS_PER_SECOND;
  await witness.generate({ topic: topic.name, count });
  {
    await using weir = await launchWeir(at(topic.name));
    const { page } = weir;
    await page.getByRole('img', { name: 'messages per second' }).waitFor();
    await openTab(page, 'Messages');
    await page.getByRole('button', { name: 'Live tail' }).click();
    await rowsOf(page).first().waitFor();
    let seconds = NaN;
    yield* stallsDuring(weir, 'tail', async () => {
      const startedAt = performance.now();
      for (let burst = 1; burst <= TAIL_SECONDS * BURSTS_PER_SECOND; burst++) {
        await witness.generate({ topic: topic.name, count, firstSeq: burst * count });
        await sleep(Math.max(0, startedAt + (burst * 1000) / BURSTS_PER_SECOND - performance.now()));
      }
      seconds = (performance.now() - startedAt) / 1000;
    });
    await rowsOf(page)
      .filter({ hasText: `"seq":${TAIL_RATE * TAIL_SECONDS + count - 1},` })
      .waitFor();
    const notice = await page.getByText('came too fast').innerText();
    yield {
      measure: 'Window: rate written under that tail',
      unit: 'msg/s',
      ours: (TAIL_RATE * TAIL_SECONDS) / seconds,
    };
    yield {
      measure: 'Window: of its 200,000, reported as not shown',
      unit: 'messages',
      ours: Number(notice.replace(/\D/g, '')),
    };
  }
  await topic.remove();
}

export default async function* measureStalls(): AsyncGenerator<Measurement> {
  const namespace = await retainingNamespace();
  const witness = await startWitness();
  try {
    yield* measureSearch(namespace, witness);
    yield* measureTail(namespace, witness);
  } finally {
    await witness.close();
  }
}
