import { fromFailure, toFailure } from '../../../shared/model/errors.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import type { Publish } from '../../brokers/publish.ts';
import { counted } from '../text/words.ts';
import type { ChangeResult, JobControl } from '../writes/change.ts';
import { advance } from './checkpoint.ts';
import type { ProduceCheckpoint } from './checkpoint.ts';
import type { MessageSource } from './message-source.ts';
import { inWindows, lineResult, sendWindow } from './send-window.ts';
import type { LineResult } from './send-window.ts';

const UNCONFIRMED: Failure = {
  code: 'CONNECTION_LOST',
  message: 'It was being sent when the job stopped, and may or may not be stored.',
  hint: 'Weir has not sent it again. Look for it in the topic.',
};

/** One run of a job that sends its messages separately, from a checkpoint on. */
export class SeparateSends {
  readonly #publish: Publish;
  readonly #source: MessageSource;
  readonly #job: JobControl;
  /** The broker drops a message that is sent again under its id. */
  readonly #hasSendIds: boolean;
  #checkpoint: ProduceCheckpoint;
  /** The lines that an earlier run began, and that this one sends again under their ids. */
  #repeated: ProduceCheckpoint['begun'] = null;
  #lastReported: number;
  readonly #caveats: string[] = [];

  constructor(publish: Publish, source: MessageSource, checkpoint: ProduceCheckpoint, job: JobControl) {
    this.#publish = publish;
    this.#source = source;
    this.#job = job;
    this.#hasSendIds = publish.deduplicates === 'invisibly';
    this.#checkpoint = checkpoint;
    this.#lastReported = checkpoint.line;
  }

  async run(): Promise<ChangeResult> {
    await this.#settleEarlierRun();
    const problem = await this.#sendRest().catch(toFailure);
    const isCutShort = await this.#reportUntried();
    if (isCutShort || problem) this.#job.signal.throwIfAborted();
    if (problem) throw fromFailure(problem);
    const { sent, failed, unknown } = this.#checkpoint.counts;
    const sentences = [
      `Sent ${counted(sent, 'message')}.`,
      ...(failed > 0 ? [`${counted(failed, 'message')} failed in an earlier run.`] : []),
      ...(unknown > 0 ? [`${counted(unknown, 'message')} of an earlier run may or may not be stored.`] : []),
      ...this.#caveats,
    ];
    return { note: sentences.join(' ') };
  }

  /** Keeps its late sends from landing behind those of this run, and accounts for the lines that it left in doubt. */
  async #settleEarlierRun(): Promise<void> {
    const { token, begun } = this.#checkpoint;
    if (token !== null) {
      this.#job.note('Fencing the earlier run');
      const fenced = await this.#publish.fence(token, this.#job.signal, this.#job.permit);
      this.#job.note(null);
      if (fenced.outcome === 'unfenced') this.#caveats.push(fenced.reason);
      if (fenced.outcome === 'deduplicated') {
        if (!this.#hasSendIds)
          this.#caveats.push('The broker cannot fence the earlier run, so those can still arrive.');
        else if (begun && Date.now() - begun.at < fenced.windowMs) this.#repeated = begun;
      }
    }
    if (!begun || this.#repeated) return;
    const { line: settled } = this.#checkpoint;
    const lines: number[] = [];
    for await (const batch of this.#source.lines(settled)) {
      for (const line of batch) if (line <= begun.line) lines.push(line);
      if ((batch.at(-1) ?? 0) >= begun.line) break;
    }
    const results = lines.map((line) => lineResult(this.#source, line, { outcome: 'unknown', error: UNCONFIRMED }));
    this.#checkpoint = { ...advance(this.#checkpoint, results, false), begun: null };
    await this.#report(results);
  }

  /** Stops after the first window with a send that did not succeed, and gives that failure. */
  async #sendRest(): Promise<Failure | undefined> {
    const job = this.#job;
    await using publisher = this.#publish.open({ signal: job.signal }, job.permit);
    for await (const window of inWindows(this.#source.messages(this.#checkpoint.line, job.signal))) {
      await job.checkConnections();
      if (job.signal.aborted) break;
      if (this.#hasSendIds) for (const { line, message } of window) message.sendId = `${job.id} ${line}`;
      const token = await publisher.token();
      const at = Date.now();
      await job.saveCheckpoint({ ...this.#checkpoint, begun: this.#begunUpTo(window.at(-1)!.line, at), token });
      const results = (await sendWindow(publisher, this.#source, window, job)).map((result) =>
        this.#withEarlierDoubt(result),
      );
      const lastUnknown = results.findLast(({ outcome }) => outcome === 'unknown');
      this.#checkpoint = advance(this.#checkpoint, results, this.#hasSendIds);
      const begun = this.#begunUpTo(lastUnknown?.line ?? 0, at);
      this.#checkpoint = { ...this.#checkpoint, begun, token: (lastUnknown ?? begun) ? token : null };
      await this.#report(results);
      const problem = results.find(({ error }) => error)?.error;
      if (problem) return problem;
    }
    const repeated = publisher.mayBeDoubled?.() ?? 0;
    if (repeated > 0) {
      this.#caveats.push(
        `${counted(repeated, 'message')} went out again after a lost connection, and may be stored twice unless the topic deduplicates.`,
      );
    }
    return undefined;
  }

  /** Includes what is still in doubt from an earlier run. */
  #begunUpTo(line: number, at: number): ProduceCheckpoint['begun'] {
    const earlier = this.#repeated;
    if (earlier && earlier.line > this.#checkpoint.line) return { line: Math.max(line, earlier.line), at: earlier.at };
    return line > this.#checkpoint.line ? { line, at } : null;
  }

  #withEarlierDoubt(result: LineResult): LineResult {
    if (result.outcome === 'sent' || result.line > (this.#repeated?.line ?? 0)) return result;
    return lineResult(this.#source, result.line, { outcome: 'unknown', error: result.error ?? UNCONFIRMED });
  }

  /** So that every message has an outcome. Tells whether there were any. */
  async #reportUntried(): Promise<boolean> {
    const before = this.#lastReported;
    if (before === this.#source.lastLine) return false;
    for await (const lines of this.#source.lines(before)) {
      const untried = lines.map((line) => lineResult(this.#source, line, { outcome: 'skipped', reason: 'not tried' }));
      await this.#report(untried.map((result) => this.#withEarlierDoubt(result)));
    }
    return this.#lastReported > before;
  }

  #report(results: LineResult[]): Promise<void> {
    this.#lastReported = results.at(-1)?.line ?? this.#lastReported;
    return this.#job.report(results, this.#checkpoint);
  }
}
