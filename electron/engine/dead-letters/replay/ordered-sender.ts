import type { ItemResult } from '../../../../shared/model/change.ts';
import { isTransient, toFailure } from '../../../../shared/model/errors.ts';
import type { Failure } from '../../../../shared/model/errors.ts';
import type { Outgoing, Publisher, SendOutcome } from '../../../brokers/publish.ts';
import type { PackedRecord } from '../../scan/filter/packed.ts';
import type { JobControl } from '../../writes/change.ts';
import type { JournalEntry } from '../journal.ts';
import { destinationOf } from '../journal-state.ts';
import type { Destination, Intent, LetterOutcome, Watermark } from '../journal-state.ts';
import { itemOf, journalId, positionOf, sendIdOf } from '../letter.ts';
import type { Letter } from '../letter.ts';
import type { MessageSet } from '../message-set.ts';
import { nounOf } from '../noun.ts';
import type { OpenPublisher, PublisherSlot } from './publishers.ts';
import { NOT_VISIBLE, RANGE_GONE, resolveIntent, riskAfter, routingKeys, soughtCopies } from './recover.ts';
import type { ReplayTarget } from './target.ts';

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

export interface PendingSend {
  letter: Letter;
  record: PackedRecord;
}

/** What the journal records of a send, as far as many letters have it in common. They share the object too. */
export interface SendTerms extends Destination {
  sendKey: string;
}

/** What the senders to one target share. */
export interface SendContext {
  messageSet: MessageSet;
  target: ReplayTarget;
  publishers: PublisherSlot;
  job: JobControl;
  /** The letters' content after their edits and the steps. */
  records(letters: Letter[], signal: AbortSignal): Promise<PackedRecord[]>;
  /** Throws if the letter cannot be sent as planned. */
  compose(pendingSend: PendingSend, sendId: string): Outgoing;
  termsOf(letter: Letter): SendTerms;
  /** Why the letter must not be sent, if an earlier replay may have done so. */
  uncertainty(letter: Letter): Failure | undefined;
  watermark(): Watermark;
  /** Gains a sentence when letters are sent again although their first sends can still arrive. */
  risks: Set<string>;
  /** Set once the target has stopped answering, after which nothing more is tried. */
  outage: Failure | undefined;
  signal: AbortSignal;
}

/** A letter of the batch under way. */
interface Send extends PendingSend {
  id: string;
  terms: SendTerms;
  /** How many of its sends have lost their receipts. */
  losses: number;
  result: SendResult | undefined;
}

/** `unconfirmed` stays in the journal as an intent. `untried` is left out of it. */
type SendResult =
  | { state: 'sent'; position: string | undefined }
  | { state: 'failed' | 'unknown' | 'unconfirmed'; error: Failure }
  | { state: 'untried'; outcome: 'failed' | 'unknown'; error: Failure; heldBack?: true };

/** The first letter of every key, then the second of each, and so on. Letters without a key need not wait. */
function inKeyRounds(sends: Send[]): Send[][] {
  const rounds: Send[][] = [];
  const depths = new Map<string | null, number>();
  for (const send of sends) {
    const { key } = send.letter;
    const depth = depths.get(key) ?? 0;
    if (key !== null) depths.set(key, depth + 1);
    rounds[depth] ??= [];
    rounds[depth].push(send);
  }
  return rounds;
}

function idsOf(sends: Send[]): string[] {
  return sends.map(({ id }) => id);
}

/**
 * Sends the letters of some keys in batches. For each batch it journals an intent, sends, and then journals the
 * outcomes. A key has only one letter under way at a time, because a broker can refuse one message and store the next.
 */
export class OrderedSender {
  readonly #context: SendContext;
  /** By key, the position of the letter that did not get through. */
  readonly #blocked = new Map<string | null, string>();

  constructor(context: SendContext) {
    this.#context = context;
  }

  /**
   * The letters are of one topic. A failure of the journal goes to `stop`, so that what was sent is still counted. Once
   * it is stopped, those that are not in the target get no result.
   */
  async deliver(pendingSends: PendingSend[], stop: (error: unknown) => void): Promise<LetterResult[]> {
    const { target, signal } = this.#context;
    const sends = pendingSends.map(({ letter, record }): Send => {
      const terms = this.#context.termsOf(letter);
      return { letter, record, id: journalId(letter), terms, losses: 0, result: undefined };
    });
    try {
      for (let rest = sends; rest.length > 0 && !signal.aborted; rest = rest.filter(({ result }) => !result)) {
        await this.#attempt(rest);
      }
    } catch (error) {
      stop(error);
    }
    const results: LetterResult[] = [];
    for (const { letter, result } of sends) if (result) results.push(toResult(letter, result, target.name.topic));
    return results;
  }

