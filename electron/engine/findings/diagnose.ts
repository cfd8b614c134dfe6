import type { ParsedInputOf } from '../../../shared/contract/api.ts';
import type { Diagnosis } from '../../../shared/model/finding.ts';
import { scope, sleep } from '../../async/flow.ts';
import type { Dossier } from './dossier.ts';
import { Examiner } from './examiner.ts';
import type { Bench } from './observe-contents.ts';

/** The least is just over the five seconds for which a healthy Kafka consumer commits nothing. */
const PATIENCE_MS = { least: 6000, most: 30_000 };
const PATIENCE_SHARE = 0.8;
const ROUNDS_PER_PATIENCE = 16;
/** How much longer than it was asked to a diagnosis may go on, to reach every topic and settle its suspicions. */
const OVERTIME_MS = 120_000;

export type DiagnosisRequest = Omit<ParsedInputOf<'findings.diagnose'>, 'connection'>;

/** Watches a topic, or all, for `forMs`. It yields the diagnosis after each round, and the last is the answer. */
export async function* diagnosing(
  bench: Bench,
  request: DiagnosisRequest,
  parent: AbortSignal,
): AsyncGenerator<Diagnosis> {
  const { topic, namespaces, forMs, read = topic !== undefined } = request;
  const { patienceMs = Math.min(PATIENCE_MS.most, Math.max(PATIENCE_MS.least, forMs * PATIENCE_SHARE)) } = request;
  using running = scope(parent);
  const { signal } = running;
  const examiner = new Examiner(bench, patienceMs);
  const only = topic === undefined ? undefined : await examiner.open(topic, signal);
  await (only ? examiner.addQueuesOf(only, signal) : examiner.list(namespaces, undefined, signal));
  if (read) for (const dossier of examiner.dossiers.values()) examiner.toRead.add(dossier);

  const began = Date.now();
  const isOwed = (dossier: Dossier): boolean =>
    dossier.dueSince === 0 || (forMs > 0 && dossier.tooEarly(patienceMs).length > 0);
  let reading: Promise<void> | undefined;
  for (let isOver = false; ;) {
    const roundBegan = Date.now();
    const wasOver: boolean = isOver;
    isOver = roundBegan - began >= forMs;
    const due = examiner.due(0, 0);
    await examiner.examine(wasOver ? due.filter(isOwed) : due, () => read, signal);
    if (only) examiner.insistOn(only);
    reading ??= examiner
      .readRequested(signal)
      .catch(() => undefined)
      .finally(() => (reading = undefined));
    yield await examiner.report();

    const all = [...examiner.dossiers.values()];
    const isSettled = !all.some(isOwed) || Date.now() - began > forMs + OVERTIME_MS;
    if (isOver && isSettled && examiner.toRead.size === 0) return;
    if (all.some(({ dueSince }) => dueSince === 0)) continue;
    const workMs = Date.now() - roundBegan;
    const restMs = Math.max(patienceMs / ROUNDS_PER_PATIENCE - workMs, workMs / 2);
    await sleep(isOver ? restMs : Math.max(0, Math.min(restMs, began + forMs - Date.now())), signal);
  }
}

/** The answer alone. */
export async function diagnose(bench: Bench, request: DiagnosisRequest, signal: AbortSignal): Promise<Diagnosis> {
  let latest: Diagnosis | undefined;
  for await (const diagnosis of diagnosing(bench, request, signal)) latest = diagnosis;
  return latest!;
}
