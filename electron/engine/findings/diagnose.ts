import type { ParsedInputOf } from '../../../shared/contract/api.ts';
import type { Diagnosis } from '../../../shared/model/finding.ts';
import { scope, sleep } from '../../async/flow.ts';
import { Log } from '../../log/log.ts';
import type { TopicHealth } from './topic-health.ts';
import { ClusterSampler } from './cluster-sampler.ts';
import type { FindingsContext } from './observe-contents.ts';

const log = new Log('findings');

/**
 * How long a state must last to be a finding. A healthy Kafka consumer commits only every five seconds, hence the
 * minimum.
 */
const PATIENCE_MS = { least: 6000, most: 30_000 };
const PATIENCE_SHARE = 0.8;
const ROUNDS_PER_PATIENCE = 16;
/** How long a diagnosis may run past `forMs`, to examine every topic and decide on every suspicion. */
const OVERTIME_MS = 120_000;

export type DiagnosisRequest = Omit<ParsedInputOf<'findings.diagnose'>, 'connection'>;

/** Watches a topic, or all, for `forMs`. It yields the diagnosis after each round, and the last is the answer. */
export async function* diagnosing(
  scanContext: FindingsContext,
  request: DiagnosisRequest,
  parent: AbortSignal,
): AsyncGenerator<Diagnosis> {
  const { topic, namespaces, forMs, read = topic !== undefined } = request;
  const { patienceMs = Math.min(PATIENCE_MS.most, Math.max(PATIENCE_MS.least, forMs * PATIENCE_SHARE)) } = request;
  using running = scope(parent);
  const { signal } = running;
  const sampler = new ClusterSampler(scanContext, patienceMs);
  const only = topic === undefined ? undefined : await sampler.open(topic, signal);
  await (only ? sampler.addQueuesOf(only, signal) : sampler.list(namespaces, undefined, signal));
  if (read) for (const topicHealth of sampler.healthByTopic.values()) sampler.toRead.add(topicHealth);

  const began = Date.now();
  const needsAnotherRound = (topicHealth: TopicHealth): boolean =>
    topicHealth.dueSince === 0 || (forMs > 0 && topicHealth.undecidedRules(patienceMs).length > 0);
  let reading: Promise<void> | undefined;
  for (let isOver = false; ;) {
    const roundBegan = Date.now();
    const wasOver: boolean = isOver;
    isOver = roundBegan - began >= forMs;
    const due = sampler.due(0, 0);
    await sampler.examine(wasOver ? due.filter(needsAnotherRound) : due, () => read, signal);
    if (only) sampler.throwIfGone(only);
    reading ??= sampler
      .readRequested(signal)
      .catch(log.drop('Could not read the topics that were asked for'))
      .finally(() => (reading = undefined));
    yield await sampler.report();

    const all = [...sampler.healthByTopic.values()];
    const isSettled = !all.some(needsAnotherRound) || Date.now() - began > forMs + OVERTIME_MS;
    if (isOver && isSettled && sampler.toRead.size === 0) return;
    if (all.some(({ dueSince }) => dueSince === 0)) continue;
    const workMs = Date.now() - roundBegan;
    const restMs = Math.max(patienceMs / ROUNDS_PER_PATIENCE - workMs, workMs / 2);
    await sleep(isOver ? restMs : Math.max(0, Math.min(restMs, began + forMs - Date.now())), signal);
  }
}

/** As `diagnosing`, but gives only the final diagnosis. */
export async function diagnose(
  scanContext: FindingsContext,
  request: DiagnosisRequest,
  signal: AbortSignal,
): Promise<Diagnosis> {
  let latest: Diagnosis | undefined;
  for await (const diagnosis of diagnosing(scanContext, request, signal)) latest = diagnosis;
  return latest!;
}
