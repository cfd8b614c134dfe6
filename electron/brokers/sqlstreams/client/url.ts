import { userInfo } from 'node:os';
import type { Profile } from '../../../../shared/model/connection.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import type { Failure } from '../../../../shared/model/errors.ts';
import { hostOf } from '../../../net/dialer.ts';

export const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'] as const;
const CHANNEL_BINDINGS = ['disable', 'prefer', 'require'] as const;

const TAKEN = ['sslmode', 'channel_binding', 'options'];
const DEFAULT_PORT = 5432;
const EXAMPLE = 'It looks like postgres://user@host:5432/database?sslmode=verify-full.';
/** They mean nothing to Weir, and are common in URLs that are copied from an application. */
const IGNORED = /^(application_name|connect_timeout|search_path|pgbouncer|pool_\w+)$/;
const ELSEWHERE: Record<string, Pick<Failure, 'hint' | 'remedy'>> = {
  sslrootcert: { remedy: { kind: 'giveTlsFile', file: 'ca' } },
  sslcert: { remedy: { kind: 'giveTlsFile', file: 'cert' } },
  sslkey: { remedy: { kind: 'giveTlsFile', file: 'key' } },
  user: { hint: 'Write postgres://user@host.' },
};

export interface DatabaseAddress {
  host: string;
  port: number;
  user: string;
  database: string;
  sslMode: (typeof SSL_MODES)[number];
  channelBinding: (typeof CHANNEL_BINDINGS)[number];
  /** For the server, as in `-c role=reader`. */
  options: string | undefined;
}

function invalid(cause: string, hint = EXAMPLE): WeirError {
  return new WeirError('INVALID_INPUT', cause, { hint });
}

/** libpq's default is `prefer`, but whoever names TLS files does not mean to go without TLS. */
function sslModeOf({ searchParams }: URL, tls: Profile['tls']): DatabaseAddress['sslMode'] {
  const withoutCa = (tls?.certFile ?? tls?.keyFile) ? 'require' : 'prefer';
  const named = searchParams.get('sslmode') ?? (tls?.caFile ? 'verify-full' : withoutCa);
  const mode = SSL_MODES.find((known) => known === named);
  if (!mode) throw invalid(`"${named}" is not an sslmode.`, `Choose from ${SSL_MODES.join(', ')}.`);
  return mode;
}

function channelBindingOf({ searchParams }: URL): DatabaseAddress['channelBinding'] {
  const named = searchParams.get('channel_binding') ?? 'disable';
  const binding = CHANNEL_BINDINGS.find((known) => known === named);
  if (!binding) throw invalid(`"${named}" is not a channel_binding.`, `Choose from ${CHANNEL_BINDINGS.join(', ')}.`);
  return binding;
}

function optionsOf({ searchParams }: URL): string | undefined {
  const options = searchParams.get('options');
  if (options?.includes('\0')) throw invalid("The URL's options have a NUL character.");
  return options ?? undefined;
}

function databaseOf({ pathname }: URL): string {
  try {
    const name = decodeURIComponent(pathname.slice(1));
    if (!name.includes('\0')) return name;
  } catch {
    // Reported below.
  }
  throw invalid("The database's name is not validly percent-encoded.");
}

export function targetOf({ url: text, adminUrl, tls, login }: Profile): DatabaseAddress {
  if (adminUrl !== undefined) throw new WeirError('INVALID_INPUT', 'A PostgreSQL connection has no admin URL.');
  const url = URL.parse(text);
  if (!url?.hostname || /[,%]/.test(url.hostname)) throw invalid('A PostgreSQL URL names one host, reached over TCP.');
  for (const name of url.searchParams.keys()) {
    if (TAKEN.includes(name) || IGNORED.test(name)) continue;
    const advice = Object.hasOwn(ELSEWHERE, name) ? ELSEWHERE[name] : { hint: EXAMPLE };
    throw new WeirError('INVALID_INPUT', `Weir does not take "${name}" from the URL.`, advice);
  }
  const user = login?.kind === 'password' ? login.username : url.username || userInfo().username;
  const port = url.port === '' ? DEFAULT_PORT : Number(url.port);
  return {
    host: hostOf(url),
    port,
    user,
    database: databaseOf(url) || user,
    sslMode: sslModeOf(url, tls),
    channelBinding: channelBindingOf(url),
    options: optionsOf(url),
  };
}
