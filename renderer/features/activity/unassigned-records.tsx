import type { ReactNode } from 'react';
import { unassignedRecords } from '../../../shared/model/cluster.ts';
import type { ClusterRecordSummary } from '../../../shared/model/cluster.ts';
import { useCall } from '../../state/tasks.ts';
import { useNow } from '../../ui/hooks.ts';
import { FailureNotice, Notice } from '../../ui/states.tsx';
import { ClusterQuestionNotice } from '../../views/changes/cluster-question.tsx';

/** Longer than the wait for a broker that is down, since a refresh cancels the call before it. */
const REFRESH_MS = 10_000;

function describeRecord({ id, addresses, connections }: ClusterRecordSummary): string {
  const names = connections.map((name) => `"${name}"`).join(', ');
  const through = names ? `through ${names}` : 'with no connection named';
  return `Left out: ${id}, recorded at ${addresses.join(' and ')} ${through}. Weir cannot tell whether that is this cluster.`;
}

/** Says what the cluster's audit log may lack, and asks about one record at a time. */
export function UnassignedRecords({ connection }: { connection: string }): ReactNode {
  const { value: report, failure, retry } = useCall('clusters.get', { connection }, Math.floor(useNow() / REFRESH_MS));
  if (failure) return <FailureNotice failure={failure} onRetry={retry} />;
  if (!report) return null;
  if (report.traits === null) {
    return (
      <Notice tone="warning">
        The broker does not answer, so these are the entries of whatever was reached at its address.
      </Notice>
    );
  }
  const [record] = unassignedRecords(report);
  if (!record) return null;
  return (
    <ClusterQuestionNotice
      message={describeRecord(record)}
      outcome="If it is, its audit log, journal, restore points, mutes and notes apply here."
      question={{ connection, record: record.id }}
      onAnswered={retry}
    />
  );
}
