import { DatabaseError } from 'pg';
import { asSentence, messageOf, WeirError } from '../../../../shared/model/errors.ts';
import type { ErrorCode } from '../../../../shared/model/errors.ts';
import { formatAddress, refusedCertificate } from '../../../net/dialer.ts';
import type { DatabaseAddress } from './url.ts';

/** The SQLSTATEs that callers act on. An error carries its own as `brokerCode`. */
export const STATE = { timedOut: '57014', noPartition: '23514', noRule: '28000', shutDown: '57P01' } as const;

/** By the start of the SQLSTATE. The first that fits is taken. */
const MEANINGS: [prefix: string, ErrorCode, hint?: string][] = [
  ['28P01', 'AUTHENTICATION_FAILED', 'Check the user and the password.'],
  [
    '28',
    'AUTHENTICATION_FAILED',
    "Check the user, the sslmode and the client certificate against the server's pg_hba.conf.",
  ],
  ['3D000', 'BROKER_REFUSED', 'Name the database at the end of the URL.'],
  ['42P01', 'TOPIC_NOT_FOUND', 'The stream has been deleted.'],
  ['42703', 'UNSUPPORTED', 'The tables have changed to a layout that Weir does not know.'],
  ['25006', 'NOT_ALLOWED', 'A standby takes no writes: connect to the primary.'],
  ['57014', 'TIMEOUT', 'Weir gives up early, because a long statement would make producers fail.'],
  ['57P', 'BROKER_UNAVAILABLE'],
  ['53300', 'BROKER_UNAVAILABLE'],
  ['40', 'BROKER_UNAVAILABLE'],
  ['22', 'INVALID_INPUT'],
];

/** The server names the object, and never the privilege. */
function denied({ message, code }: DatabaseError, { user }: DatabaseAddress, onTables: string): WeirError {
  const [, kind = '', name = ''] = /for (table|schema|sequence|database) "?([^"]+)/.exec(message) ?? [];
  const privilege = { table: onTables, database: 'CONNECT' }[kind] ?? 'USAGE';
  const cause = kind ? `The role "${user}" lacks ${privilege} on the ${kind} ${name}.` : asSentence(message);
  return new WeirError('NOT_ALLOWED', cause, { hint: 'The owner can give that with GRANT.', brokerCode: code });
}

/** `privileges` are those that the statement needs on its tables. */
export function explain(error: unknown, target: DatabaseAddress, privileges = 'SELECT'): WeirError {
  if (error instanceof WeirError) return error;
  const server = formatAddress(target);
  if (!(error instanceof DatabaseError)) {
    const lost = `The connection to ${server} was lost: ${messageOf(error)}`;
    return refusedCertificate(server, error as Error) ?? new WeirError('CONNECTION_LOST', lost, { cause: error });
  }
  if (error.code === '42501') return denied(error, target, privileges);
  const [, code = 'BROKER_REFUSED', hint] = MEANINGS.find(([prefix]) => error.code?.startsWith(prefix)) ?? [];
  return new WeirError(code, `PostgreSQL says: ${asSentence(error.message)}`, { hint, brokerCode: error.code });
}
