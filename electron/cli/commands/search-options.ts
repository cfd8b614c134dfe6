import { InvalidArgumentError } from 'commander';
import type { Command } from 'commander';
import type { Search } from '../../../shared/model/search.ts';
import { collect } from '../invocation.ts';

export const EXACT_HELP = 'read the whole log if need be, to find messages whose times are out of order';

export interface SearchOptions {
  from?: string;
  to?: string;
  key?: string;
  subject?: string;
  contains?: string;
  ignoreCase?: boolean;
  header?: string;
  where?: string;
  column?: string[];
  fullSpeed?: boolean;
  exact?: boolean;
  follow?: boolean;
}

/** Commander keeps only the last of a repeated flag, which would drop a filter without a word. */
export function once(value: string, earlier: string | undefined): string {
  if (earlier === undefined) return value;
  throw new InvalidArgumentError('Give this flag once. To test more, join conditions with && in --where.');
}

export function addSearchOptions(command: Command): Command {
  return command
    .option('--from <x>', 'start at earliest, latest, a time (ISO 8601, or 2h for two hours ago), a position or an id')
    .option('--to <x>', 'stop there; the message named is included')
    .option('--exact', EXACT_HELP)
    .option('--key <key>', 'only messages with this key', once)
    .option('--subject <filter>', 'only subjects that match, as in orders.*.paid; the server applies it', once)
    .option('--contains <text>', 'only messages with this text in the key, the value or a header', once)
    .option('-i, --ignore-case', 'let --contains ignore letter case')
    .option('--header <name[=value]>', 'only messages with this header', once)
    .option('--where <cel>', 'only messages for which this is true, as in: value.status == "paid"', once)
    .option('--column <cel>', 'show this field as a column (repeatable)', collect)
    .option('--full-speed', 'do not slow down to keep the broker from splitting a segment')
    .option('-f, --follow', 'go on with messages as they arrive');
}

function parseHeader(text: string): { name: string; value?: string } {
  const equals = text.indexOf('=');
  return equals < 0 ? { name: text } : { name: text.slice(0, equals), value: text.slice(equals + 1) };
}

export function toSearch(topics: string[], options: SearchOptions): Search {
  const { from, to, key, subject, contains, ignoreCase, header, where, column = [], fullSpeed = false } = options;
  return {
    topics,
    criteria: {
      key,
      subject,
      contains,
      ignoreCase,
      where,
      header: header === undefined ? undefined : parseHeader(header),
    },
    from,
    to,
    exact: options.exact,
    columns: column,
    fullSpeed,
    order: options.follow ? 'live' : 'newest',
  };
}
