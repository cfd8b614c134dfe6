import { unassignedRecords } from '../../shared/model/cluster.ts';
import type { Invocation } from './invocation.ts';

/** Says where a list from the store may lack some of this cluster's `items`, or have another's. */
export async function warnOfUnassignedRecords(run: Invocation, connection: string, items: string): Promise<void> {
  const report = await run.api.call('clusters.get', { connection }, run.signal);
  if (report.traits === null) {
    run.warn(
      'CLUSTER_UNCERTAIN',
      `The broker does not answer, so these are the ${items} of whatever was reached at its address.`,
    );
  }
  const ids = unassignedRecords(report).map(({ id }) => id);
  if (ids.length === 0) return;
  const message = `Left out: what was recorded at this address as ${ids.join(', ')}, which may be another cluster. See \`weir cluster\`.`;
  run.warn('CLUSTER_UNCERTAIN', message, { records: ids });
}
