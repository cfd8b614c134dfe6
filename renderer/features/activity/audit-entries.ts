import type { AuditEntry } from '../../../shared/model/change.ts';

/** Of one job's entries, newest first, the one that tells how it stands. A refused resume leaves it as it was. */
export function standingEntry<Entry extends Pick<AuditEntry, 'event'>>(entries: Entry[]): Entry | undefined {
  return entries.find(({ event }) => event !== 'refused') ?? entries[0];
}

export function beginsRun({ event }: Pick<AuditEntry, 'event'>): boolean {
  return event === 'started' || event === 'resumed';
}
