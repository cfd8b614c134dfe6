import type { LetterChoice, ReplayOptions, ReplayPreview } from '../../../shared/model/dead-letter.ts';
import type { Connections } from '../connections/connections.ts';
import type { Change, Ending, JobControl } from '../gate/change.ts';
import { required } from '../handlers/topics.ts';
import { inChunks } from '../letters/body-file.ts';
import type { TargetName } from '../letters/journal.ts';
import { isReplayed, itemOf, journalId } from '../letters/letter.ts';
import type { Letter } from '../letters/letter.ts';
import type { Pile } from '../letters/pile.ts';
import { topicIfAny } from '../letters/queues.ts';
import { OUTAGE_MS, Patience } from '../scan/patience.ts';
import { dispatch } from './dispatch.ts';
import { doubtAbout, draftReplay, compose, reasonToSkip } from './draft.ts';
import type { Draft, Leg } from './draft.ts';
import { letterCount, previewOf } from './preview.ts';
import { recover } from './recover.ts';
import { planRedrive, redriveFor } from './redrive.ts';
import { acknowledge, leaseOf, subscriptionExists } from './settle.ts';
import { Target } from './target.ts';

/** The later the watermark, the less there is to read after a crash, and the likelier it is to be there still. */
const WATERMARK_LIFE_MS = 5000;

/** An interrupted replay may have used another connection, or a URL that has another name by now. */
async function reach(draft: Draft, all: Connections, name: TargetName, signal: AbortSignal): Promise<Target | null> {
  const { bench } = draft.pile;
  const open = [...draft.legs.map(({ target }) => target.bench.connection), bench.connection];
  const connection =
    open.find(({ cluster }) => cluster === name.cluster) ?? (await all.open(name.connection).catch(() => undefined));
  if (connection?.cluster !== name.cluster) return null;
  const topic = await topicIfAny(connection, name.topic, signal);
  return topic ? new Target({ ...bench, connection }, topic) : null;
}

async function sendLeg(draft: Draft, leg: Leg, letters: Letter[], job: JobControl): Promise<void> {
  const { target } = leg;
  const { signal } = job;
  let watermark = await new Patience(() => OUTAGE_MS).persist(() => target.watermark(signal), signal);
  let askedAt = Date.now();
  await using publisher = required(target.topic, 'publish').open({ sendTimeoutMs: OUTAGE_MS, repeatLost: false });
  const route = {
    pile: draft.pile,
    target,
    publisher,
    silence: undefined,
    compose: compose.bind(null, draft, leg),
    doubt: (letter: Letter) => doubtAbout(letter, draft.options),
    watermark() {
      if (Date.now() - askedAt > WATERMARK_LIFE_MS) {
        askedAt = Date.now();
        // An older one is as right, so nothing waits for this.
        target.watermark(signal).then((fresh) => (watermark = fresh), Boolean);
      }
      return watermark;
    },
  };
  await dispatch(letters, route, draft.options.rate, job);
}

async function carryOut(draft: Draft, connections: Connections, job: JobControl): Promise<Ending> {
  const { pile, options, legs, skipped } = draft;
  const { signal } = job;
  job.note('Checking the journal');
  const found = await recover(pile, (name) => reach(draft, connections, name, signal), signal);
  await pile.recall();
  job.note(null);

  for (const letter of legs.flatMap(({ letters }) => letters)) {
    const { outcome } = letter.memory ?? {};
    const wasFound = outcome?.state === 'sent' && found.has(journalId(letter));
    const reason = wasFound ? 'Found in the target' : reasonToSkip(letter, options);
    if (reason !== undefined) skipped.set(letter, reason);
  }
  for (const letters of inChunks(skipped.keys())) {
    await job.report(
      letters.map((letter) => ({ ...itemOf(letter), outcome: 'skipped', reason: skipped.get(letter)! })),
    );
    signal.throwIfAborted();
  }

  const counts = { sent: 0, skipped: skipped.size, failed: 0, unknown: 0, done: 0 };
  const counting: JobControl = {
    id: job.id,
    signal,
    note: (text) => job.note(text),
    report(results) {
      for (const { outcome } of results) counts[outcome]++;
      return job.report(results);
    },
  };
  for (const leg of legs) {
    const letters = leg.letters.filter((letter) => !skipped.has(letter));
    if (letters.length > 0) await sendLeg(draft, leg, letters, counting);
  }
  const rest = counts.skipped > 0 ? `, and skipped ${counts.skipped.toLocaleString('en')}` : '';
  const note = `Sent ${letterCount(counts.sent)}${rest}.`;
  if (options.acknowledge === undefined) return { note };

  job.note(`Acknowledging on ${options.acknowledge}`);
  await pile.recall();
  const confirmed = draft.chosen.filter(isReplayed);
  await acknowledge(pile, options.acknowledge, confirmed, signal);
  const acknowledged = confirmed.length;
  return { note: `${note} Acknowledged ${letterCount(acknowledged)}.`, result: { acknowledged } };
}

export async function planReplay(
  pile: Pile,
  connections: Connections,
  choice: LetterChoice,
  options: ReplayOptions,
  signal: AbortSignal,
): Promise<Change<ReplayPreview>> {
  const redrive = redriveFor(pile, options);
  if (redrive) return planRedrive(pile, redrive, choice, options, signal);
  const own = pile.bench.connection;
  const connection = options.targetConnection === undefined ? own : await connections.open(options.targetConnection);
  const preconditions =
    options.acknowledge === undefined ? [] : [await subscriptionExists(pile, options.acknowledge, signal)];
  const draft = await draftReplay(pile, { ...pile.bench, connection }, choice, options, signal);
  const preview = await previewOf(draft, signal);
  const { toSend } = preview.detail.counts;
  const [first] = draft.legs;
  const to =
    draft.legs.length > 1
      ? ` to ${draft.legs.length} topics`
      : first
        ? ` to ${first.target.topic.summary.shortName}`
        : '';
  pile.retain();
  return {
    ...preview,
    title: `Replay ${letterCount(toSend)}${to}`,
    connection,
    alsoWrites: options.acknowledge === undefined ? [] : [own],
    topic: first?.target.name.topic ?? pile.topics[0]!.summary.name,
    total: toSend + draft.skipped.size,
    preconditions,
    unsupported: first && required(first.target.topic, 'publish').unsupported,
    ...leaseOf(pile),
    apply: (job) => carryOut(draft, connections, job),
    dispose: () => pile.close(),
  };
}
