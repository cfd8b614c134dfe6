import { describeTally } from '../../../shared/model/finding-report.ts';
import { severityRank, unmuted } from '../../../shared/model/finding.ts';
import type { Diagnosis } from '../../../shared/model/finding.ts';
import type { Settings } from '../../../shared/model/settings.ts';

/** A finding that comes and goes is news again only after being away for this long. */
const FORGET_AFTER_MS = 15 * 60_000;
const MAX_TEXT = 400;

/** One notification for all that is new or has got worse. `told` remembers when each was last seen. */
export function newsOf(
  { findings, at }: Pick<Diagnosis, 'findings' | 'at'>,
  least: Settings['notify'],
  told: Map<string, number>,
  connection: string,
): { title: string; body: string } | null {
  for (const [key, seenAt] of told) if (at - seenAt > FORGET_AFTER_MS) told.delete(key);
  const grave =
    least === 'never' ? [] : unmuted(findings).filter(({ severity }) => severityRank(severity) >= severityRank(least));
  const fresh = grave.filter(({ id, severity }) => !told.has(`${severity} ${id}`));
  for (const { id, severity } of grave) told.set(`warning ${id}`, at).set(`${severity} ${id}`, at);
  const [first] = fresh;
  if (!first) return null;
  return {
    title: `${describeTally(fresh)} on ${connection}`.slice(0, MAX_TEXT),
    body: `${first.topic}: ${first.message}`.slice(0, MAX_TEXT),
  };
}