  /** Goes as far as one publisher takes it. An intent names its publisher, so the next one needs an intent of its own. */
  async #attempt(sends: Send[]): Promise<void> {
    const { messageSet, job } = this.#context;
    const open = await this.#openPublisher();
    const due = sends.filter(({ letter }) => !this.#reasonNotToSend(letter));
    if (!open || due.length === 0) {
      for (const send of sends) this.#mayGo(send);
      return;
    }
    const journal = messageSet.journals.get(due[0]!.letter.storedIn)!;
    const common = { at: Date.now(), job: job.id, watermark: this.#context.watermark(), token: open.token };
    const batches = [...Map.groupBy(due, ({ terms }) => terms)].map(([terms, members]) => {
      return { intent: { ...terms, ...common, state: 'sending' as const }, members };
    });
    const intentIds = await journal.commit(
      job,
      batches.map(({ intent, members }) => ({ fact: intent, letters: idsOf(members) })),
    );
    const resolved = new Map<Send, JournalEntry | undefined>();
    try {
      const lost = await this.#sendRounds(sends, open);
      if (lost.size > 0) await this.#resolveLost(lost, batches, open, resolved);
    } finally {
      const entries = batches.flatMap(({ intent, members }) =>
        toEntries(resolved.size === 0 ? members : members.filter((send) => !resolved.has(send)), intent),
      );
      const searched = [...new Set(resolved.values())].filter((entry) => entry !== undefined);
      await journal.commit(job, [...entries, ...searched], intentIds);
    }
  }

  async #openPublisher(): Promise<OpenPublisher | undefined> {
    if (this.#context.outage) return undefined;
    try {
      return await this.#context.publishers.current();
    } catch (error) {
      if (!isTransient(error)) throw error;
      this.#context.outage ??= toFailure(error);
      return undefined;
    }
  }

  /** Stops after a round in which receipts were lost with the connection, and gives those letters. */
  async #sendRounds(sends: Send[], open: OpenPublisher): Promise<Set<Send>> {
    const { job, signal } = this.#context;
    const lost = new Set<Send>();
    for (const round of inKeyRounds(sends)) {
      await job.checkConnections();
      while (!job.holdsLease()) await job.confirmLease();
      if (signal.aborted || open.fencing) break;
      // A publisher pauses at each change of schema, and a round's letters may go in any order, so they are grouped by
      // schema.
      const due = round.filter((send) => this.#mayGo(send));
      const ordered = [...Map.groupBy(due, ({ letter }) => letter.schema).values()].flat();
      const outcomes = await Promise.all(ordered.map((send) => this.#sendOne(send, open.publisher)));
      for (const [index, sent] of outcomes.entries()) {
        const send = ordered[index]!;
        if (sent.outcome === 'sent') {
          const { position, isRepeat } = sent;
          this.#end(send, position || isRepeat ? { state: 'sent', position } : { state: 'failed', error: DUPLICATE });
        } else if (sent.outcome === 'failed') {
          // One that was only waiting for the broker when the job stopped has not failed.
          if (!job.signal.aborted) this.#end(send, { state: 'failed', error: sent.error });
        } else {
          send.result = { state: 'unconfirmed', error: { ...sent.error, hint: NOT_VISIBLE.hint! } };
          if (sent.error.code === 'CONNECTION_LOST' && ++send.losses < MAX_LOST_SENDS) lost.add(send);
          else {
            this.#context.outage ??= sent.error;
            this.#end(send, send.result);
          }
        }
      }
      if (lost.size > 0) break;
    }
    return lost;
  }

  /** If it may not, that is its result. */
  #mayGo(send: Send): boolean {
    const reason = this.#reasonNotToSend(send.letter);
    if (reason) this.#end(send, reason);
    return !reason;
  }

  #end(send: Send, result: SendResult): void {
    const { letter } = send;
    send.result = result;
    const blocks = result.state !== 'sent' && letter.key !== null && !this.#blocked.has(letter.key);
    if (blocks) this.#blocked.set(letter.key, positionOf(letter));
  }

  #reasonNotToSend(letter: Letter): SendResult | undefined {
    const { outage } = this.#context;
    const uncertainty = this.#context.uncertainty(letter);
    if (uncertainty) return { state: 'untried', outcome: 'unknown', error: uncertainty };
    const blocker = this.#blocked.size > 0 ? this.#blocked.get(letter.key) : undefined;
    if (blocker !== undefined) {
      const message = `It is held back behind ${blocker}, an earlier ${nounOf(this.#context.messageSet)} with its key.`;
      return { state: 'untried', outcome: 'failed', error: { code: 'PARTLY_DONE', message }, heldBack: true };
    }
    if (!outage) return undefined;
    const error = { ...outage, message: 'It was not tried, because the target had stopped answering.' };
    return { state: 'untried', outcome: 'failed', error };
  }

