import type { Failure } from '../../../../shared/model/errors.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import type { FenceOutcome } from '../../../brokers/publish.ts';
import { required } from '../../connections/capabilities.ts';
import type { JobControl } from '../../writes/change.ts';
import type { Journal, JournalEntry } from '../journal.ts';
import { destinationOf } from '../journal-state.ts';
import type { Intent, JournalFact, LetterOutcome, TargetName } from '../journal-state.ts';
import { copyMark, journalId, positionIn, sendIdOf } from '../letter.ts';
import type { Letter } from '../letter.ts';
import type { MessageSet } from '../message-set.ts';
import { fence } from './publishers.ts';
import type { CopySearch, ReplayTarget } from './target.ts';

export const RANGE_GONE: Failure = {
  code: 'NOT_FOUND',
  message: 'Its send was never confirmed, and the target no longer holds all that arrived at the time.',
  remedy: { kind: 'decideUnknown' },
};

const MAY_NOT_LOOK: Failure = {
  code: 'NOT_ALLOWED',
  message: 'Its send was never confirmed, and Weir was not allowed to read the target to look for it.',
  remedy: { kind: 'decideUnknown' },
};

export const NOT_VISIBLE: Failure = {
  code: 'TIMEOUT',
  message: 'Its send was never confirmed, and Weir cannot see all of the target yet.',
  hint: 'Replay again later. Weir then looks for it before it sends it.',
};

export const NO_TOKEN =
  'The version of Weir that began that replay did not record its producer, so it cannot be fenced.';

/** No network holds a connection's bytes for longer, so after this a copy that is absent stays absent. */
const LATE_ARRIVAL_MS = 3_600_000;
/** The share of a broker's window for repeats that is used. The rest is for the repeat to get there. */
const USABLE_WINDOW = 0.9;

