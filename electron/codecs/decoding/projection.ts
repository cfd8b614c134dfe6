/**
 * The fields of a record that a reader wants, each with what it wants within that field, or null for all of it.
 * A decoder may leave out the others, which it still checks.
 */
export type Projection = ReadonlyMap<string, Projection | null>;

/** Null if a path wants everything. A number, as in a list, wants all of what it indexes. */
export function projectionOf(paths: (string | number)[][]): Projection | null {
  if (paths.some(([first]) => typeof first !== 'string')) return null;
  const byField = Map.groupBy(paths, ([first]) => String(first));
  return new Map([...byField].map(([name, own]) => [name, projectionOf(own.map((path) => path.slice(1)))]));
}

/** Compiles once for each projection, which a filter keeps for as long as it is used. */
export function perProjection<T>(compile: (wanted: Projection) => T): (wanted: Projection) => T {
  const known = new WeakMap<Projection, T>();
  return (wanted) => known.get(wanted) ?? known.set(wanted, compile(wanted)).get(wanted)!;
}
