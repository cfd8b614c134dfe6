import type { ItemResult } from '../../../shared/model/change.ts';
import { toFailure } from '../../../shared/model/errors.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import type { Outgoing, Publisher, SendOutcome } from '../../brokers/publish.ts';
import type { Entry, Intent, Outcome, Watermark } from '../letters/journal.ts';
import { copyMark, itemOf, journalId, positionOf } from '../letters/letter.ts';
import type { Letter } from '../letters/letter.ts';
import type { Pile } from '../letters/pile.ts';
import type { PackedRecord } from '../sift/packed.ts';
import { NOT_VISIBLE, RANGE_GONE, routingKeys } from './recover.ts';
import type { Target } from './target.ts';

const MAX_LOST_SENDS = 5;

const DUPLICATE: Failure = {
  code: 'BROKER_REFUSED',
  message: 'The broker took it for a duplicate, and did not store it.',
};

export interface LetterResult extends ItemResult {
  /** The topic that holds the letter; `item` is its position there. */
  topic: string;
  target?: string;
  /** It was not tried, because an earlier letter with its key did not get through. */
  heldBack?: true;
}

export interface Parcel {
  letter: Letter;
  record: PackedRecord;
}

/** What the couriers to one target share. */
export interface Route {
  pile: Pile;
  target: Target;
  publisher: Publisher;
  /** Throws if the letter cannot be sent as planned. */
  compose(parcel: Parcel): Outgoing;
  /** Why the letter must not be sent, if an earlier replay may have done so. */
  doubt(letter: Letter): Failure | undefined;
  watermark(): Watermark;
  /** Set once the target has stopped answering, after which nothing more is tried. */
  silence: Failure | undefined;
  signal: AbortSignal;
}

/** `unconfirmed` stays in the journal as an intent. `untried` is left out of it. */
type Fate = { parcel: Parcel } & (
  | { state: 'sent'; position: string }
  | { state: 'failed' | 'unknown' | 'unconfirmed'; error: Failure }
  | { state: 'untried'; outcome: 'failed' | 'unknown'; error: Failure; heldBack?: true }
);

/** The first letter of every key, then the second of each, and so on. Letters without a key need not wait. */
function inWaves(parcels: Parcel[]): Parcel[][] {
  const waves: Parcel[][] = [];
  const depths = new Map<string | null, number>();
  for (const parcel of parcels) {
    const { key } = parcel.letter;
    const depth = depths.get(key) ?? 0;
    if (key !== null) depths.set(key, depth + 1);
    (waves[depth] ??= []).push(parcel);
  }
  return waves;
}

/**
 * Sends the letters of some keys, batch by batch: intent, sends, outcomes. A key has one letter under way at a time,
 * because a broker can refuse one message and store the next.
 */
export class Courier {
  readonly #route: Route;
  /** By key, the position of the letter that did not get through. */
  readonly #blocked = new Map<string | null, string>();

  constructor(route: Route) {
    this.#route = route;
  }

