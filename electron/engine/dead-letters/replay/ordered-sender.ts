import type { ItemResult } from '../../../../shared/model/change.ts';
import { toFailure } from '../../../../shared/model/errors.ts';
import type { Failure } from '../../../../shared/model/errors.ts';
import type { Outgoing, Publisher, SendOutcome } from '../../../brokers/publish.ts';
import type { JournalEntry, Intent, LetterOutcome, Watermark } from '../journal.ts';
import { copyMark, itemOf, journalId, positionOf } from '../letter.ts';
import type { Letter } from '../letter.ts';
import type { MessageSet } from '../message-set.ts';
import type { PackedRecord } from '../../scan/filter/packed.ts';
import { NOT_VISIBLE, RANGE_GONE, routingKeys } from './recover.ts';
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

/** What the senders to one target share. */
export interface SendContext {
  messageSet: MessageSet;
  target: ReplayTarget;
  publisher: Publisher;
  /** See `JobControl.checkConnections`. */
  checkConnections(): Promise<void>;
  /** Throws if the letter cannot be sent as planned. */
  compose(pendingSend: PendingSend): Outgoing;
  /** Why the letter must not be sent, if an earlier replay may have done so. */
  uncertainty(letter: Letter): Failure | undefined;
  watermark(): Watermark;
  /** Set once the target has stopped answering, after which nothing more is tried. */
  outage: Failure | undefined;
  signal: AbortSignal;
}

/** `unconfirmed` stays in the journal as an intent. `untried` is left out of it. */
type SendResult = { pendingSend: PendingSend } & (
  | { state: 'sent'; position: string }
  | { state: 'failed' | 'unknown' | 'unconfirmed'; error: Failure }
  | { state: 'untried'; outcome: 'failed' | 'unknown'; error: Failure; heldBack?: true }
);

