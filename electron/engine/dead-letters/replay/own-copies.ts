import { REPLAY_HEADER } from '../../../../shared/model/dead-letter.ts';
import { compareOffsets, START } from '../../../../shared/model/offset.ts';
import { offered } from '../../../brokers/adapter.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import { headerText } from '../../../brokers/dead-letters.ts';
import { inChunks } from '../body-file.ts';
import type { JournalEntry } from '../journal.ts';
import type { Intent, LetterOutcome } from '../journal-state.ts';
import { markOf, positionOf, sendIdOf } from '../letter.ts';
import type { Letter } from '../letter.ts';
import type { MessageSet } from '../message-set.ts';
import { conventionsOf, readLetter } from '../records.ts';

const OWN_COPY = 'Copied by an earlier replay';
export const POSSIBLE_COPY = 'May be a copy from an interrupted replay';

/** How long after its intent a copy may have been stored, allowing for a slow network and the broker's clock. */
const LATEST_COPY_MS = 15 * 60_000;

/** Some letters of `from`, which were sent to a topic of the same set, or may have been. */
interface Sending extends JournalEntry<Intent | LetterOutcome> {
  from: Topic;
}

async function sendingsInto(messageSet: MessageSet, topic: Topic, signal: AbortSignal): Promise<Sending[]> {
  const { name } = topic.summary;
  const sendings: Sending[] = [];
  for (const [from, journal] of messageSet.journals) {
    await journal.read(({ fact, ...entry }) => {
      if (fact.state !== 'sending' && fact.state !== 'sent' && fact.state !== 'unknown') return;
      if (fact.target.topic === name && !fact.target.isOtherCluster) sendings.push({ ...entry, fact, from });
    });
  }
  if (sendings.length === 0) return [];
  const identity = await messageSet.scanContext.connection.topics.identityOf(name, signal);
  return sendings.filter(({ fact }) => !identity.replaces(fact.target.instance));
}

/** The messages that carry the mark of another in the set's topics, and are not dead letters. */
async function markedCopies(messageSet: MessageSet, letters: Letter[]): Promise<Letter[]> {
  const names = new Set(messageSet.topics.map(({ summary }) => summary.name));
  const marks = new Map<Letter, string>();
  for (const chunk of inChunks(letters)) {
    for (const [index, record] of (await messageSet.records(chunk)).entries()) {
      const letter = chunk[index]!;
      const mark = headerText(record, REPLAY_HEADER);
      if (mark === null || !names.has(mark.slice(0, mark.lastIndexOf('#')))) continue;
      if (!readLetter(conventionsOf(letter.storedIn), record)) marks.set(letter, mark);
    }
  }
  const wanted = new Set(marks.values());
  const deliveries = new Map(
    messageSet.letters.flatMap((letter) => {
      const mark = letter.journalState && markOf(letter);
      return mark && wanted.has(mark) ? [[mark, letter.journalState!.deliveries] as const] : [];
    }),
  );
  const isCopy = ([{ storedIn }, mark]: [Letter, string]): boolean => {
    const known = deliveries.get(mark) ?? [];
    const isSentHere = known.some(({ target }) => target.topic === storedIn.summary.name && !target.isOtherCluster);
    // If the copies went only elsewhere, a consumer there failed on this one and put it here. In a queue that is also
    // the likely story of a mark that the journal does not know.
    return isSentHere || (known.length === 0 && !messageSet.isQueue);
  };
  return [...marks].filter(isCopy).map(([letter]) => letter);
}

/**
 * For a broker whose copies carry no mark. Gives the positions of those that it can still find by their `sendId`, and
 * the messages that could be the rest: they have the key of an unconfirmed letter, and arrived while it was being sent.
 */
async function unplacedCopies(
  messageSet: MessageSet,
  topic: Topic,
  sendings: Sending[],
  signal: AbortSignal,
): Promise<{ positions: string[]; possible: Letter[] }> {
  const publish = offered(topic, 'publish');
  const positions: string[] = [];
  const possible: Letter[] = [];
  for (const { fact, letters, positions: known, from } of publish?.unmarked ? sendings : []) {
    const { watermark, sendKey, at } = fact;
    let unplaced = letters.filter((_, index) => !known?.[index]);
    if (!watermark || unplaced.length === 0) continue;
    if (sendKey !== undefined && publish?.findSent) {
      const found = await publish.findSent(
        unplaced.map((id) => sendIdOf(sendKey, id)),
        watermark.ends,
        signal,
      );
      for (const position of found.values()) positions.push(position);
      unplaced = unplaced.filter((id) => !found.has(sendIdOf(sendKey, id)));
    }
    const originals = unplaced.flatMap((id) => messageSet.find(from, id) ?? []);
    const keys = new Set(originals.map(({ key }) => key));
    for (const letter of keys.size === 0 ? [] : messageSet.letters) {
      if (letter.storedIn !== topic || !keys.has(letter.key) || letter.time > at + LATEST_COPY_MS) continue;
      if (compareOffsets(letter.offset, watermark.ends[letter.part] ?? START) >= 0) possible.push(letter);
    }
  }
  return { positions, possible };
}

/**
 * Of these letters, those that a replay of the set's own topics put there, each with the reason to leave it out.
 * The journal must have been read.
 */
export async function findOwnCopies(
  messageSet: MessageSet,
  letters: Letter[],
  signal: AbortSignal,
): Promise<Map<Letter, string>> {
  const copies = new Map<Letter, string>();
  let mayHaveMarked = !messageSet.isQueue;
  for (const topic of messageSet.topics) {
    const sendings = await sendingsInto(messageSet, topic, signal);
    if (sendings.length === 0) continue;
    // In a queue, a copy whose position is known needs no guess from its mark, which a letter that came back has too.
    mayHaveMarked ||= sendings.some(({ fact }) => fact.state !== 'sent');
    const unplaced = await unplacedCopies(messageSet, topic, sendings, signal);
    const placed = new Set([...sendings.flatMap(({ positions = [] }) => positions), ...unplaced.positions]);
    for (const letter of unplaced.possible) copies.set(letter, POSSIBLE_COPY);
    for (const letter of letters) {
      if (letter.storedIn === topic && placed.has(positionOf(letter))) copies.set(letter, OWN_COPY);
    }
  }
  if (mayHaveMarked && messageSet.headerNames.has(REPLAY_HEADER)) {
    const rest = letters.filter((letter) => !copies.has(letter));
    for (const letter of await markedCopies(messageSet, rest)) copies.set(letter, OWN_COPY);
  }
  return copies;
}