  #sendOne(send: Send, publisher: Publisher): Promise<SendOutcome> {
    try {
      return publisher.send(this.#context.compose(send, sendIdOf(send.terms.sendKey, send.id)));
    } catch (error) {
      return Promise.resolve({ outcome: 'failed', error: toFailure(error) });
    }
  }

  /**
   * Does for lost receipts what a later run would do: it fences the publisher, and searches the target. The letters
   * that can be sent again lose their result. `resolved` gains what the journal is to say of each.
   */
  async #resolveLost(
    lost: Set<Send>,
    batches: { intent: Intent; members: Send[] }[],
    open: OpenPublisher,
    resolved: Map<Send, JournalEntry | undefined>,
  ): Promise<void> {
    const { messageSet, target, publishers, job, signal } = this.#context;
    const byId = new Map([...lost].map((send) => [send.id, send]));
    const letters = [...lost].map(({ letter }) => letter);
    const { storedIn } = letters[0]!;
    const intents = batches.map(({ intent, members }) => {
      return { fact: intent, letters: idsOf(members.filter((send) => lost.has(send))) };
    });
    let inquiry;
    try {
      const fenced = await publishers.retire(open);
      const copySearch = await target.findCopies(soughtCopies(storedIn, intents), intents[0]!.fact.watermark, signal);
      inquiry = { fenced, copySearch, keys: await routingKeys(messageSet, letters) };
    } catch (error) {
      this.#context.outage ??= toFailure(error);
      for (const send of lost) this.#end(send, send.result!);
      return;
    }
    for (const send of lost) {
      resolved.set(send, undefined);
      send.result = undefined;
    }
    for (const entry of intents.flatMap((intent) => resolveIntent(storedIn, intent, inquiry, job.id))) {
      const { fact, positions } = entry;
      for (const [index, id] of entry.letters.entries()) {
        const send = byId.get(id)!;
        resolved.set(send, entry);
        if (fact.state === 'sent') this.#end(send, { state: 'sent', position: positions![index] });
        else if (fact.state !== 'sending')
          this.#end(send, { state: 'unknown', error: ('error' in fact && fact.error) || RANGE_GONE });
        else if (fact.isAbsent || fact.repeatBy) this.#context.risks.add(riskAfter(inquiry.fenced)!);
        else this.#end(send, { state: 'unconfirmed', error: NOT_VISIBLE });
      }
    }
  }
}

function toEntries(sends: Send[], intent: Intent): JournalEntry[] {
  const alike = ({ result }: Send): string | undefined => {
    if (!result || result.state === 'untried') return undefined;
    return result.state === 'sent' ? 'sent' : `${result.state} ${result.error.message}`;
  };
  const { job, sendKey, watermark } = intent;
  return [...Map.groupBy(sends, alike).values()].flatMap((group): JournalEntry[] => {
    const { result } = group[0]!;
    if (!result || result.state === 'untried') return [];
    const letters = idsOf(group);
    if (result.state === 'unconfirmed') return [{ fact: intent, letters }];
    const fact: LetterOutcome = { ...destinationOf(intent), state: result.state, at: Date.now(), job, sendKey };
    if (result.state !== 'sent') return [{ fact: { ...fact, error: result.error }, letters }];
    const positions = group.map((send) => (send.result?.state === 'sent' ? (send.result.position ?? '') : ''));
    return [{ fact: positions.includes('') ? { ...fact, watermark } : fact, letters, positions }];
  });
}

function toResult(letter: Letter, result: SendResult, target: string): LetterResult {
  const { item, topic } = itemOf(letter);
  if (result.state === 'sent') return { item, topic, outcome: 'sent', target, position: result.position };
  const { error } = result;
  if (result.state !== 'untried')
    return { item, topic, outcome: result.state === 'failed' ? 'failed' : 'unknown', target, error };
  return { item, topic, outcome: result.outcome, target, error, ...(result.heldBack && { heldBack: true }) };
}
