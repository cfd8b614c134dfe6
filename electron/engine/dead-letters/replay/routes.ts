import { WeirError } from '../../../../shared/model/errors.ts';
import { offered } from '../../../brokers/adapter.ts';
import type { ReplayOptions } from '../../../../shared/model/dead-letter.ts';
import type { ScanContext } from '../../scan/context.ts';
import { inChunks } from '../body-file.ts';
import { isOfOldFormat, settles, UNTOUCHED } from '../journal-state.ts';
import type { JournalDelivery, Destination, Intent, JournalState, LetterOutcome } from '../journal-state.ts';
import type { Letter } from '../letter.ts';
import { LetterMap } from '../letter-map.ts';
import { grouped } from '../lists.ts';
import type { MessageSet } from '../message-set.ts';
import { trace } from '../trace.ts';
import { checkSources } from './sources.ts';
import { ReplayTarget } from './target.ts';

/** What the journal has that bears on one send: what went to its target, or if it would settle the letter, did so. */
export interface SendHistory {
  /** The deliveries that have a confirmed copy. */
  readonly arrivals: readonly JournalDelivery[];
  readonly intents: readonly Intent[];
  readonly unknown: LetterOutcome | undefined;
  /** That of an earlier attempt which may have reached this target, or may yet. */
  readonly sendKey: string | undefined;
}

const NO_HISTORY: SendHistory = { arrivals: [], intents: [], unknown: undefined, sendKey: undefined };

/** How the subject that a replay names differs from a letter's own. A `foreign` one is of no use in the target. */
type OwnSubject = 'same' | 'usable' | 'foreign';

/** Where one replay sends the letters that have one source. */
export class LetterRoute {
  readonly target: ReplayTarget;
  readonly destination: Destination;
  /** False for a rehearsal. */
  readonly settles: boolean;
  /** It would settle them even if it were not named as their final home. */
  readonly isSource: boolean;
  readonly #sample: Letter;
  readonly #histories = new WeakMap<JournalState, SendHistory>([[UNTOUCHED, NO_HISTORY]]);

  /** `sample` is any of its letters. */
  constructor(target: ReplayTarget, sample: Letter, { subject, final }: ReplayOptions, ownSubject: OwnSubject) {
    this.target = target;
    this.#sample = sample;
    this.destination = {
      target: target.name,
      subject: ownSubject === 'same' ? undefined : subject,
      source: sample.source,
      isRerouted: ownSubject === 'usable' || undefined,
      isFinal: final || undefined,
    };
    this.settles = settles(this.destination, sample);
    this.isSource = settles({ ...this.destination, isFinal: false }, sample);
  }

  historyOf({ journalState = UNTOUCHED }: Letter): SendHistory {
    let history = this.#histories.get(journalState);
    if (!history) {
      history = this.#readHistory(journalState);
      this.#histories.set(journalState, history);
    }
    return history;
  }

  /** Whether the journal means this route's topic and subject. It may mean an earlier topic of the name. */
  leadsTo(destination: Destination): boolean {
    const hasSubject = isOfOldFormat(destination) || destination.subject === this.destination.subject;
    return hasSubject && this.target.isNamedBy(destination.target);
  }

  #readHistory({ deliveries }: JournalState): SendHistory {
    const sample = this.#sample;
    const bears = (delivery: JournalDelivery, fact: Intent | LetterOutcome): boolean => {
      if (this.settles && settles(delivery, sample)) return true;
      if (!this.leadsTo(delivery)) return false;
      // A new topic of the name is another target. But if the old one may have been the source, its consumers may have
      // handled the copies, which are then not repeated unasked.
      return !this.target.isNewSince(fact) || sample.source === null || settles(delivery, sample);
    };
    const bearing = <Fact extends Intent | LetterOutcome>(
      factsOf: (delivery: JournalDelivery) => readonly Fact[],
    ): Fact[] => deliveries.flatMap((delivery) => factsOf(delivery).filter((fact) => bears(delivery, fact)));
    const intents = bearing((delivery) => delivery.intents);
    const [unknown] = bearing(({ problem }) => (problem?.state === 'unknown' ? [problem] : []));
    return {
      arrivals: deliveries.filter((delivery) => delivery.sent && bears(delivery, delivery.sent)),
      intents,
      unknown,
      sendKey: [...intents, ...(unknown ? [unknown] : [])].find((fact) => fact.sendKey && this.leadsTo(fact))?.sendKey,
    };
  }
}

