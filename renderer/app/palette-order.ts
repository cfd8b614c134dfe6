import { matchesWords } from '../ui/match.ts';

/**
 * Puts exact labels first, then those that hold every word typed, then what matched only by something unseen, as every
 * topic's full name holds `topic://`. Equals keep their order.
 */
export function byRelevance<Entry extends { label: string }>(entries: Entry[], query: string): Entry[] {
  const matches = matchesWords(query);
  const exact = query.toLowerCase();
  const ranked = Map.groupBy(entries, ({ label }) =>
    label.toLowerCase() === exact ? 'exact' : matches(label) ? 'label' : 'unseen',
  );
  return (['exact', 'label', 'unseen'] as const).flatMap((rank) => ranked.get(rank) ?? []);
}
