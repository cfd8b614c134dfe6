/**
 * The server keeps this prefix for itself. Sent again, such a header can drop the message as a duplicate, refuse it,
 * expire it or erase its subject. Case matters: ruststream's `nats-partition-key` belongs to the user.
 */
export function isControlHeader(name: string): boolean {
  return name.startsWith('Nats-');
}

/** A message that names a batch is held until that batch is committed, which an old one never is. */
export function isBatchHeader(name: string): boolean {
  return name.startsWith('Nats-Batch-');
}

const EFFECTS: [pattern: RegExp, effect: string][] = [
  [/^Nats-Msg-Id$/, 'makes the stream drop it if that id was stored within its duplicate window'],
  [/^Nats-Expected-/, 'makes the stream refuse it unless that still holds'],
  [/^Nats-Rollup$/, 'ERASES the earlier messages of its subject, or with "all" of the whole stream'],
  [/^Nats-TTL$/, 'makes it expire'],
  [/^Nats-Schedule/, 'makes the server publish it again later'],
  [/^Nats-Batch-/, 'belongs to an earlier batch, and is left out'],
];

/** What a header does to a message that is produced with it. */
export function effectOf(name: string): string | undefined {
  return EFFECTS.find(([pattern]) => pattern.test(name))?.[1];
}
