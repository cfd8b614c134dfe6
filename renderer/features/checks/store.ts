import { create } from 'zustand';
import type { JobUpdate } from '../../../shared/model/change.ts';
import { detailWithRemedy, notRun, probeResult, stepsIn, STOPPED } from '../../../shared/model/check.ts';
import type { CheckFile, CheckResult, ProbeStep } from '../../../shared/model/check.ts';
import { toFailure } from '../../../shared/model/errors.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import type { GrantedFile } from '../../../shared/model/granted-file.ts';
import { engine, shell } from '../../state/engine.ts';
import { inputKey } from '../../state/input.ts';
import { describeRemedy } from '../../ui/remedies.ts';

export interface CheckProgress {
  result?: CheckResult | undefined;
  running?: boolean;
  /** A probe's, as far as it has got. */
  steps?: ProbeStep[];
}

/** One reading of a file, and its run. It outlasts the page, so that a link can be followed and come back from. */
export interface ChecksState {
  id: number;
  /** The key of the connection as it was when the results were made. */
  asked: string;
  file: GrantedFile;
  loaded?: CheckFile;
  failure?: Failure;
  /** By the index of the check. */
  progress: Record<number, CheckProgress>;
  /** Set while its checks run. */
  stop?: (() => void) | undefined;
  ranAt?: number;
  /** Earlier results were dropped, because the connection's address or login changed. */
  lostResults?: boolean | undefined;
}

/** By connection. */
export const useChecks = create<Partial<Record<string, ChecksState>>>(() => ({}));

let lastId = 0;

/** News of a session that has been replaced is dropped. */
function update(connection: string, id: number, change: (session: ChecksState) => Partial<ChecksState>): void {
  const session = useChecks.getState()[connection];
  if (session?.id === id) useChecks.setState({ [connection]: { ...session, ...change(session) } });
}

function setProgress(connection: string, id: number, index: number, given: CheckProgress): void {
  const result = given.result && { ...given.result, detail: detailWithRemedy(given.result, describeRemedy) };
  const progress = { ...given, result };
  update(connection, id, (session) => ({ progress: { ...session.progress, [index]: progress } }));
}

async function load(connection: string, file: GrantedFile): Promise<ChecksState> {
  const earlier = useChecks.getState()[connection];
  earlier?.stop?.();
  const id = ++lastId;
  const asked = inputKey({ connection });
  const reading = await engine.call('checks.load', { file }).then(
    (loaded) => ({ loaded }),
    (error: unknown) => ({ failure: toFailure(error) }),
  );
  const session = { id, asked, file, progress: {}, ...reading };
  useChecks.setState({ [connection]: session });
  return session;
}

/** Keeps the file, and drops what it found on the broker that the connection led to before. */
export function dropOutdatedResults(connection: string): void {
  const session = useChecks.getState()[connection];
  const asked = inputKey({ connection });
  if (!session || session.asked === asked) return;
  const { file, loaded, failure, progress, stop } = session;
  stop?.();
  const lostResults = session.lostResults || Object.keys(progress).length > 0;
  useChecks.setState({ [connection]: { id: ++lastId, asked, file, loaded, failure, progress: {}, lostResults } });
}

export async function chooseCheckFile(connection: string): Promise<void> {
  const file = await shell('chooseFile', { title: 'Choose a check file', extensions: ['yaml', 'yml'] });
  if (file !== null) await load(connection, file);
}

/** Reads the file again first, since it is edited elsewhere. */
export async function runChecks(connection: string, file: GrantedFile): Promise<void> {
  const { id, loaded } = await load(connection, file);
  const checks = loaded?.checks.map(({ check }) => check) ?? [];
  const waiting = new Set(checks.flatMap(({ check }, index) => (check === 'probe' ? [] : [index])));
  if (waiting.size === 0) return;
  const stopping = new AbortController();
  const progress = Object.fromEntries([...waiting].map((index) => [index, { running: true }]));
  update(connection, id, () => ({ progress, stop: () => stopping.abort() }));
  let cause = STOPPED;
  try {
    for await (const { index, result } of engine.stream('checks.run', { connection, checks }, stopping.signal)) {
      waiting.delete(index);
      setProgress(connection, id, index, { result });
    }
  } catch (error) {
    cause = toFailure(error);
  }
  for (const index of waiting) setProgress(connection, id, index, { result: notRun(cause) });
  update(connection, id, () => ({ stop: undefined, ranAt: Date.now() }));
}

/** Gives what takes the updates of a probe's jobs, one job after another. */
export function followProbe(connection: string, id: number, index: number): (update: JobUpdate) => void {
  const stepsByJob = new Map<string, ProbeStep[]>();
  return ({ job, results }) => {
    const steps = [...(stepsByJob.get(job.id) ?? []), ...stepsIn(results)];
    stepsByJob.set(job.id, steps);
    const result = probeResult(job, steps);
    setProgress(connection, id, index, { result, running: !result, steps });
  };
}
