import { WeirError } from '../../../shared/model/errors.ts';
import { EntryReader } from '../core/entry-reader.ts';
import { isSegment } from '../core/topic-name.ts';
import type { FeedRequest, OpenEntry } from './feed.ts';
import { StreamFeed } from './stream-feed.ts';

/** About so many seconds. */
const QUIET_CHECKS_WHEN_UNSURE = 10;

/**
 * Reads a segment compacted. Where compaction removed a sealed segment's last entries, the broker never delivers them, so
 * they stay in the backlog and its children are never assigned. The feed then reads the rest uncompacted.
 */
export class CompactedFeed<T> extends StreamFeed<T> {
  #readCompacted = true;
  #quietChecks = 0;

  protected override request(): FeedRequest {
    return { ...super.request(), readCompacted: this.#readCompacted };
  }

  protected override select(open: OpenEntry<T>): void {
    this.#quietChecks = 0;
    super.select(open);
  }

  protected override async checkEnd(): Promise<void> {
    await super.checkEnd();
    if (!this.#isWaiting || this.#quietChecks++ === 0) return;
    await this.flush();
    const backlog = await this.backlog();
    if (!backlog) return;
    // Once the subscription stands inside the log, the log has all that is still to come.
    const isInsideLog = backlog < (await this.#entriesInLog());
    if (!this.#isWaiting || this.#quietChecks < (isInsideLog ? 2 : QUIET_CHECKS_WHEN_UNSURE)) return;
    if (!isInsideLog) {
      const text = `Nothing compacted comes from the sealed ${this.place.physical}, so its log is read`;
      const hint = 'If the broker was only slow, keys that retention has removed from the log are missed.';
      this.host.warn(new WeirError('TIMEOUT', text, { hint }));
    }
    this.#readCompacted = false;
    await this.restart();
  }

  /** Subscribing anew then repeats nothing. */
  get #isWaiting(): boolean {
    return this.#readCompacted && this.channel !== undefined && !this.hasFetched && this.isSettled;
  }

  async #entriesInLog(): Promise<number> {
    const { physical: topic } = this.place;
    const ignore = (): void => undefined;
    const options = {
      topic,
      start: 'earliest',
      managed: !isSegment(topic),
      onEntry: ignore,
      onClosed: ignore,
    } as const;
    const reader = await EntryReader.open(this.host.context.session, options, this.signal);
    return reader.backlog(this.signal).finally(() => reader.close());
  }
}
