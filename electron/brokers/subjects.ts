import type { Part } from '../../shared/model/topic.ts';
import type { PartLog } from './part-log.ts';

/** Each message has a subject, by which the server can choose what it sends. */
export interface Subjects {
  /** A message's key is its whole subject. */
  readonly areKeys: boolean;
  /** Exactly the messages that match. Throws INVALID_INPUT for a filter that the broker would not take. */
  matching(part: Part, filter: string): PartLog;
  /** The messages of one key. It may have others too. */
  ofKey(part: Part, key: Buffer): PartLog;
}
