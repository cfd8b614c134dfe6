import type { LetterFields, LetterStatus } from '../../../shared/model/dead-letter.ts';
import { formatPosition } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { JournalState } from './journal.ts';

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

/** What is kept in memory of one letter. Its content is in the set's file. */
export interface Letter {
  /** The topic that holds it: its queue, or one that was searched. */
  readonly storedIn: Topic;
  readonly part: string;
  readonly offset: Offset;
  readonly time: number;
  readonly isPointer: boolean;
  readonly consumer: string | null;
  readonly reason: string | null;
  readonly attempts: number | null;
  readonly returnOf: string | null;
  readonly source: string | null;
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
  cameBack: boolean;
}

type Located = Pick<Letter, 'part' | 'offset'>;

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

export function isReplayed({ journalState, cameBack }: Letter): boolean {
  return cameBack || journalState?.outcome?.state === 'sent';
}

export function statusOf(letter: Letter): LetterStatus {
  const { journalState } = letter;
  if (letter.cameBack) return 'came-back';
  if (journalState?.unconfirmed) return 'unconfirmed';
  const state = journalState?.outcome?.state;
  return state === undefined ? 'waiting' : state === 'sent' ? 'replayed' : state;
}

export function isOutstanding(letter: Letter): boolean {
  return !isReplayed(letter) && letter.journalState?.outcome?.state !== 'discarded';
}

export function fieldsOf(letter: Letter): LetterFields {
  const { source, originPart: part, originOffset: offset, consumer, reason, attempts, journalState } = letter;
  const position = part === null || offset === null ? null : formatPosition(part, offset);
  const { at, target, error = null } = journalState?.outcome ?? {};
  return {
    origin: source === null ? null : { topic: source, part, position },
    original: letter.original ?? 'unknown',
    body: letter.isPointer ? 'pointer' : 'copy',
    consumer,
    reason,
    attempts,
    replayed: isReplayed(letter),
    status: statusOf(letter),
    lastReplay:
      at && target
        ? { at: new Date(at).toISOString(), target: target.topic, position: journalState?.position ?? null, error }
        : null,
    returnOf: letter.returnOf,
    schemaAssumed: letter.schemaAssumed,
  };
}
