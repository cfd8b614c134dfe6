import { scope } from './flow.ts';

const samples = new WeakMap<AbortSignal, Map<object, Map<string, Promise<unknown>>>>();

/** A scope whose calls all belong to one look at a cluster, so that a question asked twice is sent once. */
export function sampleScope(parent: AbortSignal): ReturnType<typeof scope> {
  const sampling = scope(parent);
  samples.set(sampling.signal, new Map());
  return sampling;
}

export function isSample(signal: AbortSignal): boolean {
  return samples.has(signal);
}

/** Runs `work` in the sample that `signal` belongs to, or else in one of its own. */
export async function inSample<T>(signal: AbortSignal, work: (sample: AbortSignal) => Promise<T>): Promise<T> {
  if (samples.has(signal)) return work(signal);
  using sampling = sampleScope(signal);
  return await work(sampling.signal);
}

/** Shares the answer within a `sampleScope`, whose callers must not change it. With any other signal it just asks. */
export function sharedInSample<T>(
  signal: AbortSignal | undefined,
  asked: object,
  question: string,
  ask: () => Promise<T>,
): Promise<T> {
  const sample = signal && samples.get(signal);
  if (!sample) return ask();
  const answers = sample.get(asked) ?? new Map<string, Promise<unknown>>();
  const answer = (answers.get(question) as Promise<T> | undefined) ?? ask();
  sample.set(asked, answers.set(question, answer));
  return answer;
}
