import type { TopicSummary } from '../../../shared/model/topic.ts';
import type { PulsarSession } from '../../pulsar-client/core/session.ts';
import type { PulsarLog } from './part-log.ts';

export interface OpenedTopic {
  session: PulsarSession;
  summary: TopicSummary;
  log(part: string): PulsarLog;
  /** By part, as the layout is now. */
  logs(signal: AbortSignal): Promise<[id: string, log: PulsarLog][]>;
}
