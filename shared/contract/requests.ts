import { requestSchema } from '../model/request.ts';
import { write } from './gate.ts';
import { onConnection } from './inputs.ts';
import { call } from './operation.ts';
import { everyTopic, itsConnection } from './resources.ts';

export const requestOperations = {
  /** Why this connection's broker takes no requests, or null. */
  'request.absent': call<string | null>()({ needs: 'inspect', on: itsConnection, host: 'none' }, onConnection),
  /** The reply comes as the job's one item, a `ReplyResult`, which keeps it out of the audit log. */
  'request.send': write()({ on: everyTopic, host: 'none' }, onConnection.extend(requestSchema.shape)),
};