/** The first letter of every key, then the second of each, and so on. Letters without a key need not wait. */
function inKeyRounds(pendingSends: PendingSend[]): PendingSend[][] {
  const rounds: PendingSend[][] = [];
  const depths = new Map<string | null, number>();
  for (const pendingSend of pendingSends) {
    const { key } = pendingSend.letter;
    const depth = depths.get(key) ?? 0;
    if (key !== null) depths.set(key, depth + 1);
    rounds[depth] ??= [];
    rounds[depth].push(pendingSend);
  }
  return rounds;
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

  /** The letters are of one topic. After a cancellation, those that were not begun get no result. */
  async deliver(pendingSends: PendingSend[]): Promise<LetterResult[]> {
    const { messageSet, target, signal } = this.#context;
    const { storedIn } = pendingSends[0]!.letter;
    const journal = messageSet.journals.get(storedIn)!;
    const intent: Intent = {
      state: 'sending',
      at: Date.now(),
      target: target.name,
      watermark: this.#context.watermark(),
    };
    const letters = pendingSends
      .filter((pendingSend) => !this.#reasonNotToSend(pendingSend))
      .map(({ letter }) => journalId(letter));
    const intentId = letters.length > 0 ? await journal.intend({ fact: intent, letters }) : null;
    const sendResults: SendResult[] = [];
    for (const round of inKeyRounds(pendingSends)) {
      await this.#context.checkConnections();
      if (signal.aborted) break;
      const due: PendingSend[] = [];
      const stopped: SendResult[] = [];
      for (const pendingSend of round) {
        const notSent = this.#reasonNotToSend(pendingSend);
        if (notSent) stopped.push(notSent);
        else due.push(pendingSend);
      }
      for (const sendResult of [...stopped, ...(await this.#send(due, intent.watermark, 1))]) {
        const { letter } = sendResult.pendingSend;
        const blocks = sendResult.state !== 'sent' && letter.key !== null && !this.#blocked.has(letter.key);
        if (blocks) this.#blocked.set(letter.key, positionOf(letter));
        sendResults.push(sendResult);
      }
    }
    if (intentId !== null) await journal.commit(toEntries(sendResults, intent), intentId);
    return sendResults.map((sendResult) => toResult(sendResult, target.name.topic));
  }

  #reasonNotToSend(pendingSend: PendingSend): SendResult | undefined {
    const { outage } = this.#context;
    const uncertainty = this.#context.uncertainty(pendingSend.letter);
    if (uncertainty) return { pendingSend, state: 'untried', outcome: 'unknown', error: uncertainty };
    const blocker = this.#blocked.get(pendingSend.letter.key);
    if (blocker !== undefined) {
      const message = `It is held back behind ${blocker}, an earlier letter with its key.`;
      return {
        pendingSend,
        state: 'untried',
        outcome: 'failed',
        error: { code: 'PARTLY_DONE', message },
        heldBack: true,
      };
    }
    if (!outage) return undefined;
    const error = { ...outage, message: 'It was not tried, because the target had stopped answering.' };
    return { pendingSend, state: 'untried', outcome: 'failed', error };
  }

  async #send(pendingSends: PendingSend[], since: Watermark, attempt: number): Promise<SendResult[]> {
    // A publisher pauses at each change of schema, and a round's letters may go in any order, so they are grouped by
    // schema.
    const ordered = [...Map.groupBy(pendingSends, ({ letter }) => letter.schema).values()].flat();
    const outcomes = await Promise.all(ordered.map((pendingSend) => this.#sendOne(pendingSend)));
    const sendResults: SendResult[] = [];
    const lost: PendingSend[] = [];
    for (const [index, sent] of outcomes.entries()) {
      const pendingSend = ordered[index]!;
      if (sent.outcome === 'sent') {
        const { position } = sent;
        sendResults.push(
          position ? { pendingSend, state: 'sent', position } : { pendingSend, state: 'failed', error: DUPLICATE },
        );
      } else if (sent.outcome === 'failed') {
        sendResults.push({ pendingSend, state: 'failed', error: sent.error });
      } else if (sent.error.code === 'CONNECTION_LOST' && attempt < MAX_LOST_SENDS) {
        lost.push(pendingSend);
      } else {
        this.#context.outage ??= sent.error;
        sendResults.push({ pendingSend, state: 'unconfirmed', error: { ...sent.error, hint: NOT_VISIBLE.hint! } });
      }
    }
    return lost.length === 0 ? sendResults : [...sendResults, ...(await this.#resolveLost(lost, since, attempt))];
  }

  #sendOne(pendingSend: PendingSend): Promise<SendOutcome> {
    try {
      return this.#context.publisher.send(this.#context.compose(pendingSend));
    } catch (error) {
      return Promise.resolve({ outcome: 'failed', error: toFailure(error) });
    }
  }

  /**
   * Handles letters whose receipts were lost with the connection. It searches the target, and resends only those that
   * are certainly absent.
   */
  async #resolveLost(lost: PendingSend[], since: Watermark, attempt: number): Promise<SendResult[]> {
    const { messageSet, target, signal } = this.#context;
    const marks = lost.map(({ letter }) => copyMark(letter.storedIn.summary.name, positionOf(letter)));
    const letters = lost.map(({ letter }) => letter);
    const searching = Promise.all([target.findCopies(new Set(marks), since, signal), routingKeys(messageSet, letters)]);
    const [copySearch, keys] = await searching.catch((error: unknown) => {
      this.#context.outage ??= toFailure(error);
      return [];
    });
    const sendResults: SendResult[] = [];
    const absent: PendingSend[] = [];
    for (const [index, pendingSend] of lost.entries()) {
      const position = copySearch?.found.get(marks[index]!);
      const verdict = copySearch?.verdict(keys?.get(journalId(pendingSend.letter))) ?? 'hidden';
      if (position !== undefined) sendResults.push({ pendingSend, state: 'sent', position });
      else if (verdict === 'hidden') sendResults.push({ pendingSend, state: 'unconfirmed', error: NOT_VISIBLE });
      else if (verdict === 'unknown') sendResults.push({ pendingSend, state: 'unknown', error: RANGE_GONE });
      else absent.push(pendingSend);
    }
    await this.#context.checkConnections();
    return signal.aborted ? sendResults : [...sendResults, ...(await this.#send(absent, since, attempt + 1))];
  }
}

function toEntries(sendResults: SendResult[], intent: Intent): JournalEntry[] {
  const tried = sendResults.filter(({ state }) => state !== 'untried');
  const alike = (sendResult: SendResult): string =>
    sendResult.state === 'sent' ? 'sent' : `${sendResult.state} ${sendResult.error.message}`;
  return [...Map.groupBy(tried, alike).values()].map((group) => {
    const first = group[0]!;
    const letters = group.map(({ pendingSend }) => journalId(pendingSend.letter));
    if (first.state === 'unconfirmed') return { fact: intent, letters };
    const fact = { state: first.state, at: Date.now(), target: intent.target } as LetterOutcome;
    if (first.state !== 'sent') return { fact: { ...fact, error: first.error }, letters };
    return {
      fact,
      letters,
      positions: group.map((sendResult) => (sendResult.state === 'sent' ? sendResult.position : '')),
    };
  });
}

function toResult(sendResult: SendResult, target: string): LetterResult {
  const { item, topic } = itemOf(sendResult.pendingSend.letter);
  if (sendResult.state === 'sent') return { item, topic, outcome: 'sent', target, position: sendResult.position };
  const { error } = sendResult;
  if (sendResult.state !== 'untried')
    return { item, topic, outcome: sendResult.state === 'failed' ? 'failed' : 'unknown', target, error };
  return { item, topic, outcome: sendResult.outcome, target, error, ...(sendResult.heldBack && { heldBack: true }) };
}
