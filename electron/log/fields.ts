import { traceError } from '../../shared/model/error-trace.ts';
import type { ErrorTrace } from '../../shared/model/error-trace.ts';

/**
 * All that a log line can say beside its fixed text. Logs are sent to strangers, so no field may hold a secret,
 * a message's key, value or headers, a NATS subject, filter or search text, or an error's text.
 */
export interface LogFields {
  /** Anything thrown. Only its codes and stack frames are kept. */
  error?: unknown;
  /** A host and port, or a URL, of which the scheme, host and port are kept. */
  address?: string | undefined;
  /** The address of a tunnel, a proxy, or the server that redirected. */
  via?: string | undefined;
  /** What a host's name resolved to. */
  ip?: string | undefined;
  /** A connection's name. */
  connection?: string | undefined;
  topic?: string | undefined;
  part?: string | number | undefined;
  /** An operation's name. */
  operation?: string | undefined;
  session?: string | number | undefined;
  /** The kind of a request, such as `Fetch` or `GET`. */
  request?: string | undefined;
  /** A word from Weir's own code or from a protocol, such as a broker's kind, a job's kind or a cipher. */
  kind?: string | undefined;
  /** How Weir signs in, such as `SCRAM-SHA-256`. */
  method?: string | undefined;
  /** How something ended: a word from Weir's own code, an error code, or an HTTP or exit status. */
  outcome?: string | number | undefined;
  version?: string | number | undefined;
  attempt?: number | undefined;
  count?: number | undefined;
  bytes?: number | undefined;
  /** A duration in milliseconds. */
  ms?: number | undefined;
}

export type KeptFields = Partial<Record<Exclude<keyof LogFields, 'error'>, string | number>> & { error?: ErrorTrace };

/** Stands for an error that another process has traced already. */
export class TracedError {
  readonly trace: ErrorTrace;

  constructor(trace: ErrorTrace) {
    this.trace = trace;
  }
}

const MAX_FIELD_LENGTH = 200;
const SCHEME = /[a-z][\w+.-]*:\/\//gi;
const HOST = /^(([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?|[\da-f]*(:[\da-f]*){2,7})$/i;

/** The scheme, hosts and ports of a URL. A user, a password, a path and a query can all be secrets. */
export function addressOnly(text: string): string {
  const scheme = /^[a-z][\w+.-]{0,31}:\/\//i.exec(text)?.[0] ?? '';
  const rest = text.replace(SCHEME, '');
  const lastAt = rest.lastIndexOf('@');
  const hosts = /^[^/?#]*/.exec(rest.slice(lastAt + 1))![0].split(/,\s*/);
  // With an @ after a /, ? or #, either side of it may be part of a secret.
  const isClear = !/[/?#]/.test(rest.slice(0, lastAt + 1)) && hosts.every((host) => HOST.test(host));
  return scheme + (isClear ? hosts.join(',') : '(left out)');
}

/** A connection that was given as a URL is named after it. */
export function connectionName(name: string): string {
  return /[@?=]|:\/\//.test(name) ? addressOnly(name) : name;
}

const asName = (value: unknown): string | number =>
  typeof value === 'number' ? value : String(value).slice(0, MAX_FIELD_LENGTH);
const asAddress = (value: unknown): string | number => asName(addressOnly(String(value)));
const asNumber = (value: unknown): number => Math.round(Number(value));

const KEEP: Record<keyof LogFields, (value: unknown) => string | number | ErrorTrace> = {
  error: (error) => (error instanceof TracedError ? error.trace : traceError(error)),
  address: asAddress,
  via: asAddress,
  ip: asName,
  connection: (name) => asName(connectionName(String(name))),
  topic: asName,
  part: asName,
  operation: asName,
  session: asName,
  request: asName,
  kind: asName,
  method: asName,
  outcome: asName,
  version: asName,
  attempt: asNumber,
  count: asNumber,
  bytes: asNumber,
  ms: asNumber,
};

export const FIELD_NAMES = Object.keys(KEEP) as (keyof LogFields)[];

/** The compiler lets a wider object pass for `LogFields`, so the list is applied here too. */
export function keepFields(fields: LogFields): KeptFields {
  const allowed = Object.entries(fields).filter(([name, value]) => Object.hasOwn(KEEP, name) && value !== undefined);
  return Object.fromEntries(allowed.map(([name, value]) => [name, KEEP[name as keyof LogFields](value)]));
}
