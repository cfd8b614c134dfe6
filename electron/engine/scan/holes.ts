import { describeAmount } from '../../../shared/model/consumers.ts';
import type { Hole, HoleReason } from '../../../shared/model/coverage.ts';
import { asSentence, hasCode, isTransient, messageOf } from '../../../shared/model/errors.ts';
import { compareOffsets, formatPosition, START } from '../../../shared/model/offset.ts';
import type { Offset } from '../../../shared/model/offset.ts';
import { offered } from '../../brokers/adapter.ts';
import { partKey, SEALED_END } from './part-range.ts';
import type { OmittedRange, PartRange } from './part-range.ts';

/** Past this many in one part, further holes of a reason widen its last one. */
const MAX_HOLES_PER_PART = 20;

/** Undefined for an error that is no fault of one part, and must end the whole scan. */
export function reasonFor(error: unknown): HoleReason | undefined {
  if (hasCode(error, 'NOT_ALLOWED')) return 'not-allowed';
  if (hasCode(error, 'TOPIC_NOT_FOUND')) return 'removed';
  return isTransient(error) || hasCode(error, 'BROKER_REFUSED', 'CORRUPT_DATA') ? 'unreachable' : undefined;
}

export function failedRange(
  { topic, part, from, to, isUncut }: Pick<OmittedRange, 'from' | 'to'> & Pick<PartRange, 'topic' | 'part' | 'isUncut'>,
  reason: HoleReason,
  error: unknown,
): OmittedRange {
  const told = asSentence(part.offline !== undefined && isTransient(error) ? `It ${part.offline}` : messageOf(error));
  // Trying again does not mend a refusal, so its hint stays with it.
  const cause = hasCode(error, 'NOT_ALLOWED') && error.hint ? `${told} ${error.hint}` : told;
  return { topic, part, from, to, reason, cause, remedy: reason === 'removed' || isUncut ? undefined : 'retry' };
}

function describeRange({ part, amount }: OmittedRange, from: Offset | null, to: Offset | null): string {
  const [first, last] = [from, to].map((cut) => (cut === null || cut === START ? '' : formatPosition(part.id, cut)));
  const bounds = first && last ? `from ${first} up to ${last}` : first ? `from ${first} on` : last && `before ${last}`;
  const what = amount ? describeAmount(amount.count, amount.unit) : bounds && 'the range';
  return [what, bounds].filter(Boolean).join(' ');
}

function toHole(range: OmittedRange): Hole {
  const { topic, part, reason, cause, amount = null } = range;
  const [from = null, to = null] = [range.from, range.to].map((cut) => (cut === SEALED_END ? null : cut));
  const { name, shortName } = topic.summary;
  const place = topic.onePart ? shortName : `${topic.partNoun} ${part.id} of ${shortName}`;
  const what = describeRange(range, from, to);
  // Only a range of time is left unread on an assumption. Any other was read, as far as the broker showed it.
  const verdict = reason === 'assumed' && range.remedy !== 'exact' ? 'Not verified' : 'Not read';
  const message = `${what ? `${verdict} in ${place}: ${what}` : `${verdict}: ${place}`}. ${cause}`;
  const remedy = reason === 'held' && offered(topic, 'uncommitted') ? 'uncommitted' : range.remedy;
  return { topic: name, part: part.id, reason, from, to, amount, message, ...(remedy && { remedy }) };
}

function joined(one: OmittedRange, other: OmittedRange): OmittedRange {
  const [first, last] = compareOffsets(one.from ?? START, other.from ?? START) <= 0 ? [one, other] : [other, one];
  const amount = first.amount && last.amount && { ...first.amount, count: first.amount.count + last.amount.count };
  return { ...first, to: last.to, amount };
}

/** The holes of one scan. Neighbours of one cause are joined, so that the list stays short. */
export class Holes {
  readonly #byPart = new Map<string, OmittedRange[]>();
  readonly #adopted = new Map<string, Hole>();
  #listed: Hole[] | undefined;

  add(range: OmittedRange): void {
    const key = partKey(range.topic, range.part.id);
    const own = this.#byPart.get(key) ?? [];
    const alike = own.filter(({ reason, cause }) => reason === range.reason && cause === range.cause);
    if (alike.some(({ from, to }) => from === range.from && to === range.to)) return;
    const neighbour =
      alike.find(({ from, to }) => to === range.from || from === range.to) ??
      (own.length >= MAX_HOLES_PER_PART ? alike.at(-1) : undefined);
    if (neighbour) own[own.indexOf(neighbour)] = joined(neighbour, range);
    else own.push(range);
    this.#byPart.set(key, own);
    this.#listed = undefined;
  }

  /** Takes holes as they are: those of another scan, or of a whole topic. */
  adopt(holes: Hole[]): void {
    for (const hole of holes) this.#adopted.set(hole.message, hole);
    this.#listed = undefined;
  }

  addAll(other: Holes): void {
    this.adopt([...other.#adopted.values()]);
    for (const range of [...other.#byPart.values()].flat()) this.add(range);
  }

  /** Forgets the holes that a later read has gone on to fill. */
  remove(isFilled: (range: OmittedRange) => boolean): void {
    for (const [key, own] of this.#byPart) {
      this.#byPart.set(
        key,
        own.filter((range) => !isFilled(range)),
      );
    }
    this.#listed = undefined;
  }

  list(): Hole[] {
    return (this.#listed ??= [...this.#adopted.values(), ...[...this.#byPart.values()].flat().map(toHole)]);
  }
}
