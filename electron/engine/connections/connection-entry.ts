import { ENDPOINT_FIELDS, changedFields, describeFields, withEdits } from '../../../shared/model/connection-edits.ts';
import type { ConnectionSummary, Profile } from '../../../shared/model/connection.ts';
import { WeirError } from '../../../shared/model/errors.ts';

export interface ConnectionEntry {
  profile: Profile;
  secretId: string | null;
  saved: boolean;
  /** Of the stored row that it was read from. */
  revision?: string;
  /** For a temporary copy of a saved connection, as a command's flags make: that connection as it was then. */
  copyOf?: ConnectionEntry;
}

export function summarise({ profile, saved }: ConnectionEntry): ConnectionSummary {
  return { ...profile, saved };
}

/** What an open adapter was made from. A change to anything else leaves it open. */
export function endpointOf({ profile, secretId }: ConnectionEntry): string {
  return JSON.stringify([...ENDPOINT_FIELDS.map((field) => profile[field]), secretId]);
}

/** A copy keeps what it overrides, takes the rest from the saved connection as it is now, and goes when that does. */
export function upToDate(temporary: ConnectionEntry, saved: ConnectionEntry[]): ConnectionEntry | undefined {
  const { copyOf } = temporary;
  if (!copyOf) return temporary;
  const now = saved.find(({ profile }) => profile.name === copyOf.profile.name);
  if (!now) return undefined;
  return {
    ...temporary,
    profile: withEdits(now.profile, { from: copyOf.profile, to: temporary.profile }),
    secretId: now.secretId === copyOf.secretId ? temporary.secretId : now.secretId,
  };
}

export function changedElsewhere(name: string, what = 'It'): WeirError {
  return new WeirError('CONNECTION_CHANGED', `The connection "${name}" was edited elsewhere. ${what} changed.`, {
    hint: 'Nothing was saved. Look at it as it is now, and make your edit again.',
  });
}

/** An edit that started from an older state of a connection would undo what has changed since. */
export function checkEditIsCurrent(basedOn: Profile | undefined, now: ConnectionEntry | undefined): void {
  const fields = basedOn && now ? changedFields(basedOn, now.profile) : [];
  if (now && fields.length > 0) throw changedElsewhere(now.profile.name, `Its ${describeFields(fields)}`);
}
