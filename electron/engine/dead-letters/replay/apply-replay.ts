import type { ItemResult } from '../../../../shared/model/change.ts';
import type { Failure } from '../../../../shared/model/errors.ts';
import { Log } from '../../../log/log.ts';
import type { Connections } from '../../connections/connections.ts';
import { schemeOf } from '../../connections/identity/address.ts';
import type { ChangeResult, JobControl } from '../../writes/change.ts';
import { inChunks } from '../body-file.ts';
import { destinationOf } from '../journal-state.ts';
import type { Intent, TargetName } from '../journal-state.ts';
import { isReplayed, itemOf, journalId, positionIn } from '../letter.ts';
import type { Letter } from '../letter.ts';
import { countIn } from '../noun.ts';
import { topicIfAny } from '../queues.ts';
import { acknowledge, describeIgnored } from './acknowledge.ts';
import type { LetterResult } from './ordered-sender.ts';
import { forgetConfirmed, NOT_VISIBLE, recover } from './recover.ts';
import type { Recovery } from './recover.ts';
import { reasonToSkip } from './replay-plan.ts';
import type { ReplayPlan } from './replay-plan.ts';
import { sendTargetBatch } from './send-batch.ts';
import { ReplayTarget } from './target.ts';

const log = new Log('replay');

const GONE: Failure = { code: 'MESSAGE_NOT_FOUND', message: 'It was removed while the job was stopped.' };

/**
 * Opens the target of an interrupted replay, which may have used another connection. Null if its cluster or topic
 * cannot be found.
 */
async function openTarget(
  plan: ReplayPlan,
  all: Connections,
  name: TargetName,
  signal: AbortSignal,
): Promise<ReplayTarget | null> {
  const { scanContext } = plan.messageSet;
  const named = await all.open(name.connection).catch(log.drop('Could not open the connection of an earlier replay'));
  for (const connection of new Set([plan.connection, scanContext.connection, named ?? scanContext.connection])) {
    const { identity } = connection;
    if (schemeOf(identity.address) !== schemeOf(name.cluster)) continue;
    if (!(await identity.match(await identity.observe(name.topic, signal), signal)).isNamedBy(name)) continue;
    const topic = await topicIfAny(connection, name.topic, signal);
    const target =
      topic && (await ReplayTarget.open({ ...scanContext, connection }, topic, scanContext.connection, signal));
    // A new topic of the name cannot show whether a send reached the old one.
    return target && !target.identity.replaces(name.instance) ? target : null;
  }
  return null;
}

function openIntents({ routes, targetBatches }: ReplayPlan): Set<Intent> {
  const intents = new Set<Intent>();
  for (const { letters } of targetBatches) {
    for (const letter of letters) for (const intent of routes.historyOf(letter).intents) intents.add(intent);
  }
  return intents;
}

/** Gives what is still at risk when the plan's unconfirmed letters are sent again. */
async function recoverFor(plan: ReplayPlan, connections: Connections, job: JobControl): Promise<Set<string>> {
  const { messageSet, targetBatches } = plan;
  await messageSet.readJournal();
  const blocking = [...openIntents(plan)];
  const recovery: Recovery = {
    // A late copy of any letter could overtake those of this job, so every send to its targets is settled first.
    concerns: ({ target, job: sender, at }) =>
      sender === job.id ||
      targetBatches.some((batch) => batch.target.isNamedBy(target)) ||
      blocking.some((intent) => intent.at === at && intent.target.topic === target.topic),
    openTarget: (name) => openTarget(plan, connections, name, job.signal),
    mayFence: (target) => target.scanContext.connection === plan.connection,
  };
  const risks = await recover(messageSet, recovery, job);
  if (risks === undefined) return new Set();
  await messageSet.readJournal();
  const repeated = [...openIntents(plan)].filter(({ isAbsent, repeatBy }) => isAbsent || repeatBy);
  return new Set(repeated.flatMap(({ token }) => risks.get(token) ?? []));
}

/** The result of a planned letter that the journal, as it is now, keeps from being sent. */
function resultWithoutSending(plan: ReplayPlan, letter: Letter, job: JobControl): LetterResult | undefined {
  if (!letter.journalState && !letter.cameBack) return undefined;
  const copies = plan.routes.historyOf(letter).arrivals.map(({ sent }) => sent!);
  const own = copies.find((sent) => sent.job === job.id);
  if (own)
    return { ...itemOf(letter), outcome: 'sent', target: own.target.topic, position: letter.copyPosition ?? undefined };
  const reason = copies.some(({ foundBy }) => foundBy === job.id) ? 'Found in the target' : reasonToSkip(plan, letter);
  return reason === undefined ? undefined : { ...itemOf(letter), outcome: 'skipped', reason };
}

