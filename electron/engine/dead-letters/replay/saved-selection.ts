import { createReadStream } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { createGunzip, gzip } from 'node:zlib';
import { z } from 'zod';
import { faultyHoles } from '../../../../shared/model/coverage.ts';
import { messageOf, WeirError } from '../../../../shared/model/errors.ts';
import { earlierOffset, laterOffset, offsetAfter } from '../../../../shared/model/offset.ts';
import type { Offset } from '../../../../shared/model/offset.ts';
import { searchSchema } from '../../../../shared/model/search.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import { openScanContext } from '../../scan/context.ts';
import type { ScanCallContext } from '../../scan/context.ts';
import { partKey } from '../../scan/part-range.ts';
import { journalId } from '../letter.ts';
import type { Letter } from '../letter.ts';
import { MessageSet } from '../message-set.ts';
import { savedReadingSchema } from '../queue-reading.ts';

/** Where a job's letters are. Which they are is in files beside it, one for each list. */
export const savedSelectionSchema = z.object({
  connection: z.string(),
  from: z.union([z.object({ queue: z.string() }), z.object({ search: searchSchema })]),
  /** A line of a list names its letter's topic by its index here. */
  topics: z.array(z.string()),
  within: z.record(z.string(), z.object({ from: z.string(), to: z.string() })),
  lists: z.number().int().min(0),
  readings: z.array(savedReadingSchema),
});
export type SavedSelection = z.infer<typeof savedSelectionSchema>;

/** A letter that was chosen, and that its topic no longer holds. */
export interface MissingLetter {
  storedIn: Topic;
  id: string;
}

export interface RestoredList {
  /** In the order in which they were saved. */
  letters: Letter[];
  missing: MissingLetter[];
}

function fileOf(folder: string, list: number): string {
  return join(folder, `letters-${list}.gz`);
}

function rangesOf(lists: Letter[][]): SavedSelection['within'] {
  const ranges = new Map<string, { first: Offset; last: Offset }>();
  let [previous, range]: [Letter?, { first: Offset; last: Offset }?] = [];
  for (const letters of lists) {
    for (const letter of letters) {
      const { storedIn, part, offset } = letter;
      if (!range || storedIn !== previous?.storedIn || part !== previous.part) {
        range = ranges.get(partKey(storedIn, part)) ?? { first: offset, last: offset };
        ranges.set(partKey(storedIn, part), range);
      }
      range.first = earlierOffset(range.first, offset);
      range.last = laterOffset(range.last, offset);
      previous = letter;
    }
  }
  return Object.fromEntries([...ranges].map(([key, { first, last }]) => [key, { from: first, to: offsetAfter(last) }]));
}

const LINES_AT_ONCE = 5000;

/** Names each letter, because a choice would pick others later: letters arrive, and their statuses change. */
export async function saveSelection(
  messageSet: MessageSet,
  lists: Letter[][],
  folder: string,
): Promise<SavedSelection> {
  const { topics, from, scanContext } = messageSet;
  const names = topics.map(({ summary }) => summary.name);
  // Gzip members that follow each other read as one, so a long list is never in memory as text.
  async function* members(letters: Letter[]): AsyncGenerator<Buffer> {
    for (let start = 0; start === 0 || start < letters.length; start += LINES_AT_ONCE) {
      const some = letters.slice(start, start + LINES_AT_ONCE);
      const text = some.map((letter) => `${topics.indexOf(letter.storedIn)} ${journalId(letter)}\n`).join('');
      yield await promisify(gzip)(text, { level: 1 });
    }
  }
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    for (const [index, letters] of lists.entries())
      await writeFile(fileOf(folder, index), members(letters), { flush: true });
  } catch (cause) {
    const message = `Cannot keep the list of chosen messages in ${folder}: ${messageOf(cause)}`;
    throw new WeirError('STORE_FAILED', message, { hint: 'Nothing was changed.', cause });
  }
  return {
    connection: scanContext.connection.profile.name,
    // A range such as "the last hour" has moved on by then, so `within` takes its place.
    from:
      'queue' in from
        ? { queue: names[0]! }
        : { search: { ...from.search, topics: names, from: undefined, to: undefined } },
    topics: names,
    within: rangesOf(lists),
    lists: lists.length,
    readings: messageSet.reader.save(),
  };
}

async function readList(messageSet: MessageSet, topics: Topic[], file: string): Promise<RestoredList> {
  const restored: RestoredList = { letters: [], missing: [] };
  try {
    for await (const line of createInterface({ input: createReadStream(file).compose(createGunzip()) })) {
      const space = line.indexOf(' ');
      const [storedIn, id] = [topics[Number(line.slice(0, space))]!, line.slice(space + 1)];
      const letter = messageSet.find(storedIn, id);
      if (letter) restored.letters.push(letter);
      else restored.missing.push({ storedIn, id });
    }
    return restored;
  } catch (cause) {
    throw new WeirError('STORE_FAILED', `Cannot read which messages the job had chosen: ${messageOf(cause)}`, {
      hint: 'Plan it again. The journal still knows what was sent.',
      cause,
    });
  }
}

async function restoreLists(messageSet: MessageSet, saved: SavedSelection, folder: string): Promise<RestoredList[]> {
  const topics = saved.topics.map((name) => messageSet.topics.find(({ summary }) => summary.name === name)!);
  const lists: RestoredList[] = [];
  for (let list = 0; list < saved.lists; list++) lists.push(await readList(messageSet, topics, fileOf(folder, list)));
  const [hole] = lists.some(({ missing }) => missing.length > 0) ? faultyHoles(messageSet.coverage()) : [];
  if (!hole || hole.reason === 'removed') return lists;
  throw new WeirError('BROKER_UNAVAILABLE', `Some of the job's messages cannot be read now. ${hole.message}`, {
    hint: 'Resume it later.',
  });
}

/** Reads the saved letters again for `plan`, which must retain the set if it keeps it. */
export async function withSelection<Planned>(
  saved: SavedSelection,
  folder: string,
  context: ScanCallContext,
  plan: (messageSet: MessageSet, lists: RestoredList[]) => Promise<Planned>,
): Promise<Planned> {
  const { store, signal } = context;
  const messageSet = new MessageSet(await openScanContext(saved, context), store, saved.from);
  messageSet.reader.restore(saved.readings);
  try {
    await Array.fromAsync(messageSet.fill(signal, saved.within));
    await messageSet.checkCluster(signal);
    return await plan(messageSet, await restoreLists(messageSet, saved, folder));
  } finally {
    await messageSet.close();
  }
}
