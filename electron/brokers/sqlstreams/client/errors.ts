import { DatabaseError, escapeIdentifier } from 'pg';
import { asSentence, messageOf, WeirError } from '../../../../shared/model/errors.ts';
import type { ErrorCode } from '../../../../shared/model/errors.ts';
import { formatAddress, refusedCertificate } from '../../../net/dialer.ts';
import type { Sql } from './sql.ts';
import type { DatabaseAddress } from './url.ts';

/** The SQLSTATEs that callers act on. An error carries its own as `brokerCode`. */
export const STATE = {
  timedOut: '57014',
  noPartition: '23514',
  noRule: '28000',
  shutDown: '57P01',
  /** It is not supported, not allowed or not there. */
  unofferedFunction: ['0A000', '42501', '42883'] as string[],
  /** On a session that only reads, these come from a standby's replay. */
  conflicts: ['40001', '40P01'] as string[],
} as const;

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

/** PgBouncer has one SQLSTATE for all its errors, and closes the connection after each. */
const POOLER_STATE = '08P01';
const POOLER_MEANINGS: [message: RegExp, ErrorCode, hint: string][] = [
  [/authentication failed|no such user/, 'AUTHENTICATION_FAILED', 'Check the user and the password.'],
  [/no such database/, 'BROKER_REFUSED', "End the URL with a name from the pooler's [databases]."],
  [/unsupported startup parameter/, 'BROKER_REFUSED', 'Take options out of the URL, or connect to PostgreSQL itself.'],
  [/SSL required/, 'TLS_FAILED', 'Add ?sslmode=require to the URL.'],
  [/no more connections|query_wait_timeout/, 'BROKER_UNAVAILABLE', 'All its connections are taken. Try again later.'],
  [/./, 'CONNECTION_LOST', 'Check that the pooler can reach PostgreSQL.'],
];

/** What a statement needs on the tables that it writes. On any other it needs SELECT. */
export type Privileges = [table: Sql, privileges: string][];

export interface Attempted {
  text: string;
  privileges?: Privileges | undefined;
}

/** The server names the object without its schema, and never the privilege. */
function denied({ message, code }: DatabaseError, { user }: DatabaseAddress, attempted?: Attempted): WeirError {
  const [, kind, name = ''] = /for (table|schema|sequence|database) "?([^"]+)/.exec(message) ?? [];
  if (!kind)
    return new WeirError('NOT_ALLOWED', asSentence(message), { hint: 'A superuser can grant that.', brokerCode: code });
  // A statement keeps to one schema. A table without one is the server's own.
  const schema = /("(?:[^"]|"")+"\.)"/.exec(attempted?.text ?? '')?.[1] ?? '';
  const isInSchema = kind === 'sequence' || (kind === 'table' && !name.startsWith('pg_'));
  const object = (isInSchema ? schema : '') + escapeIdentifier(name);
  const onTable = attempted?.privileges?.find(([table]) => table.compile().text === object)?.[1] ?? 'SELECT';
  const privilege = { table: onTable, database: 'CONNECT' }[kind] ?? 'USAGE';
  // Reading takes every table, and the server names only the first that it refuses.
  const isForReading = kind === 'table' && isInSchema && schema !== '' && privilege === 'SELECT';
  const grantedOn = isForReading ? `ALL TABLES IN SCHEMA ${schema.slice(0, -1)}` : `${kind.toUpperCase()} ${object}`;
  return new WeirError('NOT_ALLOWED', `The role "${user}" lacks ${privilege} on the ${kind} ${name}.`, {
    hint: `Its owner can give that: GRANT ${privilege} ON ${grantedOn} TO ${escapeIdentifier(user)};`,
    brokerCode: code,
  });
}

export function explain(error: unknown, target: DatabaseAddress, attempted?: Attempted): WeirError {
  if (error instanceof WeirError) return error;
  const server = formatAddress(target);
  if (!(error instanceof DatabaseError)) {
    const lost = `The connection to ${server} was lost: ${messageOf(error)}`;
    return refusedCertificate(server, error as Error) ?? new WeirError('CONNECTION_LOST', lost, { cause: error });
  }
  if (error.code === '42501') return denied(error, target, attempted);
  // PostgreSQL's own errors name the routine that raised them.
  if (error.code === POOLER_STATE && error.routine === undefined) {
    const [, code = 'CONNECTION_LOST', hint] = POOLER_MEANINGS.find(([said]) => said.test(error.message)) ?? [];
    return new WeirError(code, `The pooler at ${server} says: ${asSentence(error.message)}`, {
      hint,
      brokerCode: error.code,
    });
  }
  const [, code = 'BROKER_REFUSED', hint] = MEANINGS.find(([prefix]) => error.code?.startsWith(prefix)) ?? [];
  return new WeirError(code, `PostgreSQL says: ${asSentence(error.message)}`, { hint, brokerCode: error.code });
}
