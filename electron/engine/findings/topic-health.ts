import { measuredBacklog } from '../../../shared/model/backlog.ts';
import { asSentence, hasCode, messageOf } from '../../../shared/model/errors.ts';
import { FINDING_CODES } from '../../../shared/model/finding.ts';
import type { Unchecked } from '../../../shared/model/finding.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { TopicIdentity } from '../../brokers/topic-identity.ts';
import { identify } from '../connections/topic-identity.ts';
import { positionOfSubscription } from '../consumers/position.ts';
import { byName } from '../dead-letters/queues.ts';
import { conventionsOf } from '../dead-letters/records.ts';
import { resolveScope } from '../scan/plan.ts';
import { countLetters } from './count-letters.ts';
import { evaluate } from './evaluate.ts';
import type { Evaluation } from './evaluate.ts';
import type { Facts, Sample, Observation, Traits } from './observation.ts';
import { gapsIn, readContents } from './observe-contents.ts';
import type { FindingsContext, ContentFacts } from './observe-contents.ts';
import { findAgeing, observe, record, traitsOf } from './observe.ts';
import { figuresOf, NO_FIGURES } from './summary.ts';
import type { Figures } from './summary.ts';

const MAX_SAMPLES = 40;
const MAX_STUCK_LOOKED_UP = 4;
/** What reading showed is no longer claimed after this, unless the topic is read again. */
const CONTENTS_LIFE_MS = 30 * 60_000;
/** Nothing ages faster than time passes, so a backlog that was young need not be asked about for a while. */
const AGEING_REST = { share: 0.05, mostMs: 10 * 60_000 };

/** What is known of one topic: its recent past, and the latest judgement. */
export class TopicHealth {
  readonly name: string;
  evaluation: Evaluation = { findings: [], unchecked: [], suspected: [] };
  figures: Figures = NO_FIGURES;
  /** Zero until it has been examined, and again when a fresh look is asked for. */
  dueSince = 0;
  examinedAt: number | null = null;
  isGone = false;
  readonly #scanContext: FindingsContext;
  #identity: TopicIdentity | undefined;
  #history: Sample[] = [];
  #firstAt: number | undefined;
  #youngAt = 0;
  #latest: Partial<Facts> = {};
  #contents: ContentFacts | undefined;
  /** The basis of the estimate that stood when the letters were counted. The count holds for as long as that does. */
  #lettersEstimate: string | undefined;
  #looks = 0;

  constructor(scanContext: FindingsContext, name: string) {
    this.#scanContext = scanContext;
    this.name = name;
  }

  get readAt(): number | null {
    return this.#contents && Date.now() - this.#contents.at < CONTENTS_LIFE_MS ? this.#contents.at : null;
  }

  /** Whether something may be going on, so that it deserves a look in every round. */
  get isLively(): boolean {
    const { findings, suspected, unchecked } = this.evaluation;
    return findings.length + suspected.length + unchecked.length + this.figures.backlogs.length > 0;
  }

