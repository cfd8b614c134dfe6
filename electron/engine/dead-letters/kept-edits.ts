import type { KeptEdit, LetterChoice } from '../../../shared/model/dead-letter.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { Log } from '../../log/log.ts';
import { choose } from './choose.ts';
import { isOutstanding, isReplayed, journalId, positionIn, positionOf } from './letter.ts';
import type { Letter } from './letter.ts';
import type { MessageSet } from './message-set.ts';
import { nounOf } from './noun.ts';
import { Rewriter } from './replay/rewrite.ts';

const log = new Log('dead-letters');

/** The edits that are kept for any of `letters`. One whose letter is settled or discarded is dropped on the way. */
export async function keptEditsOf(messageSet: MessageSet, letters: Letter[]): Promise<Map<Letter, KeptEdit>> {
  const edits = new Map<Letter, KeptEdit>();
  for (const [topic, journal] of messageSet.journals) {
    const rows = await journal.edits.list();
    const spent: string[] = [];
    for (const letter of rows.size > 0 ? letters : []) {
      const row = letter.storedIn === topic ? rows.get(journalId(letter)) : undefined;
      if (!row) continue;
      if (!isOutstanding(letter)) spent.push(row.letter);
      else edits.set(letter, { position: positionOf(letter), text: row.text, at: new Date(row.at).toISOString() });
    }
    await journal.edits.drop(spent).catch(log.drop('Could not remove the edits of settled letters'));
  }
  return edits;
}

async function hasEdits({ journals }: MessageSet): Promise<boolean> {
  const stored = await Promise.all(journals.values().map((journal) => journal.edits.list()));
  return stored.some(({ size }) => size > 0);
}

/** For the end of a job, so that no value stays on disk longer than its letter needs it. */
export async function dropSpentEdits(messageSet: MessageSet): Promise<void> {
  try {
    if (!(await hasEdits(messageSet))) return;
    await messageSet.readJournal();
    await keptEditsOf(messageSet, messageSet.letters);
  } catch (error) {
    log.dropped('Could not remove the edits of settled letters', error);
  }
}

export async function listEdits(
  messageSet: MessageSet,
  choice: LetterChoice,
  signal: AbortSignal,
): Promise<Map<Letter, KeptEdit>> {
  if (!(await hasEdits(messageSet))) return new Map();
  await messageSet.readJournal();
  return keptEditsOf(messageSet, (await choose(messageSet, choice, signal)).letters);
}

/** Refuses an edit that its schema would, and gives the warnings that a plan would have for it. */
export async function keepEdit(
  messageSet: MessageSet,
  position: string,
  text: string,
  signal: AbortSignal,
): Promise<string[]> {
  if (!messageSet.isQueue) {
    throw new WeirError('INVALID_INPUT', "An edit can be kept only for a queue's letter, not for a search's result.");
  }
  await messageSet.readJournal();
  const letter = (await choose(messageSet, { positions: [position] }, signal)).letters[0]!;
  if (!isOutstanding(letter)) {
    const cause = `${position} was ${isReplayed(letter) ? 'replayed' : 'discarded'}, so no later replay would use its edit.`;
    throw new WeirError('INVALID_INPUT', cause, { hint: 'To send it again with an edit, replay it alone.' });
  }
  const rewriter = new Rewriter(messageSet, [], new Map([[letter, text]]));
  await rewriter.review([letter], signal);
  await messageSet.journals.get(letter.storedIn)!.edits.keep(journalId(letter), text);
  return rewriter.warnings;
}

export async function dropEdits(messageSet: MessageSet, choice: LetterChoice, signal: AbortSignal): Promise<string[]> {
  const letters = [...(await listEdits(messageSet, choice, signal)).keys()];
  for (const [topic, ofTopic] of Map.groupBy(letters, ({ storedIn }) => storedIn)) {
    await messageSet.journals.get(topic)!.edits.drop(ofTopic.map(journalId));
  }
  if (Object.values(choice).some((part) => part !== undefined)) return letters.map(positionOf);
  // Retention may have taken a letter, and nothing else would remove its edit.
  const orphans: string[] = [];
  for (const { edits } of messageSet.journals.values()) {
    const ids = [...(await edits.list()).keys()];
    await edits.drop(ids);
    orphans.push(...ids.map(positionIn));
  }
  return [...letters.map(positionOf), ...orphans];
}

/** The new values that a replay of `chosen` sends: those that are kept, or else the one that it is given. */
export async function editsForReplay(
  messageSet: MessageSet,
  chosen: Letter[],
  { edit, ignoreEdits }: { edit?: string | undefined; ignoreEdits?: boolean | undefined },
): Promise<Map<Letter, string>> {
  if (edit !== undefined) {
    if (chosen.length === 1) return new Map([[chosen[0]!, edit]]);
    throw new WeirError('INVALID_INPUT', `An edit is for one ${nounOf(messageSet)}, and ${chosen.length} are chosen.`, {
      hint: messageSet.isQueue ? 'Keep the edit for its letter, and then replay them together.' : undefined,
    });
  }
  const kept = ignoreEdits ? [] : await keptEditsOf(messageSet, chosen);
  return new Map([...kept].map(([letter, { text }]) => [letter, text]));
}
