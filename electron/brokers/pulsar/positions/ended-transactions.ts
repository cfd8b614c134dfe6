// Before Pulsar 5 the admin API calls every entry behind an open transaction uncommitted, even one whose own transaction
// has ended. The coordinators know which are open, and so do the markers that end transactions in the log.

import { hasCode } from '../../../../shared/model/errors.ts';
import { mapLimited } from '../../../async/flow.ts';
import type { EntryPosition } from '../../../pulsar-client/core/entry-reader.ts';
import type { PulsarSession } from '../../../pulsar-client/core/session.ts';
import { classicOverview, idOf } from './coordinators.ts';
import { PARTS_AT_ONCE } from './subscriptions.ts';

interface WithheldEntries {
  /** From the first entry in question to the end of the log. */
  positions: Iterator<EntryPosition>;
  /** The transaction that this entry ends, if it is such a marker. */
  endedAt(position: EntryPosition): Promise<string | undefined>;
}

/** Only a super-user may ask. */
async function openIds(session: PulsarSession, signal: AbortSignal): Promise<Set<string> | undefined> {
  try {
    // The overview is remembered by its signal, and a follower's lasts.
    const overview = await classicOverview(session, AbortSignal.any([signal]));
    return overview?.isWhole ? new Set([...overview.listed.map(idOf), ...overview.undescribed]) : undefined;
  } catch (error) {
    if (hasCode(error, 'NOT_ALLOWED')) return undefined;
    throw error;
  }
}

/** Gives the test of whether a transaction has ended. Ask it one at a time, since it reads on only as far as it must. */
export async function endedTransactions(
  session: PulsarSession,
  entries: WithheldEntries,
  signal: AbortSignal,
): Promise<(id: string) => Promise<boolean>> {
  const open = await openIds(session, signal);
  if (open) return (id) => Promise.resolve(!open.has(id));
  const ended = new Set<string | undefined>();
  return async (id) => {
    while (!ended.has(id)) {
      const next = Array.from({ length: PARTS_AT_ONCE }, () => entries.positions.next());
      const step = next.flatMap(({ done, value }) => (done ? [] : [value]));
      if (step.length === 0) return false;
      for (const each of await mapLimited(step, PARTS_AT_ONCE, (position) => entries.endedAt(position)))
        ended.add(each);
    }
    return true;
  };
}