  /** The rules whose suspicion it has not been watched for long enough to settle. */
  tooEarly(patienceMs: number): Unchecked[] {
    const { suspected: codes } = this.evaluation;
    const watchedMs = (this.examinedAt ?? 0) - (this.#firstAt ?? 0);
    if (codes.length === 0 || (watchedMs >= patienceMs && this.#looks >= 5)) return [];
    return [{ topic: this.name, codes, reason: 'It has not been watched for long enough.', early: true }];
  }

  /** `sample` is the signal of a `sampleScope`, and `signal` its parent. */
  async examine(patienceMs: number, findStuck: boolean, sample: AbortSignal, signal: AbortSignal): Promise<void> {
    const contents = this.#contents;
    try {
      const topic = await this.#scanContext.connection.topics.recent(this.name, sample);
      const seen = await observe(this.#scanContext.connection, topic, sample);
      const identity = seen.facts.layout && (await identify(topic, seen.facts.layout, sample));
      if (identity?.replaces(this.#identity?.instance)) {
        this.#startOver();
        return await this.examine(patienceMs, findStuck, sample, signal);
      }
      if (identity?.instance) this.#identity = identity;
      const role = await this.#roleOf(topic);
      await Promise.all([
        this.#addAgeing(topic, seen, signal),
        role === 'dead' && this.#addQueue(topic, seen, identity, sample),
      ]);
      signal.throwIfAborted();
      this.#addContents(seen);
      seen.gaps = { ...seen.gaps, ...gapsIn(seen.facts) };
      this.#remember(seen, patienceMs);
      const setting = { ...traitsOf(topic, role), now: seen.at, history: this.#history, patienceMs };
      const conclude = (): Evaluation => evaluate(topic.summary, seen, setting, this.evaluation.findings);
      let evaluation = conclude();
      const stalled = evaluation.findings.flatMap(
        ({ code, subject }) => (code === 'consumer-stalled' && subject) || [],
      );
      if (findStuck && stalled.length > 0) {
        await record(seen, 'oldest', this.#oldestOf(stalled.slice(0, MAX_STUCK_LOOKED_UP), signal));
        evaluation = conclude();
      }
      this.evaluation = evaluation;
      this.figures = figuresOf(this.name, topic.partNoun, seen, this.figures);
      this.examinedAt = seen.at;
    } catch (error) {
      signal.throwIfAborted();
      this.isGone = hasCode(error, 'TOPIC_NOT_FOUND');
      if (this.isGone) this.#scanContext.connection.topics.forget(this.name);
      const unchecked = [
        { topic: this.name, codes: [...FINDING_CODES], reason: asSentence(messageOf(error)), early: false },
      ];
      this.evaluation = { findings: this.evaluation.findings, unchecked, suspected: [] };
      this.examinedAt = Date.now();
    }
    // A read that ended during this examination may have been too late for it.
    this.dueSince = contents === this.#contents ? Date.now() : 0;
  }

  /** After an examination. What it finds counts from the next. */
  async read(isAsked: boolean, signal: AbortSignal): Promise<void> {
    const latest = this.#latest;
    try {
      const topic = await this.#scanContext.connection.topic(this.name, signal);
      const contents = await readContents(this.#scanContext, topic, latest, isAsked, signal);
      const { revived } = this.#contents?.facts ?? {};
      // A scan that was asked for is not forgotten just because it is too large to repeat unasked.
      if (revived && !isAsked && contents.failures.revived) contents.facts.revived = revived;
      this.#contents = contents;
    } catch (error) {
      signal.throwIfAborted();
      this.#contents = { at: Date.now(), facts: {}, failures: { keyLoad: asSentence(messageOf(error)) }, role: null };
    }
    this.#lettersEstimate = latest.letters?.basis;
    this.dueSince = 0;
  }

  /** The name belongs to a new topic, of which nothing is known yet. */
  #startOver(): void {
    this.#scanContext.connection.topics.forget(this.name);
    this.evaluation = { findings: [], unchecked: [], suspected: [] };
    this.figures = NO_FIGURES;
    this.#identity = undefined;
    this.#history = [];
    this.#firstAt = undefined;
    this.#youngAt = 0;
    this.#latest = {};
    this.#contents = undefined;
    this.#lettersEstimate = undefined;
    this.#looks = 0;
  }

  async #roleOf(topic: Topic): Promise<Traits['role']> {
    const mark = await this.#scanContext.connection.notes.get(this.name, 'queue').catch(() => null);
    const letters = offered(topic, 'deadLetters');
    if (!letters || mark?.isQueue === false) return null;
    return (
      byName(conventionsOf(topic), this.name)?.role ??
      this.#contents?.role ??
      (mark || letters.setUpFor ? 'dead' : null)
    );
  }

  async #addQueue(
    queue: Topic,
    seen: Observation,
    identity: TopicIdentity | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    const capability = offered(queue, 'deadLetters')!;
    const abilities = { canProtect: 'protect' in capability, canAcknowledge: 'acknowledge' in capability };
    const { layout, stats } = seen.facts;
    const known = { sizeBytes: stats?.sizeBytes, last: this.#latest.letters };
    if (!layout) seen.failures.letters = seen.failures.layout;
    await Promise.all([
      record(
        seen,
        'letters',
        layout && identity && countLetters(this.#scanContext, { topic: queue, layout, identity }, known, signal),
      ),
      record(
        seen,
        'protection',
        capability.retention(signal).then(({ risk, subscriptions, readers, unread }) => {
          seen.gaps = { ...seen.gaps, protection: unread };
          return { risk, subscriptions, readers, ...abilities };
        }),
      ),
    ]);
  }

  async #addAgeing(topic: Topic, seen: Observation, signal: AbortSignal): Promise<void> {
    const { retention, layout, subscriptions, progress = [] } = seen.facts;
    if (!retention) return;
    const behind = subscriptions?.filter((one) => measuredBacklog(one) > 0);
    const restMs = Math.min((retention.age?.ms ?? 0) * AGEING_REST.share, AGEING_REST.mostMs);
    if (!retention.age || behind?.length === 0 || seen.at - this.#youngAt < restMs) seen.facts.ageing = [];
    else if (!behind || !layout) seen.failures.ageing = seen.failures.subscriptions ?? seen.failures.layout;
    else {
      await record(seen, 'ageing', findAgeing(topic, layout, behind, progress, retention.age.ms, signal));
      if (seen.facts.ageing?.length === 0) this.#youngAt = seen.at;
    }
  }

  #addContents(seen: Observation): void {
    const { layout, stats, letters: estimate } = seen.facts;
    this.#latest = { layout, stats, letters: estimate };
    if (this.readAt === null) return;
    const { letters, ...rest } = this.#contents?.facts ?? {};
    this.#lettersEstimate ??= letters && estimate?.basis;
    Object.assign(seen.facts, rest, letters && estimate?.basis === this.#lettersEstimate && { letters });
    seen.failures = { ...this.#contents?.failures, ...seen.failures };
  }

  #remember({ at, facts: { subscriptions, progress, rebalancing, blocked } }: Observation, patienceMs: number): void {
    this.#firstAt ??= at;
    this.#looks++;
    const isQuiet = subscriptions?.every(({ caughtUp }) => caughtUp) && !rebalancing?.length && !blocked?.length;
    // A quiet moment ends whatever has lasted, so a large, healthy cluster keeps one sample of each topic.
    if (isQuiet) this.#history = [];
    this.#history.push({ at, subscriptions, progress, rebalancing, blocked });
    if (this.#history.length <= MAX_SAMPLES) return;
    // The oldest stays while a standstill reaches back to it, since it tells how long that has lasted.
    const [oldest, next] = this.#history as [Sample, Sample];
    const marks = new Set(progress?.map((one) => JSON.stringify(one)));
    const isStill = oldest.progress?.some((one) => marks.has(JSON.stringify(one)));
    this.#history.splice(isStill || at - next.at < patienceMs ? 1 : 0, 1);
  }

  async #oldestOf(subscriptions: string[], signal: AbortSignal): Promise<Facts['oldest']> {
    const scanScope = await resolveScope(this.#scanContext, this.name, {}, signal);
    const oldest: Facts['oldest'] = new Map();
    for (const name of subscriptions)
      oldest.set(
        name,
        (await positionOfSubscription(this.#scanContext, scanScope, name, signal, { partly: true })).oldest,
      );
    return oldest;
  }
}
