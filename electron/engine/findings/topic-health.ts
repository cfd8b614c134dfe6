import { measuredBacklog } from '../../../shared/model/backlog.ts';
import { asSentence, hasCode, messageOf, WeirError } from '../../../shared/model/errors.ts';
import { FINDING_CODES } from '../../../shared/model/finding.ts';
import type { Unchecked } from '../../../shared/model/finding.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { TopicIdentity } from '../../brokers/topic-identity.ts';
import { Log } from '../../log/log.ts';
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

const log = new Log('findings');

const MAX_SAMPLES = 40;
const MIN_SAMPLES_TO_DECIDE = 5;
const MAX_STUCK_LOOKED_UP = 4;
/** Facts that came from reading messages expire after this, unless the topic is read again. */
const CONTENTS_LIFE_MS = 30 * 60_000;
/**
 * A backlog far from the retention limit cannot reach it suddenly, so its age is checked only this often: a share of
 * the retention time, at most `mostMs`.
 */
const AGE_CHECK_INTERVAL = { share: 0.05, mostMs: 10 * 60_000 };

/** What is known of one topic: its recent samples, and the rules' latest evaluation. */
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
  #ageCheckedAt = 0;
  #latest: Partial<Facts> = {};
  #contents: ContentFacts | undefined;
  /**
   * The estimate's `basis` when the letters were last counted by reading. That count is valid until the basis changes.
   */
  #lettersEstimate: string | undefined;
  #sampleCount = 0;

  constructor(scanContext: FindingsContext, name: string) {
    this.#scanContext = scanContext;
    this.name = name;
  }

  get readAt(): number | null {
    return this.#contents && Date.now() - this.#contents.at < CONTENTS_LIFE_MS ? this.#contents.at : null;
  }

  /** Whether it has findings, suspicions, unchecked rules or a backlog, and so is examined in every round. */
  get isActive(): boolean {
    const { findings, suspected, unchecked } = this.evaluation;
    return findings.length + suspected.length + unchecked.length + this.figures.backlogs.length > 0;
  }

  /** The rules that suspect something, but need more samples of this topic to decide. */
  undecidedRules(patienceMs: number): Unchecked[] {
    const { suspected: codes } = this.evaluation;
    const watchedMs = (this.examinedAt ?? 0) - (this.#firstAt ?? 0);
    if (codes.length === 0 || (watchedMs >= patienceMs && this.#sampleCount >= MIN_SAMPLES_TO_DECIDE)) return [];
    return [{ topic: this.name, codes, reason: 'It has not been watched for long enough.', early: true }];
  }

  /** `sample` is the signal of a `sampleScope`, and `signal` its parent. */
  async examine(patienceMs: number, findStuck: boolean, sample: AbortSignal, signal: AbortSignal): Promise<void> {
    const contents = this.#contents;
    try {
      const topic = await this.#scanContext.connection.topics.recent(this.name, sample);
      const observation = await observe(this.#scanContext.connection, topic, sample);
      const identity = observation.facts.layout && (await identify(topic, observation.facts.layout, sample));
      if (identity?.replaces(this.#identity?.instance)) {
        this.#startOver();
        return await this.examine(patienceMs, findStuck, sample, signal);
      }
      if (identity?.instance) this.#identity = identity;
      const role = await this.#roleOf(topic);
      await Promise.all([
        this.#addAgeing(topic, observation, signal),
        role === 'dead' && this.#addQueue(topic, observation, identity, sample),
      ]);
      signal.throwIfAborted();
      this.#addContents(observation);
      observation.gaps = { ...observation.gaps, ...gapsIn(observation.facts) };
      this.#addSample(observation, patienceMs);
      const ruleContext = { ...traitsOf(topic, role), now: observation.at, history: this.#history, patienceMs };
      const runRules = (): Evaluation => evaluate(topic.summary, observation, ruleContext, this.evaluation.findings);
      let evaluation = runRules();
      const stalled = evaluation.findings.flatMap(({ code, subject }) =>
        code === 'consumer-stalled' && subject ? [subject] : [],
      );
      if (findStuck && stalled.length > 0) {
        const findOldest = (): Promise<Facts['oldest']> =>
          this.#oldestOf(stalled.slice(0, MAX_STUCK_LOOKED_UP), signal);
        await record(observation, 'oldest', this.#checkMayRead(topic, signal).then(findOldest));
        evaluation = runRules();
      }
      this.evaluation = evaluation;
      this.figures = figuresOf(this.name, topic.partNoun, observation, this.figures);
      this.examinedAt = observation.at;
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

  /** Reads the topic's messages. Call it after `examine`; the next `examine` uses the facts that it finds. */
  async read(isRequested: boolean, signal: AbortSignal): Promise<void> {
    const latest = this.#latest;
    try {
      const topic = await this.#scanContext.connection.topic(this.name, signal);
      if (!isRequested) await this.#checkMayRead(topic, signal);
      const contents = await readContents(this.#scanContext, topic, latest, isRequested, signal);
      const { revived } = this.#contents?.facts ?? {};
      // An automatic read skips a large topic's keys, so the result of the last requested read is kept.
      if (revived && !isRequested && contents.failures.revived) contents.facts.revived = revived;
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
    this.#ageCheckedAt = 0;
    this.#latest = {};
    this.#contents = undefined;
    this.#lettersEstimate = undefined;
    this.#sampleCount = 0;
  }

  /** Throws where a background look would keep another client out. The rules that need the read are then not checked. */
  async #checkMayRead(topic: Topic, signal: AbortSignal): Promise<void> {
    const lockout = this.#scanContext.isBackground && (await offered(topic, 'health')?.lockout?.(signal));
    if (lockout) throw new WeirError('NOT_ALLOWED', `Weir reads it only on request. ${lockout}`);
  }

  async #roleOf(topic: Topic): Promise<Traits['role']> {
    const mark = await this.#scanContext.connection.notes
      .get(this.name, 'queue')
      .catch(log.fallBack('Could not read whether a topic is marked as a queue', null, { topic: this.name }));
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
    observation: Observation,
    identity: TopicIdentity | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    const capability = offered(queue, 'deadLetters')!;
    const abilities = { canProtect: 'protect' in capability, canAcknowledge: 'acknowledge' in capability };
    const { layout, stats } = observation.facts;
    const known = { sizeBytes: stats?.sizeBytes, last: this.#latest.letters };
    if (!layout) observation.failures.letters = observation.failures.layout;
    await Promise.all([
      record(
        observation,
        'letters',
        layout &&
          identity &&
          this.#checkMayRead(queue, signal).then(() =>
            countLetters(this.#scanContext, { topic: queue, layout, identity }, known, signal),
          ),
      ),
      record(
        observation,
        'protection',
        capability.retention(signal).then(({ risk, subscriptions, readers, unread, refusal }) => {
          if (refusal !== undefined) throw new WeirError('NOT_ALLOWED', refusal);
          observation.gaps = { ...observation.gaps, protection: unread };
          return { risk, subscriptions, readers, ...abilities };
        }),
      ),
    ]);
  }

  async #addAgeing(topic: Topic, observation: Observation, signal: AbortSignal): Promise<void> {
    const { retention, layout, subscriptions, progress = [] } = observation.facts;
    if (!retention) return;
    const behind = subscriptions?.filter((one) => measuredBacklog(one) > 0);
    const restMs = Math.min((retention.age?.ms ?? 0) * AGE_CHECK_INTERVAL.share, AGE_CHECK_INTERVAL.mostMs);
    if (!retention.age || behind?.length === 0 || observation.at - this.#ageCheckedAt < restMs)
      observation.facts.ageing = [];
    else if (!behind || !layout)
      observation.failures.ageing = observation.failures.subscriptions ?? observation.failures.layout;
    else {
      const maxAgeMs = retention.age.ms;
      const finding = this.#checkMayRead(topic, signal).then(() =>
        findAgeing(topic, layout, behind, progress, maxAgeMs, signal),
      );
      await record(observation, 'ageing', finding);
      if (observation.facts.ageing?.length === 0) this.#ageCheckedAt = observation.at;
    }
  }

  #addContents(observation: Observation): void {
    const { layout, stats, letters: estimate } = observation.facts;
    this.#latest = { layout, stats, letters: estimate };
    if (this.readAt === null) return;
    const { letters, ...rest } = this.#contents?.facts ?? {};
    this.#lettersEstimate ??= letters && estimate?.basis;
    Object.assign(observation.facts, rest);
    if (letters && estimate?.basis === this.#lettersEstimate) observation.facts.letters = letters;
    observation.failures = { ...this.#contents?.failures, ...observation.failures };
  }

  #addSample({ at, facts: { subscriptions, progress, rebalancing, blocked } }: Observation, patienceMs: number): void {
    this.#firstAt ??= at;
    this.#sampleCount++;
    const isQuiet = subscriptions?.every(({ caughtUp }) => caughtUp) && !rebalancing?.length && !blocked?.length;
    // Rules only measure how long a problem has lasted, so a healthy topic needs no sample but its latest.
    if (isQuiet) this.#history = [];
    this.#history.push({ at, subscriptions, progress, rebalancing, blocked });
    if (this.#history.length <= MAX_SAMPLES) return;
    // The oldest sample is kept while a consumer has not moved since then, because it shows how long the stall has
    // lasted.
    const [oldest, next] = this.#history as [Sample, Sample];
    const marks = new Set(progress?.map((one) => JSON.stringify(one)));
    const isStalledSinceOldest = oldest.progress?.some((one) => marks.has(JSON.stringify(one)));
    const keepsOldest = isStalledSinceOldest || at - next.at < patienceMs;
    this.#history.splice(keepsOldest ? 1 : 0, 1);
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
