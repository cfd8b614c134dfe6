import { expect } from '@playwright/test';
import type { Page } from '@playwright/test';
import axe from 'axe-core';

const STANDARDS = ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa', 'wcag22aa', 'best-practice'];

/** Runs in the page. Only colours differ between the themes, so the second gets just the rules about them. */
async function findViolations(tags: string[]): Promise<string[]> {
  const { axe: checker } = window as unknown as { axe: typeof axe };
  const root = document.documentElement;
  const chosen = root.dataset.theme;
  const found: string[] = [];
  for (const [theme, runOnly] of [
    ['light', tags],
    ['dark', ['color-contrast', 'link-in-text-block']],
  ] as const) {
    root.dataset.theme = theme;
    for (const animation of document.getAnimations()) {
      if (animation.effect?.getComputedTiming().endTime !== Infinity) animation.finish();
    }
    const { violations } = await checker.run({ runOnly: [...runOnly], preload: false, resultTypes: ['violations'] });
    for (const { id, nodes } of violations) {
      found.push(...nodes.map(({ html, failureSummary }) => `${theme}, ${id}: ${html}\n${failureSummary}`));
    }
  }
  if (chosen === undefined) delete root.dataset.theme;
  else root.dataset.theme = chosen;
  return found;
}

export async function violationsOf(page: Page): Promise<string[]> {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  return page.evaluate(findViolations, STANDARDS);
}

/** What the page shows now meets WCAG 2.2 AA and axe's best practices, in the light theme and in the dark. */
export async function expectAccessible(page: Page): Promise<void> {
  // A live view can change under the checker, so only a violation that stays counts.
  await expect.poll(() => violationsOf(page)).toEqual([]);
}
