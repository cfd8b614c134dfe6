import { requestSchema } from '../model/request.ts';
import { write } from './gate.ts';
import { onConnection } from './inputs.ts';
import { everyTopic } from './resources.ts';

export const requestOperations = {
  /** The reply comes as the job's one item, a `ReplyResult`, which keeps it out of the audit log. */
  'request.send': write()({ on: everyTopic, host: 'none' }, onConnection.extend(requestSchema.shape), 'requests'),
};
