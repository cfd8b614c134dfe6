import type { LetterFields, LetterStatus } from '../../../shared/model/dead-letter.ts';
import { formatPosition } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { arrivalOf, settles } from './journal-state.ts';
import type { JournalDelivery, JournalState } from './journal-state.ts';

/** One object for each version, so that letters can be grouped by it. */
export interface SchemaRef {
  topic: Topic;
  version: string;
}

export interface Newer {
  part: string;
  offset: Offset;
  time: number;
}

/** What is kept in memory of one letter, as a row of a `LetterTable`. Its content is in the set's file. */
export interface Letter {
  /** Its index in the set's letters. */
  readonly row: number;
  /** The topic that holds it: its queue, or one that was searched. */
  readonly storedIn: Topic;
  readonly part: string;
  readonly offset: Offset;
  readonly time: number;
  readonly isPointer: boolean;
  readonly consumer: string | null;
  readonly reason: string | null;
  readonly attempts: number | null;
  /** The mark of the letter whose copy it is. A pointer has it from its original. */
  returnOf: string | null;
  readonly source: string | null;
  readonly sourceGuess: LetterFields['sourceGuess'];
  readonly originOffset: Offset | null;
  originPart: string | null;
  originTime: number | null;
  /** Null until its source has been looked at. */
  original: LetterFields['original'] | null;
  /** Its key, or else its ordering key. A replay keeps the order of letters that share one. */
  key: string | null;
  schema: SchemaRef | null;
  schemaAssumed: boolean;
  /** Where its content is in the file. For a pointer that is the original's, once it has been found. */
  at: number;
  size: number;
  journalState: JournalState | undefined;
  /** Where its last confirmed copy was stored. */
  copyPosition: string | null;
  /** The queue has a later letter from the same source that carries this one's mark. */
  cameBack: boolean;
}

type Located = Pick<Letter, 'part' | 'offset'>;

/** Set if the source of any of them is only a guess. */
export function guessAmong(letters: readonly Letter[]): Letter['sourceGuess'] {
  return letters.find(({ sourceGuess }) => sourceGuess)?.sourceGuess ?? null;
}

export function positionOf({ part, offset }: Located): string {
  return formatPosition(part, offset);
}

/** How a job's results name a letter. */
export function itemOf(letter: Letter): { item: string; topic: string } {
  return { item: positionOf(letter), topic: letter.storedIn.summary.name };
}

/** The time tells a letter from one of an earlier topic of the same name, where the journal has no instance to go by. */
export function journalId(letter: Located & Pick<Letter, 'time'>): string {
  return `${positionOf(letter)}@${letter.time}`;
}

export function positionIn(id: string): string {
  return id.slice(0, id.lastIndexOf('@'));
}

/** The value of the replay header, by which a letter's copies are found in their target. */
export function copyMark(topic: string, position: string): string {
  return `${topic}#${position}`;
}

export function markOf(letter: Letter): string {
  return copyMark(letter.storedIn.summary.name, positionOf(letter));
}

/** See `Outgoing.sendId`. */
export function sendIdOf(sendKey: string, id: string): string {
  return `weir:${sendKey}:${id}`;
}

/** A letter that names no original has its source only from its queue, so the copy that failed may be a rehearsal's. */
function hasComeBack(letter: Letter): boolean {
  if (!letter.cameBack) return false;
  const deliveries = letter.journalState?.deliveries ?? [];
  return letter.originOffset !== null || deliveries.length === 0 || deliveries.some((each) => settles(each, letter));
}

/** Whether a copy has arrived in its source, or in what the operator named as its final home. */
export function isReplayed(letter: Letter): boolean {
  return arrivalOf(letter.journalState, letter) !== undefined || hasComeBack(letter);
}

export function isOutstanding(letter: Letter): boolean {
  return !letter.journalState?.isDiscarded && !isReplayed(letter);
}

function isUnconfirmed({ intents }: JournalDelivery): boolean {
  return intents.some(({ isAbsent }) => !isAbsent);
}

function statusAt(delivery: JournalDelivery, letter: Letter): LetterStatus {
  if (isUnconfirmed(delivery)) return 'unconfirmed';
  if (delivery.sent) return settles(delivery, letter) ? 'replayed' : 'rehearsed';
  if (!delivery.problem) return 'waiting';
  return delivery.problem.state === 'failed' ? 'failed' : 'unknown';
}

export function statusOf(letter: Letter): LetterStatus {
  if (hasComeBack(letter)) return 'came-back';
  if (!letter.journalState) return 'waiting';
  const { deliveries, isDiscarded } = letter.journalState;
  const arrival = arrivalOf(letter.journalState, letter);
  if (isDiscarded) return arrival && !arrival.sent?.foundBy ? 'replayed' : 'discarded';
  // What happened at the source comes before any rehearsal, however recent.
  const telling = deliveries.filter((delivery) => statusAt(delivery, letter) !== 'waiting');
  const delivery = arrival ?? telling.findLast((each) => settles(each, letter)) ?? telling.at(-1);
  return delivery ? statusAt(delivery, letter) : 'waiting';
}

function lastReplayOf({ journalState, copyPosition }: Letter): LetterFields['lastReplay'] {
  const outcomes = (journalState?.deliveries ?? []).flatMap(({ sent, problem }) => sent ?? problem ?? []);
  const last = outcomes.toSorted((one, other) => one.at - other.at).at(-1);
  if (!last) return null;
  const position = last.state === 'sent' ? copyPosition : null;
  return { at: new Date(last.at).toISOString(), target: last.target.topic, position, error: last.error ?? null };
}

/** The topics that have a copy which settles nothing. */
export function rehearsalsOf(letter: Letter): string[] {
  const rehearsals = letter.journalState?.deliveries.filter((each) => each.sent && !settles(each, letter)) ?? [];
  return [...new Set(rehearsals.map(({ target }) => target.topic))];
}

export function fieldsOf(letter: Letter): LetterFields {
  const { source, originPart: part, originOffset: offset, consumer, reason, attempts } = letter;
  const position = part === null || offset === null ? null : formatPosition(part, offset);
  return {
    origin: source === null ? null : { topic: source, part, position },
    sourceGuess: letter.sourceGuess,
    original: letter.original ?? 'unknown',
    body: letter.isPointer ? 'pointer' : 'copy',
    consumer,
    reason,
    attempts,
    replayed: isReplayed(letter),
    status: statusOf(letter),
    lastReplay: lastReplayOf(letter),
    rehearsedIn: rehearsalsOf(letter),
    returnOf: letter.returnOf,
    schemaAssumed: letter.schemaAssumed,
  };
}
