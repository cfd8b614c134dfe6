import type { Prefilter } from '../adapter.ts';
import { joined, sql } from './client/sql.ts';
import type { Sql } from './client/sql.ts';

/** What jsonb prints as an escape, and what no stored text can be matched against. */
// oxlint-disable-next-line no-control-regex
const UNSURE = /["\\\0-\x1f\ufffd\p{Surrogate}]/u;
/** Beyond ASCII, the server's idea of case is not JavaScript's, and its encoding may lack the character. */
const UNSURE_OR_NOT_ASCII = /["\\]|[^ -~]/;

/**
 * The longest stretch of a text that every match has verbatim in jsonb's own printing, which escapes only quotes,
 * backslashes and control characters. Empty if there is none.
 */
export function certainPart(text: string, asciiOnly: boolean): string {
  const stretches = text.split(asciiOnly ? UNSURE_OR_NOT_ASCII : UNSURE);
  return stretches.reduce((longest, stretch) => (stretch.length > longest.length ? stretch : longest));
}

function mayContain(
  key: Sql,
  { text, ignoreCase }: Prefilter['texts'][number][number],
  isUtf8: boolean,
): Sql | undefined {
  const part = certainPart(text, ignoreCase || !isUtf8);
  if (part === '') return undefined;
  const has = (column: Sql): Sql =>
    ignoreCase
      ? sql`strpos(lower(${column} COLLATE "C"), ${part.toLowerCase()}) > 0`
      : sql`strpos(${column} COLLATE "C", ${part}) > 0`;
  // A key is free text, so it can spell any character as an escape.
  const escaped = sql`strpos(${key} COLLATE "C", chr(92)) > 0`;
  return joined([has(sql`m.payload::text`), has(key), escaped, has(sql`m.routing_key`)], 'OR');
}

/** A condition on the log `m` that every message with these texts passes, or undefined if none would narrow it. */
export function textCondition(keyColumn: Sql, texts: Prefilter['texts'], isUtf8: boolean): Sql | undefined {
  const conditions = texts.flatMap((alternatives) => {
    const tests = alternatives.map((text) => mayContain(sql`m.${keyColumn}`, text, isUtf8));
    return tests.length > 0 && tests.every((test) => test !== undefined) ? [joined(tests, 'OR')] : [];
  });
  return conditions.length > 0 ? joined(conditions, 'AND') : undefined;
}
