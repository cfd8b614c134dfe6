import { expect } from '@playwright/test';
import type { Page } from '@playwright/test';
import type { KafkaMessage } from '../witnesses/kafka.ts';
import type { WitnessMessage } from '../witnesses/pulsar.ts';

// A plain selector, because finding by role takes too long to do on every screen.
const GRID = '[role=grid][aria-label=Messages]';

export interface ShownRow {
  time: string;
  position: string;
  key: string;
  value: string;
}

/** Messages `{"seq":N}`, spread over some keys. */
export function numbered(first: number, count: number, keys = 10): WitnessMessage[] {
  return Array.from({ length: count }, (_, index) => ({
    key: `k${(first + index) % keys}`,
    value: `{"seq":${first + index}}`,
  }));
}

/** The same for Kafka, whose producer stamps message N at `start + N * stepMs`. */
export function stamped(start: number, stepMs: number, first: number, count: number): KafkaMessage[] {
  return Array.from({ length: count }, (_, index) => {
    const seq = first + index;
    return { key: `k${seq % 10}`, value: `{"seq":${seq}}`, timestamp: start + seq * stepMs };
  });
}

export function seqOf({ value }: ShownRow): number {
  return Number(/"seq":(\d+)/.exec(value)?.[1]);
}

/** The rows that are drawn now, from the top. */
export function drawnRows(page: Page): Promise<ShownRow[]> {
  return page.locator(GRID).evaluate((grid) =>
    [...grid.querySelectorAll('[role=rowgroup] > [role=row]')].map((row) => {
      const [time = '', position = '', key = '', value = ''] = [...row.children].map((cell) => cell.textContent);
      return { time, position, key, value };
    }),
  );
}

/**
 * Scrolls a screen at a time until `count` rows have gone by, and gives them in the order met. Screens overlap,
 * and are joined where they do, so a row that is shown twice or is passed over shows in the result.
 */
export async function scrollThrough(page: Page, count: number, way: 'down' | 'up' = 'down'): Promise<ShownRow[]> {
  const grid = page.locator(GRID);
  const seen: ShownRow[] = [];
  const readOn = async (): Promise<number> => {
    const drawn = await drawnRows(page);
    if (way === 'up') drawn.reverse();
    const join = drawn.findIndex(({ position }) => position === seen.at(-1)?.position);
    if (seen.length > 0 && join < 0) throw new Error(`The list leapt away from ${seen.at(-1)?.position}`);
    seen.push(...drawn.slice(join + 1));
    await grid.evaluate(
      async (element, sign) => {
        element.scrollTop += sign * element.clientHeight;
        await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
      },
      way === 'up' ? -1 : 1,
    );
    return seen.length;
  };
  await expect.poll(readOn, { intervals: [0], timeout: 90_000 }).toBeGreaterThanOrEqual(count);
  return seen;
}
