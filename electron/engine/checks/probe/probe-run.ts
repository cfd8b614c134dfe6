import type { Latency } from '../../../../shared/model/check.ts';
import { fromFailure } from '../../../../shared/model/errors.ts';
import type { Topic } from '../../../brokers/adapter.ts';
import type { MessageSender, Publisher } from '../../../brokers/publish.ts';
import type { ScanContext } from '../../scan/context.ts';
import type { JobControl } from '../../writes/change.ts';
import type { Scratch } from './scratch.ts';

/** What the steps of one probe share, once its topic has been made. */
export interface ProbeRun {
  scanContext: ScanContext;
  scratch: Scratch;
  topic: Topic;
  publisher: Publisher;
  signal: AbortSignal;
  permit: JobControl['permit'];
  latency?: Latency;
}

export interface ProbeAction {
  name: string;
  /** Resolves with what it found, or with why it does not apply. It throws if the broker fails it. */
  run(probeRun: ProbeRun): Promise<string | { skipped: string }>;
}

/** Resolves with its position, where the broker tells that. */
export async function send(publisher: MessageSender, key: string, value: string): Promise<string | undefined> {
  const sent = await publisher.send({ key: Buffer.from(key), value: Buffer.from(value), headers: [], eventAt: null });
  if (sent.outcome !== 'sent') throw fromFailure(sent.error);
  return sent.position;
}