/** What is known of an interrupted send. Without `fenced`, its publisher may still be at work. */
export interface Inquiry {
  fenced: FenceOutcome | undefined;
  copySearch: CopySearch;
  /** See `routingKeys`. */
  keys: Map<string, string>;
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

function markOf(storedIn: Topic, id: string): string {
  return copyMark(storedIn.summary.name, positionIn(id));
}

/** By mark, the `sendId` of each copy that these intents may have stored. */
export function soughtCopies(storedIn: Topic, intents: JournalEntry<Intent>[]): Map<string, string | undefined> {
  return new Map(
    intents.flatMap(({ fact: { sendKey }, letters }) =>
      letters.map((id) => [markOf(storedIn, id), sendKey === undefined ? undefined : sendIdOf(sendKey, id)] as const),
    ),
  );
}

function outcomeOf(intent: Intent, state: LetterOutcome['state']): LetterOutcome {
  return { ...destinationOf(intent), state, at: intent.at, job: intent.job, sendKey: intent.sendKey };
}

/** What the journal says of a letter that the search did not find. With nothing, the letter is waiting again. */
function factWithoutCopy(
  intent: Intent,
  verdict: ReturnType<CopySearch['verdict']>,
  fenced: FenceOutcome | undefined,
): JournalFact | undefined {
  if (intent.isAbsent) return Date.now() - intent.at > LATE_ARRIVAL_MS ? undefined : intent;
  // A copy may be in a range that cannot be read yet, so the intent stays and the next replay searches again.
  if (verdict === 'hidden' || !fenced) return intent;
  if (verdict === 'absent') {
    if (fenced.outcome === 'fenced') return undefined;
    return { ...intent, isAbsent: true, unfenced: fenced.outcome === 'unfenced' ? fenced.reason : undefined };
  }
  if (fenced.outcome === 'deduplicated' && !fenced.forgetsRemoved && intent.sendKey !== undefined) {
    const repeatBy = intent.at + fenced.windowMs * USABLE_WINDOW;
    if (Date.now() < repeatBy) return { ...intent, repeatBy };
  }
  // A copy may have been stored and removed since, so the operator must decide.
  return {
    ...outcomeOf(intent, 'unknown'),
    error: verdict === 'refused' ? MAY_NOT_LOOK : RANGE_GONE,
    watermark: intent.watermark,
  };
}

/** The journal entries that replace an interrupted intent. A letter that is in none is certainly not in the target. */
export function resolveIntent(
  storedIn: Topic,
  { fact: intent, letters }: JournalEntry<Intent>,
  { fenced, copySearch, keys }: Inquiry,
  foundBy: string,
): JournalEntry[] {
  const positionOf = (id: string): string | undefined => copySearch.found.get(markOf(storedIn, id));
  const byVerdict = Map.groupBy(letters, (id) => (positionOf(id) ? 'found' : copySearch.verdict(keys.get(id))));
  return [...byVerdict].flatMap(([verdict, ids]): JournalEntry[] => {
    if (verdict === 'found') {
      const positions = ids.map((id) => positionOf(id)!);
      return [{ fact: { ...outcomeOf(intent, 'sent'), foundBy }, letters: ids, positions }];
    }
    const fact = factWithoutCopy(intent, verdict, fenced);
    return fact ? [{ fact, letters: ids }] : [];
  });
}

/** What the operator should know if letters that this publisher left unconfirmed are sent again. */
export function riskAfter(fenced: FenceOutcome): string | undefined {
  if (fenced.outcome === 'deduplicated') return fenced.caveat;
  if (fenced.outcome === 'fenced') return undefined;
  return `${fenced.reason} If the network still holds what it sent, those copies can arrive twice and out of order.`;
}

/** Each has only its open letters: an intent that outlived a search is done with once a later attempt is confirmed. */
async function openIntentsOf(journal: Journal): ReturnType<Journal['intents']> {
  const intents = await journal.intents();
  if (intents.length === 0) return [];
  const states = await journal.statesOf(new Set(intents.flatMap(({ letters }) => letters)));
  const isOpen = ({ sendKey, at }: Intent, id: string): boolean =>
    states.get(id)!.deliveries.some((each) => each.intents.some((it) => it.sendKey === sendKey && it.at === at));
  return intents.map((intent) => ({ ...intent, letters: intent.letters.filter((id) => isOpen(intent.fact, id)) }));
}

/** Removes the intents whose letters have all been sent again and confirmed. */
export async function forgetConfirmed(messageSet: MessageSet, job: JobControl): Promise<void> {
  for (const journal of messageSet.journals.values()) {
    const closed = (await openIntentsOf(journal)).filter(({ letters }) => letters.length === 0).map(({ id }) => id);
    await journal.commit(job, [], closed);
  }
}

export interface Recovery {
  /** Whether an interrupted send matters to this job. The others are left for a replay to their own target. */
  concerns(intent: Intent): boolean;
  /** Null for a target that is gone. */
  openTarget(name: TargetName): Promise<ReplayTarget | null>;
  /** Fencing is a write, which the job may make only through its own connection. */
  mayFence(target: ReplayTarget): boolean;
}

const TARGET_GONE: Omit<Inquiry, 'keys'> = {
  fenced: { outcome: 'fenced' },
  copySearch: { found: new Map(), verdict: () => 'unknown' },
};

/**
 * Settles the sends that earlier runs left unconfirmed: it fences their publishers, and then searches their targets for
 * the copies. Gives, by each intent's `token`, the risk that is left, or undefined if there was nothing to settle.
 */
export async function recover(
  messageSet: MessageSet,
  recovery: Recovery,
  job: JobControl,
): Promise<Map<string | undefined, string> | undefined> {
  let hasIntents = false;
  const fences = new Map<string | undefined, FenceOutcome>();
  async function fenceOnce(target: ReplayTarget, token: string | undefined): Promise<FenceOutcome | undefined> {
    if (!recovery.mayFence(target)) return undefined;
    if (token === undefined) fences.set(token, { outcome: 'unfenced', reason: NO_TOKEN });
    else if (!fences.has(token)) {
      job.note('Fencing the producer of an interrupted replay');
      fences.set(token, await fence(required(target.topic, 'publish'), token, job));
    }
    return fences.get(token);
  }
  async function inquire(storedIn: Topic, intents: JournalEntry<Intent>[]): Promise<Omit<Inquiry, 'keys'>> {
    const { target: name, watermark, token } = intents[0]!.fact;
    const target = await recovery.openTarget(name);
    if (!target) return TARGET_GONE;
    const fenced = await fenceOnce(target, token);
    job.note('Looking for unconfirmed copies in the target');
    return { fenced, copySearch: await target.findCopies(soughtCopies(storedIn, intents), watermark, job.signal) };
  }

  for (const [storedIn, journal] of messageSet.journals) {
    const intents = (await openIntentsOf(journal)).filter(({ fact }) => recovery.concerns(fact));
    if (intents.length === 0) continue;
    hasIntents = true;
    const ids = new Set(intents.flatMap(({ letters }) => letters));
    const keys = await routingKeys(
      messageSet,
      [...ids].flatMap((id) => messageSet.find(storedIn, id) ?? []),
    );
    const alike = ({ fact }: JournalEntry<Intent>): string =>
      JSON.stringify([fact.target, fact.watermark.at, fact.token]);
    for (const group of Map.groupBy(intents, alike).values()) {
      const open = group.filter(({ letters }) => letters.length > 0);
      const inquiry = open.length === 0 ? undefined : { ...(await inquire(storedIn, open)), keys };
      const entries = inquiry ? open.flatMap((intent) => resolveIntent(storedIn, intent, inquiry, job.id)) : [];
      await journal.commit(
        job,
        entries,
        group.map(({ id }) => id),
      );
    }
  }
  if (!hasIntents) return undefined;
  return new Map([...fences].flatMap(([token, fenced]) => (riskAfter(fenced) ? [[token, riskAfter(fenced)!]] : [])));
}
