import { totalUnsearched } from '../../../shared/model/coverage.ts';
import { mapAhead } from '../../async/flow.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { RawRecord } from '../../brokers/block.ts';
import type { Selection, HitShape, HitShapes, Mending } from '../scan/task.ts';
import { pack, PACKED_FORMAT, toPackedBlock } from '../scan/filter/packed.ts';
import type { PackedRecord } from '../scan/filter/packed.ts';
import { inChunks } from './body-file.ts';
import type { Letter } from './letter.ts';
import type { MessageSet } from './message-set.ts';
import { topicIfAny } from './queues.ts';
import { trace } from './trace.ts';

const CHUNKS_IN_FLIGHT = 3;

export interface Examination<S extends HitShape> extends Selection<S> {
  /** Changes each letter before the worker filters or decodes it. */
  rewrite?: (letter: Letter, record: PackedRecord) => RawRecord;
  /** For the shape `mended`: what to do to these letters, which are of one part. */
  mendingOf?: (letters: Letter[]) => Mending;
}

export interface Examined<S extends HitShape> {
  /** Those that match, in the order given. */
  matches: { letter: Letter; message: HitShapes[S] }[];
  filterErrors: number;
}

/** Each source is opened once for a set, so that a replay's steps go on while the broker is out of reach. */
const sourcesBySet = new WeakMap<MessageSet, Map<string, Topic | undefined>>();

async function sourceOf(messageSet: MessageSet, name: string, signal: AbortSignal): Promise<Topic | undefined> {
  const sources = sourcesBySet.get(messageSet) ?? new Map<string, Topic | undefined>();
  sourcesBySet.set(messageSet, sources);
  if (!sources.has(name)) sources.set(name, await topicIfAny(messageSet.scanContext.connection, name, signal));
  return sources.get(name);
}

/** How a letter decodes: by its schema, unless the operator chose otherwise for its queue or else for its source. */
async function decodingsOf(
  messageSet: MessageSet,
  { storedIn, source, schema }: Letter,
  versions: string[],
  signal: AbortSignal,
): ReturnType<MessageSet['decodings']['for']> {
  const origin = source === null ? undefined : await sourceOf(messageSet, source, signal);
  const [own, inherited, { decodings }] = await Promise.all([
    messageSet.decodings.for(storedIn, []),
    origin && messageSet.decodings.for(origin, []),
    messageSet.decodings.for(schema?.topic ?? storedIn, versions),
  ]);
  return { decodings, override: own.override ?? inherited?.override ?? null };
}

async function examineChunk<S extends HitShape>(
  messageSet: MessageSet,
  letters: Letter[],
  { rewrite, mendingOf, ...selection }: Examination<S>,
  signal: AbortSignal,
): Promise<Examined<S>> {
  const records = await messageSet.records(letters);
  const entries = letters.map((letter, index) => {
    const record = records[index]!;
    const bytes = rewrite ? Buffer.from(pack(rewrite(letter, record), null, true)) : record.bytes;
    const { offset, time, reason, schema } = letter;
    return { letter, bytes, offset, time, reason, schemaVersion: schema?.version ?? null };
  });
  const messages = new Map<Letter, HitShapes[S]>();
  let filterErrors = 0;
  const alike = ({ letter: { storedIn, part, source, schema } }: { letter: Letter }): string =>
    `${storedIn.summary.name}\n${part}\n${source}\n${schema?.topic.summary.name}`;
  for (const group of Map.groupBy(entries, alike).values()) {
    const first = group[0]!.letter;
    const block = toPackedBlock(group);
    const run = await messageSet.scanContext.pool.filterBlock(
      {
        blockFormat: PACKED_FORMAT,
        block,
        topic: first.storedIn.summary.name,
        part: first.part,
        selection: mendingOf ? { ...selection, mending: mendingOf(group.map(({ letter }) => letter)) } : selection,
        ...(await decodingsOf(messageSet, first, block.schemaVersions, signal)),
        thoroughMessages: group.length,
        problemsWanted: 0,
      },
      signal,
    );
    const byOffset = new Map(group.map(({ offset, letter }) => [offset, letter]));
    for (const { offset, message } of run.hits) messages.set(byOffset.get(offset)!, message as HitShapes[S]);
    filterErrors += totalUnsearched(run.unsearched);
  }
  const matching = letters.filter((letter) => messages.has(letter));
  return { matches: matching.map((letter) => ({ letter, message: messages.get(letter)! })), filterErrors };
}

/** Filters and decodes kept letters in the scan's workers, each with its original's schema. */
export async function* examine<S extends HitShape>(
  messageSet: MessageSet,
  letters: Letter[],
  examination: Examination<S>,
  signal: AbortSignal,
): AsyncGenerator<Examined<S>> {
  await trace(messageSet, letters, signal);
  async function* chunks(): AsyncGenerator<Letter[]> {
    yield* inChunks(letters);
  }
  const work = (chunk: Letter[], working: AbortSignal): Promise<Examined<S>> =>
    examineChunk(messageSet, chunk, examination, working);
  yield* mapAhead(chunks, work, () => CHUNKS_IN_FLIGHT, signal);
}

export async function examineAll<S extends HitShape>(...request: Parameters<typeof examine<S>>): Promise<Examined<S>> {
  const chunks = await Array.fromAsync(examine(...request));
  const filterErrors = chunks.reduce((sum, chunk) => sum + chunk.filterErrors, 0);
  return { matches: chunks.flatMap(({ matches }) => matches), filterErrors };
}