  /** The letters are of one topic. After a cancellation, those that were not begun get no result. */
  async deliver(parcels: Parcel[]): Promise<LetterResult[]> {
    const { pile, target, signal } = this.#route;
    const { home } = parcels[0]!.letter;
    const journal = pile.journals.get(home)!;
    const intent: Intent = {
      state: 'sending',
      at: Date.now(),
      target: target.name,
      watermark: this.#route.watermark(),
    };
    const letters = parcels.filter((parcel) => !this.#obstacle(parcel)).map(({ letter }) => journalId(letter));
    const intentId = letters.length > 0 ? await journal.intend({ fact: intent, letters }) : null;
    const fates: Fate[] = [];
    for (const wave of inWaves(parcels)) {
      if (signal.aborted) break;
      const due: Parcel[] = [];
      const stopped: Fate[] = [];
      for (const parcel of wave) {
        const obstacle = this.#obstacle(parcel);
        if (obstacle) stopped.push(obstacle);
        else due.push(parcel);
      }
      for (const fate of [...stopped, ...(await this.#send(due, intent.watermark, 1))]) {
        const { letter } = fate.parcel;
        const blocks = fate.state !== 'sent' && letter.key !== null && !this.#blocked.has(letter.key);
        if (blocks) this.#blocked.set(letter.key, positionOf(letter));
        fates.push(fate);
      }
    }
    if (intentId !== null) await journal.commit(toEntries(fates, intent), intentId);
    return fates.map((fate) => toResult(fate, target.name.topic));
  }

  #obstacle(parcel: Parcel): Fate | undefined {
    const { silence } = this.#route;
    const doubt = this.#route.doubt(parcel.letter);
    if (doubt) return { parcel, state: 'untried', outcome: 'unknown', error: doubt };
    const blocker = this.#blocked.get(parcel.letter.key);
    if (blocker !== undefined) {
      const message = `It is held back behind ${blocker}, an earlier letter with its key.`;
      return { parcel, state: 'untried', outcome: 'failed', error: { code: 'PARTLY_DONE', message }, heldBack: true };
    }
    const error = silence && { ...silence, message: 'It was not tried, because the target had stopped answering.' };
    return error && { parcel, state: 'untried', outcome: 'failed', error };
  }

  async #send(parcels: Parcel[], since: Watermark, attempt: number): Promise<Fate[]> {
    // A publisher pauses at each change of schema, and within a wave the order is free.
    const ordered = [...Map.groupBy(parcels, ({ letter }) => letter.schema).values()].flat();
    const outcomes = await Promise.all(ordered.map((parcel) => this.#sendOne(parcel)));
    const fates: Fate[] = [];
    const lost: Parcel[] = [];
    for (const [index, sent] of outcomes.entries()) {
      const parcel = ordered[index]!;
      if (sent.outcome === 'sent') {
        const { position } = sent;
        fates.push(position ? { parcel, state: 'sent', position } : { parcel, state: 'failed', error: DUPLICATE });
      } else if (sent.outcome === 'failed') {
        fates.push({ parcel, state: 'failed', error: sent.error });
      } else if (sent.error.code === 'CONNECTION_LOST' && attempt < MAX_LOST_SENDS) {
        lost.push(parcel);
      } else {
        this.#route.silence ??= sent.error;
        fates.push({ parcel, state: 'unconfirmed', error: { ...sent.error, hint: NOT_VISIBLE.hint! } });
      }
    }
    return lost.length === 0 ? fates : [...fates, ...(await this.#retrieve(lost, since, attempt))];
  }

  #sendOne(parcel: Parcel): Promise<SendOutcome> {
    try {
      return this.#route.publisher.send(this.#route.compose(parcel));
    } catch (error) {
      return Promise.resolve({ outcome: 'failed', error: toFailure(error) });
    }
  }

  /** Their receipts went with the connection. Only those that are surely not in the target are sent again. */
  async #retrieve(lost: Parcel[], since: Watermark, attempt: number): Promise<Fate[]> {
    const { pile, target, signal } = this.#route;
    const marks = lost.map(({ letter }) => copyMark(letter.home.summary.name, positionOf(letter)));
    const letters = lost.map(({ letter }) => letter);
    const looking = Promise.all([target.look(new Set(marks), since, signal), routingKeys(pile, letters)]);
    const [sighting, keys] = await looking.catch((error: unknown) => {
      this.#route.silence ??= toFailure(error);
      return [];
    });
    const fates: Fate[] = [];
    const absent: Parcel[] = [];
    for (const [index, parcel] of lost.entries()) {
      const position = sighting?.found.get(marks[index]!);
      const verdict = sighting?.verdict(keys?.get(journalId(parcel.letter))) ?? 'hidden';
      if (position !== undefined) fates.push({ parcel, state: 'sent', position });
      else if (verdict === 'hidden') fates.push({ parcel, state: 'unconfirmed', error: NOT_VISIBLE });
      else if (verdict === 'unknown') fates.push({ parcel, state: 'unknown', error: RANGE_GONE });
      else absent.push(parcel);
    }
    return signal.aborted ? fates : [...fates, ...(await this.#send(absent, since, attempt + 1))];
  }
}

function toEntries(fates: Fate[], intent: Intent): Entry[] {
  const tried = fates.filter(({ state }) => state !== 'untried');
  const alike = (fate: Fate): string => (fate.state === 'sent' ? 'sent' : `${fate.state} ${fate.error.message}`);
  return [...Map.groupBy(tried, alike).values()].map((group) => {
    const first = group[0]!;
    const letters = group.map(({ parcel }) => journalId(parcel.letter));
    if (first.state === 'unconfirmed') return { fact: intent, letters };
    const fact = { state: first.state, at: Date.now(), target: intent.target } as Outcome;
    if (first.state !== 'sent') return { fact: { ...fact, error: first.error }, letters };
    return { fact, letters, positions: group.map((fate) => (fate.state === 'sent' ? fate.position : '')) };
  });
}

function toResult(fate: Fate, target: string): LetterResult {
  const { item, topic } = itemOf(fate.parcel.letter);
  if (fate.state === 'sent') return { item, topic, outcome: 'sent', target, position: fate.position };
  const { error } = fate;
  if (fate.state !== 'untried')
    return { item, topic, outcome: fate.state === 'failed' ? 'failed' : 'unknown', target, error };
  return { item, topic, outcome: fate.outcome, target, error, ...(fate.heldBack && { heldBack: true }) };
}
