import { asSentence, WeirError } from '../../../../shared/model/errors.ts';
import { mapLimited } from '../../../async/flow.ts';
import type { PulsarLog } from '../part-log.ts';
import { PARTS_AT_ONCE } from './subscriptions.ts';

export interface PartAnswers<T> {
  /** In the order of the parts. */
  answers: Map<string, T>;
  /** By part, why it gave none, as a sentence. */
  failures: Record<string, string>;
}

/** With `partly`, a part that fails costs only its own answer. Otherwise it fails the call. */
export async function askEachPart<T>(
  logs: [id: string, log: PulsarLog][],
  ask: (log: PulsarLog, id: string) => Promise<T>,
  partly: boolean,
  signal: AbortSignal,
): Promise<PartAnswers<T>> {
  const failures: Record<string, string> = {};
  const answers = await mapLimited(logs, PARTS_AT_ONCE, async ([id, log]): Promise<[string, T][]> => {
    try {
      return [[id, await ask(log, id)]];
    } catch (error) {
      if (!partly || signal.aborted || !(error instanceof WeirError)) throw error;
      failures[id] = asSentence(error.message);
      return [];
    }
  });
  return { answers: new Map(answers.flat()), failures };
}
