import { z } from 'zod';
import type { Job } from '../../../../shared/model/change.ts';
import { replayOptionsSchema } from '../../../../shared/model/dead-letter.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import { journalId } from '../letter.ts';
import type { Letter } from '../letter.ts';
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
    const due = new Set(lists.flat());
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

/** The letters that the journal has as sent by this job. Those that their topics no longer hold are by `journalId`. */
export async function sentByJob(
  messageSet: MessageSet,
  job: Pick<Job, 'id'>,
): Promise<Map<Topic, Set<Letter | string>>> {
  const byTopic = new Map<Topic, Set<Letter | string>>();
  for (const [topic, journal] of messageSet.journals) {
    const sent = new Set<Letter | string>();
    await journal.read(({ fact, letters }) => {
      if (fact.state !== 'sent' || fact.job !== job.id) return;
      for (const id of letters) sent.add(messageSet.find(topic, id) ?? id);
    });
    byTopic.set(topic, sent);
  }
  return byTopic;
}
