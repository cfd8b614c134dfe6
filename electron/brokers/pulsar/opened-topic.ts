import type { TopicSummary } from '../../../shared/model/topic.ts';
import type { PulsarContext } from './context.ts';
import type { PulsarLog } from './part-log.ts';

export interface OpenedTopic extends Pick<PulsarContext, 'session' | 'transactionCounter'> {
  summary: TopicSummary;
  log(part: string): PulsarLog;
  /** By part, as the layout is now. */
  logs(signal: AbortSignal): Promise<[id: string, log: PulsarLog][]>;
}
