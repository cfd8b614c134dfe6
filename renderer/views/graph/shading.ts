import type { TopicStats } from '../../../shared/model/stats.ts';
import type { Part } from '../../../shared/model/topic.ts';
import type { Vocabulary } from '../../../shared/model/vocabulary.ts';
import { describePartBacklog } from '../../ui/backlog.tsx';
import { formatRate, formatSize } from '../../ui/format.ts';
import type { Options } from '../../ui/inputs.tsx';

/** What a part's colour stands for. The text says the same, so that colour is never the only signal. */
export interface ShadeValue {
  text: string;
  /** From 0 to 1, against the part that has the most. */
  heat: number;
  waiting: boolean;
}

export const BACKLOG_PREFIX = 'backlog:';
export const NOT_ANSWERING = 'not answering';

export function shadeOptions(stats: TopicStats | null): Options<string> {
  return [
    ['rate', 'Rate in'],
    ['size', 'Size'],
    ...(stats?.subscriptions ?? []).map(({ name }) => [BACKLOG_PREFIX + name, `Backlog of ${name}`] as const),
  ];
}

function amountOf(
  part: Part,
  shade: string,
  stats: TopicStats,
  words: Vocabulary,
): { amount: number; text: string; waiting?: boolean } {
  const load = stats.parts[part.id];
  if (shade === 'size') {
    const size = load?.sizeBytes ?? null;
    return { amount: size ?? 0, text: size === null ? 'size unknown' : formatSize(size) };
  }
  const subscription = stats.subscriptions.find(({ name }) => BACKLOG_PREFIX + name === shade);
  if (subscription) {
    const own = subscription.parts[part.id];
    if (!own) return { amount: 0, text: 'backlog unknown' };
    const text = describePartBacklog(own, subscription.unit, part.state === 'sealed' ? 'drained' : 'caught up', words);
    return { amount: own.backlog ?? 0, text, waiting: !!own.backlog && own.waitingFor.length > 0 };
  }
  if (part.state === 'sealed') return { amount: 0, text: '' };
  const rate = load?.messagesInPerSecond ?? null;
  return { amount: rate ?? 0, text: rate === null ? 'rate unknown' : `${formatRate(rate)} msg/s` };
}

export function readingsOf(
  parts: Part[],
  shade: string,
  stats: TopicStats | null,
  words: Vocabulary,
): Map<string, ShadeValue> {
  if (!stats) return new Map();
  const amounts = parts
    .filter((part) => !part.pruned)
    .map((part) => ({ id: part.id, ...amountOf(part, shade, stats, words) }));
  const most = Math.max(...amounts.map(({ amount }) => amount));
  return new Map(
    amounts.map(({ id, amount, text, waiting = false }) => [
      id,
      { text, waiting, heat: amount > 0 ? amount / most : 0 },
    ]),
  );
}

export function stateOf(part: Part): string {
  if (part.proposed) return 'proposed';
  if (part.pruned) return 'pruned';
  return part.offline === undefined ? part.state : NOT_ANSWERING;
}
