import { expect, test } from 'vitest';
import { nextReshaping } from './shop-reshaping.ts';
import type { HashInterval } from './shop-reshaping.ts';

test('however long the shop runs, orders has a few segments and none too thin to read', () => {
  let active: HashInterval[] = [{ id: 0, start: 0, end: 0xffff }];
  let nextId = 1;
  for (let step = 0; step < 200; step++) {
    const ids: number[] = nextReshaping(active);
    const chosen = ids.map((id) => active.find((span) => span.id === id)!);
    const [start, end] = [chosen[0]!.start, chosen.at(-1)!.end];
    const middle = (start + end) >> 1;
    const edges = ids.length === 2 ? [start, end + 1] : [start, middle + 1, end + 1];
    const made = edges.slice(1).map((edge, index) => ({ id: nextId++, start: edges[index]!, end: edge - 1 }));
    active = [...active.filter(({ id }) => !ids.includes(id)), ...made];
    expect(active.length).toBeLessThanOrEqual(6);
    expect(Math.min(...active.map((span) => span.end - span.start))).toBeGreaterThan(0xffff / 20);
    expect(active.reduce((sum, span) => sum + span.end - span.start + 1, 0)).toBe(0x10000);
  }
});
