import type { Layout, Part } from '../../../shared/model/topic.ts';
import { clamp } from '../../ui/format.ts';
import type { Size } from '../../ui/hooks.ts';
import { firstEpochOf, stepsOf } from './history.ts';
import type { LayoutStep } from './history.ts';

export const HASH_SPACE = 0x10000;
const COLUMN_WIDTH = 120;
/** What the newest column gets on top, because its parts have the most to say. */
const LAST_COLUMN_EXTRA = 90;
const BAND_HEIGHT = 24;
const MAX_ROW_HEIGHT = 64;

export type Heights = 'range' | 'equal';

export interface Box {
  part: Part;
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Geometry extends Size {
  boxes: Box[];
  steps: LayoutStep[];
  columnWidth: number;
  /** The ribbons from parents to children, as one SVG path. */
  ribbons: string;
  /** Where a range begins; empty where keys are not placed by range. */
  ticks: { hash: number; y: number }[];
  yOf: (hash: number) => number;
  /** The zoom at which all of it is in view. */
  fitZoom: number;
}

function rangeOf({ hashStart, hashEnd, legacy }: Part): [start: number, end: number] | null {
  return hashStart === null || hashEnd === null || legacy ? null : [hashStart, hashEnd + 1];
}

/** Equal heights once the narrowest active part would be too thin for its label. */
export function suitableHeights({ parts }: Layout): Heights {
  const ranges = parts.filter(({ state }) => state === 'active').map(rangeOf);
  return ranges.some((range) => range && range[1] - range[0] < HASH_SPACE / 20) ? 'equal' : 'range';
}

/** Gives each stretch between two neighbouring edges the same share, so that no part is ever too thin to see. */
function equalScale(edges: number[]): (hash: number) => number {
  return (hash) => {
    const band = clamp(
      edges.findLastIndex((edge) => edge <= hash),
      0,
      edges.length - 2,
    );
    const [start = 0, end = HASH_SPACE] = edges.slice(band, band + 2);
    return (band + (hash - start) / (end - start)) / (edges.length - 1);
  };
}

function ribbonsOf(boxes: Box[]): string {
  const byId = new Map(boxes.map((box) => [box.part.id, box]));
  const ribbon = (parent: Box | undefined, child: Box): string => {
    if (!parent) return '';
    const top = Math.max(parent.y, child.y);
    const shared = Math.min(parent.y + parent.height, child.y + child.height) - top;
    const left = parent.x + parent.width;
    return shared > 0 ? `M${left} ${top + shared * 0.22}H${child.x}v${shared * 0.56}H${left}z` : '';
  };
  return boxes.flatMap((child) => child.part.parents.map((id) => ribbon(byId.get(id), child))).join('');
}

/**
 * Lays history out across and the hash range down. Zooming out shrinks both ways until all is in view;
 * zooming in only makes parts taller, since columns are already wide enough for their labels.
 */
export function measure(layout: Layout, heights: Heights, room: Size, zoom: number): Geometry {
  const steps = stepsOf(layout);
  const columnOf = new Map(steps.map(({ epoch }, index) => [epoch, index]));
  const edges = [...new Set([0, HASH_SPACE, ...layout.parts.flatMap((part) => rangeOf(part) ?? [])])].sort(
    (a, b) => a - b,
  );
  const unranged = layout.parts.filter((part) => rangeOf(part) === null);
  const rowOf = new Map(unranged.map((part, index) => [part, index]));
  const hasRanges = unranged.length < layout.parts.length;

  const bands = Math.max(heights === 'equal' ? edges.length - 1 : 1, unranged.length);
  const least = hasRanges ? room.height : Math.min(room.height, bands * MAX_ROW_HEIGHT);
  const natural = {
    width: steps.length * COLUMN_WIDTH + LAST_COLUMN_EXTRA,
    height: Math.max(least, bands * BAND_HEIGHT),
  };
  const width = Math.max(room.width, Math.floor(natural.width * Math.min(1, zoom)));
  const height = Math.max(least, Math.floor(natural.height * zoom));
  const columnWidth = Math.max(1, width - LAST_COLUMN_EXTRA) / steps.length;
  const gap = Math.min(16, columnWidth / 5);
  const scale = heights === 'equal' ? equalScale(edges) : (hash: number): number => hash / HASH_SPACE;
  const yOf = (hash: number): number => scale(hash) * height;
  const xOf = (epoch: number): number => (columnOf.get(epoch) ?? 0) * columnWidth;

  const boxes = layout.parts.map((part): Box => {
    const row = rowOf.get(part) ?? 0;
    const [top = 0, bottom = 0] =
      rangeOf(part)?.map(yOf) ?? [row, row + 1].map((edge) => (edge * height) / unranged.length);
    const inset = Math.min(1.5, (bottom - top) / 10);
    const x = xOf(firstEpochOf(part)) + 1;
    const right = part.sealedEpoch === null ? width - 1 : xOf(part.sealedEpoch) - gap;
    return { part, x, y: top + inset, width: Math.max(1, right - x), height: Math.max(1, bottom - top - inset * 2) };
  });
  return {
    width,
    height,
    boxes,
    steps,
    columnWidth,
    ribbons: ribbonsOf(boxes),
    ticks: hasRanges ? edges.slice(0, -1).map((hash) => ({ hash, y: yOf(hash) })) : [],
    yOf,
    fitZoom: Math.min(1, room.width / natural.width, room.height / natural.height),
  };
}

/** Where an arrow key leads: left to a parent, right to a child, up and down to the parts that live beside it. */
export function neighbourOf(from: Box, key: string, boxes: Box[]): Box | undefined {
  const related = { ArrowLeft: from.part.parents, ArrowRight: from.part.children }[key];
  if (related) return boxes.find(({ part }) => related.includes(part.id));
  const right = from.x + from.width;
  const beside = boxes.filter((box) => box.x < right && box.x + box.width >= right - 0.01).sort((a, b) => a.y - b.y);
  const step = { ArrowUp: -1, ArrowDown: 1 }[key];
  return step === undefined ? undefined : beside[beside.indexOf(from) + step];
}
