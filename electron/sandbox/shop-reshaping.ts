import { sleep } from '../async/flow.ts';
import type { PulsarClient } from '../pulsar-client/index.ts';
import type { Activity } from './activity.ts';
import { ORDERS } from './shop-topics.ts';

const FIRST_WAIT_MS = 2 * 60_000;
const MOST_ACTIVE = 6;

export interface HashInterval {
  id: number;
  start: number;
  end: number;
}

/** The widest segment to split, or with enough of them the two narrowest neighbours to merge. */
export function nextReshaping(active: HashInterval[]): [number] | [number, number] {
  const ordered = active.toSorted((one, other) => one.start - other.start);
  const width = ({ start, end }: HashInterval): number => end - start;
  if (ordered.length < MOST_ACTIVE) return [ordered.toSorted((one, other) => width(other) - width(one))[0]!.id];
  const pairs = ordered.slice(1).map((second, index) => [ordered[index]!, second] as const);
  const [first, second] = pairs.sort(([a, b], [c, d]) => width(a) + width(b) - width(c) - width(d))[0]!;
  return [first.id, second.id];
}

/** Each wait is twice the last, so a whole day adds only nine columns to the graph. */
export function reshaping({ admin }: PulsarClient): Activity {
  let waitMs = FIRST_WAIT_MS;
  return async (signal) => {
    for (;;) {
      await sleep(waitMs, signal);
      waitMs = Math.min(waitMs * 2, 2 ** 30);
      const { segments } = (await admin.scalableStats(ORDERS, signal)).layout;
      const active = Object.values(segments).filter(({ state }) => state === 'ACTIVE');
      const spans = active.map(({ name }): HashInterval => {
        const [start = '', end = '', id] = name.slice(name.lastIndexOf('/') + 1).split('-');
        return { id: Number(id), start: parseInt(start, 16), end: parseInt(end, 16) };
      });
      const [first, second] = nextReshaping(spans);
      await (second === undefined ? admin.split(ORDERS, first, signal) : admin.merge(ORDERS, first, second, signal));
    }
  };
}