/** Finds each letter's route. Letters share them, so that the journal is consulted once for many. */
export class LetterRoutes {
  readonly #messageSet: MessageSet;
  readonly #options: ReplayOptions;
  /** By source. An error is kept until it is known that some letter must go there. */
  readonly #targets = new Map<string | null, ReplayTarget | WeirError>();
  readonly #routes = new Map<string | null, Partial<Record<OwnSubject, LetterRoute>>[]>();
  /** Only the letters whose own subject is not `usable`, and only if the replay names one. */
  readonly #ownSubjects = new LetterMap<OwnSubject>();

  private constructor(messageSet: MessageSet, options: ReplayOptions) {
    this.#messageSet = messageSet;
    this.#options = options;
  }

  /** `scanContext` reaches the targets' connection. */
  static async open(
    messageSet: MessageSet,
    scanContext: ScanContext,
    letters: Letter[],
    options: ReplayOptions,
    signal: AbortSignal,
  ): Promise<LetterRoutes> {
    const routes = new LetterRoutes(messageSet, options);
    const open = async (name: string): Promise<ReplayTarget> => {
      const topic = await scanContext.connection.topic(name, signal);
      return ReplayTarget.open(scanContext, topic, messageSet.scanContext.connection, signal);
    };
    const keepError = (error: unknown): WeirError => {
      if (signal.aborted || !(error instanceof WeirError)) throw error;
      return error;
    };
    const named = options.topic === undefined ? undefined : await open(options.topic);
    for (const { source } of letters) {
      if (routes.#targets.has(source)) continue;
      const target = named ?? (source === null ? undefined : await open(source).catch(keepError));
      if (target) routes.#targets.set(source, target);
    }
    const states = new Set(letters.values().map(({ journalState }) => journalState ?? UNTOUCHED));
    const copies = [...states].flatMap(({ deliveries }) => deliveries.flatMap(({ sent }) => sent ?? []));
    for (const target of new Set(routes.#targets.values())) {
      if (target instanceof WeirError) continue;
      if (copies.some((sent) => target.isNamedBy(sent.target) && target.isNewSince(sent))) await target.readAge(signal);
    }
    if (options.subject !== undefined) await routes.#compareSubjects(messageSet, letters, signal);
    return routes;
  }

  /** Undefined for a letter that has no source to go to, or whose source cannot be opened. */
  of(letter: Letter): LetterRoute | undefined {
    const { source } = letter;
    const ownSubject = this.#options.subject === undefined ? 'same' : (this.#ownSubjects.get(letter) ?? 'usable');
    if (!this.#routes.has(source)) this.#routes.set(source, [{}, {}]);
    const routes = this.#routes.get(source)![letter.sourceGuess ? 1 : 0]!;
    if (routes[ownSubject]) return routes[ownSubject];
    const target = this.#targets.get(source);
    if (!(target instanceof ReplayTarget)) return undefined;
    routes[ownSubject] = new LetterRoute(target, letter, this.#options, ownSubject);
    return routes[ownSubject];
  }

  historyOf(letter: Letter): SendHistory {
    return letter.journalState ? (this.of(letter)?.historyOf(letter) ?? NO_HISTORY) : NO_HISTORY;
  }

  /** Keeps their order. Throws if any has nowhere to go. */
  byTarget(letters: Letter[]): Map<ReplayTarget, Letter[]> {
    if (this.#options.topic === undefined) checkSources(this.#messageSet, letters);
    const groups = new Map<ReplayTarget, Letter[]>();
    for (const [target, group] of grouped(letters, ({ source }) => this.#targets.get(source))) {
      if (target instanceof WeirError) throw target;
      groups.set(target!, group);
    }
    return groups;
  }

  async #compareSubjects(messageSet: MessageSet, letters: Letter[], signal: AbortSignal): Promise<void> {
    // A pointer gets its subject from its original.
    await trace(messageSet, letters, signal);
    const bare = { key: null, value: Buffer.from('0'), headers: [], eventAt: null };
    for (const chunk of inChunks(letters)) {
      for (const [index, record] of (await messageSet.records(chunk)).entries()) {
        const letter = chunk[index]!;
        const subject = offered(letter.storedIn, 'subjects')?.areKeys ? record.key?.toString() : record.subject;
        const target = this.#targets.get(letter.source);
        if (subject === this.#options.subject) this.#ownSubjects.set(letter, 'same');
        else if (target instanceof ReplayTarget && offered(target.topic, 'publish')?.objection({ ...bare, subject }))
          this.#ownSubjects.set(letter, 'foreign');
      }
    }
  }
}