async function resultsOfMissing({ messageSet, earlier }: ReplayPlan, job: JobControl): Promise<LetterResult[]> {
  const results: LetterResult[][] = [];
  for (const [storedIn, missing] of Map.groupBy(earlier?.missing ?? [], (letter) => letter.storedIn)) {
    const states = await messageSet.journals.get(storedIn)!.statesOf(new Set(missing.map(({ id }) => id)));
    const resultOf = ({ id }: { id: string }): LetterResult => {
      const item = { item: positionIn(id), topic: storedIn.summary.name };
      const deliveries = states.get(id)?.deliveries ?? [];
      if (deliveries.some(({ sent }) => sent?.job === job.id)) return { ...item, outcome: 'sent' };
      const isInDoubt = deliveries.some(({ intents, problem }) => intents.length > 0 || problem?.state === 'unknown');
      if (!isInDoubt) return { ...item, outcome: 'failed', error: GONE };
      return { ...item, outcome: 'unknown', error: { ...GONE, message: `${NOT_VISIBLE.message} ${GONE.message}` } };
    };
    results.push(missing.map(resultOf));
  }
  return results.flat();
}

async function makeFinal({ messageSet, routes, madeFinal }: ReplayPlan, job: JobControl): Promise<void> {
  for (const [storedIn, ofTopic] of Map.groupBy(madeFinal, (letter) => letter.storedIn)) {
    const entries = [...Map.groupBy(ofTopic, (letter) => routes.historyOf(letter).arrivals[0])].flatMap(
      ([delivery, letters]) => {
        if (!delivery) return [];
        const fact = {
          ...destinationOf(delivery),
          isFinal: true,
          state: 'final' as const,
          at: Date.now(),
          job: job.id,
        };
        return [{ fact, letters: letters.map(journalId) }];
      },
    );
    await messageSet.journals.get(storedIn)!.commit(job, entries);
  }
}

export async function reportSkipped(
  { skipped }: ReplayPlan,
  job: Pick<JobControl, 'signal' | 'report'>,
): Promise<void> {
  for (const letters of inChunks(skipped.keys())) {
    await job.report(
      letters.map((letter) => ({ ...itemOf(letter), outcome: 'skipped', reason: skipped.get(letter)! })),
    );
    job.signal.throwIfAborted();
  }
}

export async function applyReplay(plan: ReplayPlan, connections: Connections, job: JobControl): Promise<ChangeResult> {
  const { messageSet, options, targetBatches, madeFinal } = plan;
  job.note('Checking the journal');
  const risks = await recoverFor(plan, connections, job);
  await makeFinal(plan, job);
  job.note(null);

  const counts = { sent: 0, skipped: 0, failed: 0, unknown: 0, done: 0, ...plan.earlier?.counts };
  const report = (results: ItemResult[]): Promise<void> => {
    for (const { outcome } of results) counts[outcome]++;
    return job.report(results);
  };
  await reportSkipped(plan, { signal: job.signal, report });
  if (plan.earlier) await report(await resultsOfMissing(plan, job));
  for (const targetBatch of targetBatches) {
    const letters: Letter[] = [];
    for (const chunk of inChunks(targetBatch.letters)) {
      const results: LetterResult[] = [];
      for (const letter of chunk) {
        const result = resultWithoutSending(plan, letter, job);
        if (result) results.push(result);
        else letters.push(letter);
      }
      if (results.length > 0) await report(results);
      job.signal.throwIfAborted();
    }
    if (letters.length > 0) await sendTargetBatch(plan, targetBatch, letters, { job, risks, report });
  }
  if (risks.size > 0) await forgetConfirmed(messageSet, job);

  const skipped = counts.skipped > 0 ? `, and skipped ${counts.skipped.toLocaleString('en')}` : '';
  const sentences = [`Sent ${countIn(messageSet, counts.sent)}${skipped}.`];
  const result: Record<string, unknown> = risks.size > 0 ? { risks: [...risks] } : {};
  if (madeFinal.length > 0)
    sentences.push(`Settled ${countIn(messageSet, madeFinal.length)} that the target had already.`);
  if (options.acknowledge !== undefined) {
    job.note(`Acknowledging on ${options.acknowledge}`);
    await messageSet.readJournal();
    // A resumed job has its letters in the order of sending.
    const arrived = plan.chosen.filter(isReplayed).sort((one, other) => one.row - other.row);
    const ignored = await acknowledge(messageSet, options.acknowledge, arrived, job);
    const acknowledged = arrived.length - ignored.size;
    result.acknowledged = acknowledged;
    sentences.push(`Acknowledged ${countIn(messageSet, acknowledged)}.`, ...describeIgnored(messageSet, ignored));
  }
  return { note: [...sentences, ...risks].join(' '), result };
}
