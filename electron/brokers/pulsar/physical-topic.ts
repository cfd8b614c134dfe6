import type { EntryPosition, EntryReader, RawEntry } from '../../pulsar-client/core/entry-reader.ts';
import type { PulsarContext } from './context.ts';

/** A segment, a partition or a plain topic. */
export interface PhysicalTopic extends PulsarContext {
  name: string;
  managed: boolean;
  /** Read what compaction kept, in place of the entries that it has passed. */
  compacted?: true;
  /** The latest entry that was found not to be held back. Copies of this object share it. */
  known: { readable?: EntryPosition | undefined };
}

/** Opens a reader for one question, and closes it again. */
export async function withReader<T>(
  { readers, name, managed, compacted: readCompacted }: PhysicalTopic,
  start: EntryPosition | 'earliest' | 'latest',
  ask: (reader: EntryReader) => Promise<T>,
  signal: AbortSignal,
  onEntry: (entry: RawEntry) => void = () => undefined,
): Promise<T> {
  const options = { topic: name, managed, readCompacted, start, onEntry, onClosed: () => undefined };
  using open = await readers.open(options, signal);
  return await ask(open.reader);
}

/** Where a new reader stands: at `latest` on the last stored entry, and at `earliest` just before the first. */
export function markDeleteAt(
  topic: PhysicalTopic,
  start: EntryPosition | 'earliest' | 'latest',
  signal: AbortSignal,
): Promise<EntryPosition | undefined> {
  return withReader(topic, start, (reader) => reader.markDelete(signal), signal);
}

/** The entries that are stored from a position on, with markers and held entries. */
export function countFrom(topic: PhysicalTopic, start: EntryPosition, signal: AbortSignal): Promise<number> {
  return withReader(topic, start, (reader) => reader.backlog(signal), signal);
}
