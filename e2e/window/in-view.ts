import { expect } from '@playwright/test';
import type { Locator } from '@playwright/test';

export const SMALL_WINDOW = { width: 1280, height: 800 };

const MUST_BE_SEEN = [
  '.notice:not(.info)',
  '[aria-label="Warnings"]',
  '[aria-label="Progress"]',
  '[aria-label="Test steps"]',
  'footer button',
  'footer input',
].join();

/** Runs in the page. An observer, unlike a bounding box, also sees what a scrolling parent cuts off. */
async function findHidden(elements: Element[]): Promise<string[]> {
  const entries = await new Promise<IntersectionObserverEntry[]>((resolve) => {
    const observer = new IntersectionObserver((seen) => {
      observer.disconnect();
      resolve(seen);
    });
    for (const element of elements) observer.observe(element);
  });
  return entries.filter(({ intersectionRatio }) => intersectionRatio < 0.98).map(({ target }) => target.textContent);
}

/** `text` shows, and with it every warning, error, result and button of a dialog or panel, without any scrolling. */
export async function expectInView(panel: Locator, text: string | RegExp): Promise<void> {
  await expect(panel.getByText(text).last()).toBeInViewport({ ratio: 0.98 });
  await expect.poll(() => panel.locator(MUST_BE_SEEN).evaluateAll(findHidden)).toEqual([]);
}
