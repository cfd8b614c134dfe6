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

/** What takes the place of an intent. A letter that is surely absent gets no entry, and so is waiting again. */
function conclude(
  home: Topic,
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
    const position = copySearch.found.get(markOf(home, id));
    const verdict = position === undefined ? copySearch.verdict(keys.get(id)) : 'found';
    if (position !== undefined) sent.positions.push(position);
    ({ found: sent, unknown, hidden, absent: undefined })[verdict]?.letters.push(id);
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
 * Settles the sends that an earlier replay left unconfirmed, by looking in their target. Only the holder of the lease
 * may call it. `reach` gives null for a target that is gone. The result has the ids of the letters that were found.
 */
export async function recover(
  messageSet: MessageSet,
  reach: (name: TargetName) => Promise<ReplayTarget | null>,
  signal: AbortSignal,
): Promise<Set<string>> {
  const found = new Set<string>();
  for (const [home, journal] of messageSet.journals) {
    const alike = ({ fact }: JournalEntry<Intent>): string => JSON.stringify([fact.target, fact.watermark.at]);
    for (const intents of Map.groupBy(await journal.intents(), alike).values()) {
      const { target: name, watermark } = intents[0]!.fact;
      const ids = new Set(intents.flatMap(({ letters }) => letters));
      const marks = new Set([...ids].map((id) => markOf(home, id)));
      const copySearch: CopySearch = (await (await reach(name))?.look(marks, watermark, signal)) ?? {
        found: new Map(),
        verdict: () => 'unknown',
      };
      const keys = await routingKeys(
        messageSet,
        messageSet.letters.filter((letter) => letter.home === home && ids.has(journalId(letter))),
      );
      for (const intent of intents) await journal.commit(conclude(home, intent, copySearch, keys), intent.id);
      for (const id of ids) if (copySearch.found.has(markOf(home, id))) found.add(id);
    }
  }
  return found;
}
