import { z } from 'zod';
import type { Job } from '../../../../shared/model/change.ts';
import { replayOptionsSchema } from '../../../../shared/model/dead-letter.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import { journalId } from '../letter.ts';
import type { Letter } from '../letter.ts';
import { LetterMap, setOfLetters } from '../letter-map.ts';
import type { MessageSet } from '../message-set.ts';
import type { ReplayPlan } from './replay-plan.ts';
import { savedSelectionSchema, saveSelection } from './saved-selection.ts';

/** All that another process needs to go on with a replay. The journal says how far it got. */
export const savedReplaySchema = z.object({
  /** Its lists are the letters for each of `targets`, and last those that are only acknowledged or made final. */
  selection: savedSelectionSchema,
  targets: z.array(z.string()),
  options: replayOptionsSchema,
  /** The hand edits that the plan showed, by `editKey`. Those that are kept may have changed since. */
  edits: z.record(z.string(), z.string()),
  isRedrive: z.boolean(),
  /** How many letters the plan left out. */
  skipped: z.number(),
});
export type SavedReplay = z.infer<typeof savedReplaySchema>;

function editKey(letter: Letter): string {
  return `${letter.storedIn.summary.name} ${journalId(letter)}`;
}

export function savedEditsOf({ edits }: SavedReplay, letters: Letter[]): Map<Letter, string> {
  const edited =
    Object.keys(edits).length === 0 ? [] : letters.filter((letter) => Object.hasOwn(edits, editKey(letter)));
  return new Map(edited.map((letter) => [letter, edits[editKey(letter)]!]));
}

export async function saveReplay(plan: ReplayPlan, isRedrive: boolean, folder: string): Promise<SavedReplay> {
  const { messageSet, targetBatches, options, skipped, chosen, madeFinal } = plan;
  const lists = targetBatches.map(({ letters }) => letters);
  let others: Letter[] = madeFinal;
  if (options.acknowledge !== undefined) {
    const due = setOfLetters(...lists);
    others = chosen.filter((letter) => !due.has(letter));
  }
  return {
    selection: await saveSelection(messageSet, [...lists, others], folder),
    targets: targetBatches.map(({ target }) => target.name.topic),
    options: { ...options, edit: undefined },
    edits: Object.fromEntries(plan.rewriter.edits.entries().map(([letter, text]) => [editKey(letter), text])),
    isRedrive,
    skipped: skipped.size,
  };
}

/** What the journal has as sent by one job. */
export interface SentByJob {
  count: number;
  letters: LetterMap<true>;
  /** By topic, the `journalId` of those that it no longer holds. */
  missing: Map<Topic, Set<string>>;
}

export async function sentByJob(messageSet: MessageSet, job: Pick<Job, 'id'>): Promise<SentByJob> {
  const sent: SentByJob = { count: 0, letters: new LetterMap(), missing: new Map() };
  for (const [topic, journal] of messageSet.journals) {
    const missing = new Set<string>();
    await journal.read(({ fact, letters }) => {
      if (fact.state !== 'sent' || fact.job !== job.id) return;
      for (const id of letters) {
        const letter = messageSet.find(topic, id);
        if (letter) sent.letters.set(letter, true);
        else missing.add(id);
      }
    });
    sent.missing.set(topic, missing);
    sent.count += missing.size;
  }
  for (const letter of messageSet.letters) if (sent.letters.has(letter)) sent.count++;
  return sent;
}
