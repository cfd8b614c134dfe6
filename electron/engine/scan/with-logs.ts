import { WeirError } from '../../../shared/model/errors.ts';
import type { Part } from '../../../shared/model/topic.ts';
import type { PartLog, Topic } from '../../brokers/adapter.ts';

/** The same topic with its parts read another way, so that the one scan serves that way too. */
export function withLogs(topic: Topic, logOf: (part: Part) => PartLog): Topic {
  const logs = new Map<string, PartLog>();
  const { summary, partNoun, blockFormat, capabilities } = topic;
  return {
    summary,
    partNoun,
    blockFormat,
    capabilities,
    layout: (signal) => topic.layout(signal),
    parseId: (text) => topic.parseId(text),
    log(part) {
      const log = logs.get(part.id) ?? logOf(part);
      logs.set(part.id, log);
      return log;
    },
  };
}

export function withUncommitted(topic: Topic): Topic {
  const { uncommitted } = topic.capabilities;
  if ('absent' in uncommitted) throw new WeirError('UNSUPPORTED', uncommitted.absent);
  return withLogs(topic, (part) => uncommitted.log(part));
}
