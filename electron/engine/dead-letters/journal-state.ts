import type { Failure } from '../../../shared/model/errors.ts';
import type { Cursor } from '../../../shared/model/message.ts';

export interface TargetName {
  /** The address of its cluster. */
  cluster: string;
  /** The record of its cluster. Format 4 had none. */
  clusterId?: string;
  connection: string;
  topic: string;
  /** Its `TopicIdentity.instance`. Earlier versions did not record it. */
  instance?: string | null;
  /** It is not known to be on the letters' cluster. Formats 4 and 5 lack it, so it is worked out when they are read. */
  isOtherCluster?: boolean;
}

/** Where a target ended before a send, and so where to look for its copy. */
export interface Watermark {
  at: number;
  ends: Cursor;
  /** By part, what `DeadLetters.floor` gave. */
  floors: Record<string, string | null>;
  /** By part, its `instance`. Earlier versions did not record it. */
  instances?: Record<string, string | undefined>;
  /** The user was not allowed to read the target, so its ends are not known. */
  isUnread?: true;
}

/** Where some letters were sent. Formats 4 and 5 have only the `target`. */
export interface Destination {
  target: TargetName;
  /** The subject that the copies got in place of their own. */
  subject?: string | undefined;
  /** The letters' source as it was known then, for whoever counts letters without reading them. */
  source?: string | null | undefined;
  /** The target would have taken them under their own subject, so the consumers that failed may not get these copies. */
  isRerouted?: boolean | undefined;
  /** The operator named it as the letters' final home. */
  isFinal?: boolean | undefined;
}

interface SendFact extends Destination {
  at: number;
  job?: string | undefined;
  /** With a letter's id it makes the copy's `sendId`. Every attempt at one send has the same. */
  sendKey?: string | undefined;
}

/** Written before letters are sent, and replaced by their outcomes. One that is found later was interrupted. */
export interface Intent extends SendFact {
  state: 'sending';
  watermark: Watermark;
  /** Names the publisher, so that a later run can fence it. */
  token?: string | undefined;
  /**
   * A search found no copy, but the publisher could not be fenced, so one may yet arrive. The letters can be sent again,
   * and until then the intent stays, so that each replay looks once more.
   */
  isAbsent?: boolean | undefined;
  /** A search could not tell, but until this time the broker drops a repeat of the send. */
  repeatBy?: number | undefined;
  /** Why the broker would neither fence the publisher nor drop a repeat. */
  unfenced?: string | undefined;
}

export interface LetterOutcome extends SendFact {
  state: 'sent' | 'failed' | 'unknown';
  error?: Failure;
  /** The job whose search of the target found the copies, after their receipts were lost. */
  foundBy?: string;
  /** Kept where copies may be in the target at positions that are not known. */
  watermark?: Watermark;
}

export type JournalFact =
  | Intent
  | LetterOutcome
  | { state: 'discarded'; at: number }
  /** The target that has their copies already is their final home. */
  | (SendFact & { state: 'final' });

/** What became of a letter at one destination. */
export interface JournalDelivery extends Destination {
  /** The last send that was confirmed. A repeat that goes wrong does not undo it. */
  readonly sent?: LetterOutcome | undefined;
  /** A send since then that failed, or whose outcome cannot be known. */
  readonly problem?: LetterOutcome | undefined;
  readonly intents: readonly Intent[];
  /** The jobs that stored a copy, or found one. */
  readonly jobs: readonly string[];
}

/** All that the journal says of a letter. It never changes, and letters with the same history share one. */
export interface JournalState {
  /** The one that was last written to comes last. */
  readonly deliveries: readonly JournalDelivery[];
  readonly isDiscarded: boolean;
}

export const UNTOUCHED: JournalState = { deliveries: [], isDiscarded: false };

/** Where a letter came from, as far as that is known now. */
export interface SourceClaim {
  readonly source: string | null;
  readonly sourceGuess?: string | null;
}

export function destinationOf({ target, subject, source, isRerouted, isFinal }: Destination): Destination {
  return { target, subject, source, isRerouted, isFinal };
}

/** Formats 4 and 5 recorded neither source nor subject. */
export function isOfOldFormat({ source }: Destination): boolean {
  return source === undefined;
}

/** Whether arrival there settles a letter. Anywhere else a replay is a rehearsal. */
export function settles(destination: Destination, { source, sourceGuess }: SourceClaim): boolean {
  const { target, isFinal, isRerouted } = destination;
  if (isFinal) return true;
  // Every replay settled a letter then. That stands, unless the letter is known to have come from somewhere else.
  if (isOfOldFormat(destination) && (source === null || sourceGuess)) return true;
  return target.topic === source && !target.isOtherCluster && !isRerouted;
}

/** The delivery that settled the letter, if one has. */
export function arrivalOf(state: JournalState | undefined, claim: SourceClaim): JournalDelivery | undefined {
  return state?.deliveries.find((delivery) => delivery.sent !== undefined && settles(delivery, claim));
}

/** Whether nothing more needs doing about the letter. */
export function isSettled(state: JournalState | undefined, claim: SourceClaim): boolean {
  return state !== undefined && (state.isDiscarded || arrivalOf(state, claim) !== undefined);
}

function isSameDestination(one: Destination, other: Destination): boolean {
  return (
    one.target.topic === other.target.topic &&
    (one.target.clusterId ?? one.target.cluster) === (other.target.clusterId ?? other.target.cluster) &&
    one.subject === other.subject &&
    isOfOldFormat(one) === isOfOldFormat(other)
  );
}

function deliveryAfter(delivery: JournalDelivery, fact: Exclude<JournalFact, { state: 'discarded' }>): JournalDelivery {
  switch (fact.state) {
    case 'sent': {
      const jobs = [...delivery.jobs, ...[fact.job, fact.foundBy].filter((job) => job !== undefined)];
      return { ...delivery, sent: fact, problem: undefined, intents: [], jobs };
    }
    case 'sending': {
      const isConfirmed = fact.sendKey !== undefined && fact.sendKey === delivery.sent?.sendKey;
      return isConfirmed ? delivery : { ...delivery, intents: [...delivery.intents, fact] };
    }
    case 'failed':
      // A refusal now does not show that the earlier send is not there.
      return delivery.problem?.state === 'unknown' ? delivery : { ...delivery, problem: fact };
    case 'unknown':
      return { ...delivery, problem: fact };
    case 'final':
      return delivery;
  }
}

export function stateAfter({ deliveries, isDiscarded }: JournalState, fact: JournalFact): JournalState {
  if (fact.state === 'discarded') return { deliveries, isDiscarded: true };
  const known = deliveries.find((delivery) => isSameDestination(delivery, fact));
  const destination = { ...destinationOf(fact), isFinal: fact.isFinal || known?.isFinal };
  const delivery = deliveryAfter({ intents: [], jobs: [], ...known, ...destination }, fact);
  // Only the operator's choice to replay it takes a discard back. A copy that a search finds was sent before that.
  const isTakenBack = fact.state === 'sent' && !fact.foundBy && settles(fact, { source: fact.source ?? null });
  return {
    deliveries: [...deliveries.filter((other) => other !== known), delivery],
    isDiscarded: isDiscarded && !isTakenBack,
  };
}

/** `stateAfter` for the many letters of one fact. Those that shared a state before it share one afterwards. */
export function transitionBy(fact: JournalFact): (before: JournalState | undefined) => JournalState {
  const successors = new Map<JournalState, JournalState>();
  return (before = UNTOUCHED) => {
    if (!successors.has(before)) successors.set(before, stateAfter(before, fact));
    return successors.get(before)!;
  };
}
