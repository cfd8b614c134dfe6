import { expect, test } from 'vitest';
import type { Layout, Part } from '../../../shared/model/topic.ts';
import { measure, suitableHeights } from './geometry.ts';
import type { Box } from './geometry.ts';
import { layoutAt, stepsOf } from './history.ts';

const ROOM = { width: 820, height: 640 };
const BLANK = { sealedEpoch: null, createdAt: null, sealedAt: null, owner: null, buckets: 1 };

function addPart(layout: Layout, hashStart: number, hashEnd: number, parents: Part[]) {
  const id = String(layout.parts.length);
  layout.parts.push({
    ...BLANK,
    id,
    state: 'active',
    hashStart,
    hashEnd,
    parents: parents.map((part) => part.id),
    children: [],
    createdEpoch: layout.epoch,
  });
  for (const parent of parents)
    Object.assign(parent, { state: 'sealed', sealedEpoch: layout.epoch, children: [...parent.children, id] });
}

/** Splits up to 64 active parts, then merges and splits in turn until enough are sealed. */
function grownLayout(sealed: number): Layout {
  const layout: Layout = { topic: 't', epoch: 0, parts: [] };
  addPart(layout, 0, 0xffff, []);
  for (;;) {
    const active = layout.parts.filter(({ state }) => state === 'active').sort((a, b) => a.hashStart! - b.hashStart!);
    if (active.length === 64 && layout.parts.length - 64 >= sealed) return layout;
    layout.epoch++;
    if (active.length === 64) {
      const pair = active.slice((layout.epoch * 37) % 63).slice(0, 2);
      addPart(layout, pair[0]!.hashStart!, pair[1]!.hashEnd!, pair);
    } else {
      const wide = active.filter((part) => part.hashEnd! > part.hashStart!);
      const parent = wide[(layout.epoch * 11) % wide.length]!;
      const middle = (parent.hashStart! + parent.hashEnd!) >> 1;
      addPart(layout, parent.hashStart!, middle, [parent]);
      addPart(layout, middle + 1, parent.hashEnd!, [parent]);
    }
  }
}

function overlapping(boxes: Box[]) {
  const overlap = (a: Box, b: Box) =>
    a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
  return boxes.filter((box) => boxes.some((other) => other !== box && overlap(box, other)));
}

test('with 64 active and 500 sealed parts, each has room for a label and none covers another', () => {
  const layout = grownLayout(500);
  const { boxes } = measure(layout, suitableHeights(layout), ROOM, 1);
  expect(boxes.filter(({ width, height }) => width < 100 || height < 20)).toEqual([]);
  expect(overlapping(boxes)).toEqual([]);
});

test('zoomed right out, that layout fits the room', () => {
  const layout = grownLayout(500);
  expect(measure(layout, 'equal', ROOM, measure(layout, 'equal', ROOM, 1).fitZoom)).toMatchObject(ROOM);
});

test.each(['range', 'equal'] as const)(
  "a key's line crosses exactly the parts that hold its hash, with %s heights",
  (heights) => {
    const layout = grownLayout(100);
    const { boxes, yOf } = measure(layout, heights, ROOM, 4);
    const hash = 0x5555;
    const y = yOf(hash + 0.5);
    const crossed = boxes.filter((box) => box.y <= y && y <= box.y + box.height).map(({ part }) => part);
    expect(crossed).toEqual(layout.parts.filter((part) => part.hashStart! <= hash && hash <= part.hashEnd!));
  },
);

test('at every earlier epoch, the active parts cover each hash once', () => {
  const layout = grownLayout(100);
  for (const { epoch } of stepsOf(layout)) {
    const active = layoutAt(layout, epoch).parts.filter(({ state }) => state === 'active');
    expect(active.reduce((sum, part) => sum + part.hashEnd! - part.hashStart! + 1, 0)).toBe(0x10000);
  }
});

test('the partitions that a migration left behind lie side by side, before the segments that replaced them', () => {
  const layout: Layout = { topic: 't', epoch: 0, parts: [] };
  for (let count = 0; count < 3; count++) addPart(layout, 0, 0xffff, []);
  const legacy = layout.parts.map((part) => Object.assign(part, { legacy: true }));
  addPart(layout, 0, 0x7fff, legacy);
  addPart(layout, 0x8000, 0xffff, legacy);
  expect(stepsOf(layout).map(({ label }) => label)).toEqual(['classic topic', 'migrated']);
  expect(overlapping(measure(layout, 'range', ROOM, 1).boxes)).toEqual([]);
});
