import type { Failure } from '../../../../shared/model/errors.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import type { JournalEntry, Intent, LetterOutcome, TargetName } from '../journal.ts';
import { copyMark, journalId, positionIn } from '../letter.ts';
import type { Letter } from '../letter.ts';
import type { MessageSet } from '../message-set.ts';
import type { CopySearch, ReplayTarget } from './target.ts';

export const RANGE_GONE: Failure = {
  code: 'NOT_FOUND',
  message: 'Its send was never confirmed, and the target no longer holds all that arrived at the time.',
  remedy: { kind: 'decideUnknown' },
};

export const NOT_VISIBLE: Failure = {
  code: 'TIMEOUT',
  message: 'Its send was never confirmed, and Weir cannot see all of the target yet.',
  hint: 'Replay again later. Weir then looks for it before it sends it.',
};

function markOf(topic: Topic, id: string): string {
  return copyMark(topic.summary.name, positionIn(id));
}

/** The journal entries that replace an interrupted intent, given what the search of its target found. */
function resolveIntent(
  storedIn: Topic,
  intent: JournalEntry<Intent>,
  copySearch: CopySearch,
  keys: Map<string, string>,
): JournalEntry[] {
  const { target, at } = intent.fact;
  const sent = {
    fact: { state: 'sent', at, target } as LetterOutcome,
    letters: [] as string[],
    positions: [] as string[],
  };
  const unknown: JournalEntry = { fact: { state: 'unknown', at, target, error: RANGE_GONE }, letters: [] };
  const hidden: JournalEntry = { fact: intent.fact, letters: [] };
  for (const id of intent.letters) {
    const position = copySearch.found.get(markOf(storedIn, id));
    if (position !== undefined) {
      sent.letters.push(id);
      sent.positions.push(position);
      continue;
    }
    switch (copySearch.verdict(keys.get(id))) {
      case 'unknown':
        // A copy may have been stored and removed since, so the operator must decide.
        unknown.letters.push(id);
        break;
      case 'hidden':
        // A copy may be in a range that cannot be read yet, so the intent stays and the next replay searches again.
        hidden.letters.push(id);
        break;
      case 'absent':
        // No copy was stored. Without a journal entry the letter is waiting again, and will be sent.
        break;
    }
  }
  return [sent, unknown, hidden];
}

/** The keys by which the target placed these letters, where that is certain. */
export async function routingKeys(messageSet: MessageSet, letters: Letter[]): Promise<Map<string, string>> {
  const keys = new Map<string, string>();
  for (const [index, { key, details }] of (await messageSet.records(letters)).entries()) {
    const text = key?.toString();
    const isText = text !== undefined && details.keyType !== 'binary' && !text.includes('\ufffd');
    if (isText) keys.set(journalId(letters[index]!), text);
  }
  return keys;
}

/**
 * Settles the sends that an earlier replay left unconfirmed, by searching their target for the copies. Only the holder
 * of the lease may call it. `openTarget` gives null for a target that is gone. Gives the ids of the letters whose copies
 * were found.
 */
export async function recover(
  messageSet: MessageSet,
  openTarget: (name: TargetName) => Promise<ReplayTarget | null>,
  signal: AbortSignal,
): Promise<Set<string>> {
  const found = new Set<string>();
  for (const [storedIn, journal] of messageSet.journals) {
    const alike = ({ fact }: JournalEntry<Intent>): string => JSON.stringify([fact.target, fact.watermark.at]);
    for (const intents of Map.groupBy(await journal.intents(), alike).values()) {
      const { target: name, watermark } = intents[0]!.fact;
      const ids = new Set(intents.flatMap(({ letters }) => letters));
      const marks = new Set([...ids].map((id) => markOf(storedIn, id)));
      const copySearch: CopySearch = (await (await openTarget(name))?.findCopies(marks, watermark, signal)) ?? {
        found: new Map(),
        verdict: () => 'unknown',
      };
      const keys = await routingKeys(
        messageSet,
        messageSet.letters.filter((letter) => letter.storedIn === storedIn && ids.has(journalId(letter))),
      );
      for (const intent of intents) await journal.commit(resolveIntent(storedIn, intent, copySearch, keys), intent.id);
      for (const id of ids) if (copySearch.found.has(markOf(storedIn, id))) found.add(id);
    }
  }
  return found;
}
