import { fromFailure, toFailure, WeirError } from '../../../shared/model/errors.ts';
import type { Connections } from '../connections/connections.ts';
import type { Change } from './change.ts';
import type { PlannedClusters } from './planned-clusters.ts';
import { unsupportedRefusal, writeRefusal } from './read-only.ts';
import type { WriteCheck } from './running-job.ts';

const JOB_STOPPED = 'The job has stopped, and what had reached the broker stays done.';

/** Why one of a change's connections does not allow it, or null. */
export async function changeRefusal(
  connections: Connections,
  { connection, topic, alsoWrites = [], unsupported }: Change<unknown>,
  signal: AbortSignal,
): Promise<WeirError | null> {
  for (const each of [connection, ...alsoWrites]) {
    const refusal = await writeRefusal(connections, each, signal, topic);
    if (refusal) return refusal;
  }
  return unsupported === undefined ? null : unsupportedRefusal(connections, connection);
}

/** The name of a connection that has been removed, or given another address or login, since the change was planned. */
export async function editedConnection(
  connections: Connections,
  { connection, alsoWrites = [] }: Change<unknown>,
): Promise<string | undefined> {
  for (const each of [connection, ...alsoWrites]) {
    if (!(await connections.isCurrent(each))) return each.profile.name;
  }
  return undefined;
}

/** A job asks before each batch, so the whole check runs only when some connection has changed. */
export function writeCheckFor(
  connections: Connections,
  change: Change<unknown>,
  clusters: PlannedClusters,
): WriteCheck {
  let allowedAt: string | undefined;
  return async (signal) => {
    const revision = await connections.revision();
    if (revision === allowedAt) return clusters.checkReconnections(signal);
    const refusal = await changeRefusal(connections, change, signal);
    if (refusal) throw fromFailure({ ...toFailure(refusal), message: `${refusal.message} ${JOB_STOPPED}` });
    const edited = await editedConnection(connections, change);
    if (edited !== undefined) {
      throw new WeirError('CONNECTION_CHANGED', `The connection "${edited}" was edited or removed. ${JOB_STOPPED}`);
    }
    allowedAt = revision;
    await clusters.checkReconnections(signal);
  };
}
