import { WeirError } from '../../../shared/model/errors.ts';
import type { Criteria } from '../../../shared/model/search.ts';
import type { Part } from '../../../shared/model/topic.ts';
import type { PartLog, Topic } from '../../brokers/adapter.ts';

/** The same topic with each part's log replaced, so that the ordinary scan can read another view of it. */
export function withLogs(topic: Topic, logOf: (part: Part) => PartLog): Topic {
  const logs = new Map<string, PartLog>();
  const { summary, partNoun, vocabulary, blockFormat, capabilities } = topic;
  return {
    summary,
    partNoun,
    vocabulary,
    ...(topic.onePart && { onePart: true }),
    blockFormat,
    capabilities,
    layout: (signal) => topic.layout(signal),
    ...(topic.identify && { identify: topic.identify.bind(topic) }),
    parseId: (text) => topic.parseId(text),
    log(part) {
      const log = logs.get(part.id) ?? logOf(part);
      logs.set(part.id, log);
      return log;
    },
  };
}

/** Lets the server choose by subject, or else by key. */
export function withSubjects(topic: Topic, { subject, key }: Pick<Criteria, 'subject' | 'key'>): Topic {
  if (subject === undefined && key === undefined) return topic;
  const { subjects } = topic.capabilities;
  if ('absent' in subjects) {
    if (subject === undefined) return topic;
    throw new WeirError('UNSUPPORTED', subjects.absent);
  }
  return withLogs(topic, (part) =>
    subject === undefined ? subjects.ofKey(part, Buffer.from(key ?? '')) : subjects.matching(part, subject),
  );
}

export function withUncommitted(topic: Topic): Topic {
  const { uncommitted } = topic.capabilities;
  if ('absent' in uncommitted) throw new WeirError('UNSUPPORTED', uncommitted.absent);
  return withLogs(topic, (part) => uncommitted.log(part));
}
