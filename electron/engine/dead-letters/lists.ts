// A plan sifts and groups its letters many times, and mostly keeps them all. Each copy of a million takes tens of
// megabytes while it grows, so these give back the list itself where they can. Do not change what they give.

/** As `filter`. */
export function kept<Item>(items: Item[], test: (item: Item) => boolean): Item[] {
  const firstDropped = items.findIndex((item) => !test(item));
  if (firstDropped < 0) return items;
  return items.filter((item, index) => index < firstDropped || (index > firstDropped && test(item)));
}

/** As `Map.groupBy`. */
export function grouped<Item, Key>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  if (items.length === 0) return new Map();
  const key = keyOf(items[0]!);
  return items.every((item) => keyOf(item) === key) ? new Map([[key, items]]) : Map.groupBy(items, keyOf);
}

/** As `flat`. */
export function joined<Item>(lists: Item[][]): Item[] {
  const filled = lists.filter(({ length }) => length > 0);
  return filled.length === 1 ? filled[0]! : filled.flat();
}
