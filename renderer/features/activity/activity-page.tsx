import './activity.css';
import { History } from 'lucide-react';
import { useEffect, useState } from 'react';
import type { ReactNode } from 'react';
import type { AuditEntry } from '../../../shared/model/change.ts';
import { useChangesMade, useJobs } from '../../state/jobs.ts';
import { setParams, useRoute } from '../../state/navigation.ts';
import { useTimeZone } from '../../state/settings.ts';
import { useCall } from '../../state/tasks.ts';
import { Link } from '../../ui/button.tsx';
import { Section } from '../../ui/facts.tsx';
import { useNow } from '../../ui/hooks.ts';
import { Segmented, TextInput } from '../../ui/inputs.tsx';
import { Empty, Failed, Loading } from '../../ui/states.tsx';
import { formatSecond } from '../../ui/time.ts';
import { VirtualList } from '../../ui/virtual-list.tsx';
import { AuditDetail, EventBadge } from './audit-detail.tsx';
import { standingEntry } from './audit-entries.ts';
import { JobList } from './job-list.tsx';
import { UnassignedRecords } from './unassigned-records.tsx';

const ENTRIES_AT_ONCE = 500;
const REFRESH_MS = 2000;
const SCOPES = [
  ['cluster', 'This cluster'],
  ['all', 'All clusters'],
] as const;

/** Other processes write to the log too, so it is polled. */
function useRefresh(): number {
  return Math.floor(useNow() / REFRESH_MS) + useChangesMade((state) => state.revision);
}

function UnfinishedJobs(): ReactNode {
  const { unfinished, failure } = useJobs();
  // Whoever has been here has seen in the log how the last job ended.
  useEffect(() => () => useJobs.setState({ unseenEnd: undefined }), []);
  if (unfinished.length === 0 && !failure) return null;
  return (
    <div className="unfinished-jobs">
      <Section level={2} title="Jobs">
        <JobList />
      </Section>
    </div>
  );
}

function Log({ entries, selected }: { entries: AuditEntry[]; selected: number }): ReactNode {
  const zone = useTimeZone();
  const select = (index: number): void => setParams({ job: entries[index]?.job });
  return (
    <>
      <div className="audit-row head muted small" aria-hidden>
        <span>Time ({zone})</span>
        <span>Outcome</span>
        <span>Change</span>
        <span>By</span>
      </div>
      <VirtualList
        role="listbox"
        label="Audit log"
        count={entries.length}
        rowHeight={30}
        active={selected}
        onActiveChange={select}
        renderRow={(index, props) => {
          const entry = entries[index];
          return (
            entry && (
              <div
                key={entry.job}
                {...props}
                className="audit-row"
                role="option"
                aria-selected={index === selected}
                onClick={() => select(index)}
              >
                <span className="figure">{formatSecond(Date.parse(entry.at), zone)}</span>
                <span>
                  <EventBadge entry={entry} />
                </span>
                <span className="ellipsis">{entry.title}</span>
                <span className="ellipsis muted">{entry.actor}</span>
              </div>
            )
          );
        }}
      />
    </>
  );
}

/** The jobs that are unfinished, and a line for each change in the audit log. */
export function ActivityPage({ connection }: { connection: string }): ReactNode {
  const { params = {} } = useRoute();
  const [scope, setScope] = useState<'cluster' | 'all'>('cluster');
  const [limit, setLimit] = useState(ENTRIES_AT_ONCE);
  const [filter, setFilter] = useState('');
  const input = { connection: scope === 'cluster' ? connection : undefined, limit };
  const { value: log, failure, retry } = useCall('audit.list', input, useRefresh());
  const byJob = Map.groupBy(log ?? [], ({ job }) => job);
  const wanted = filter.trim().toLowerCase();
  const entries = [...byJob.values()]
    .flatMap((own) => standingEntry(own) ?? [])
    .filter(({ title, event, actor }) => `${title} ${event} ${actor}`.toLowerCase().includes(wanted));
  const selected = byJob.get(params.job ?? '');
  return (
    <div className="split">
      <div className="pane">
        <header className="toolbar activity-head">
          <h1 className="grow">Activity</h1>
          {log?.length === limit && <Link onClick={() => setLimit(limit * 2)}>Load older entries</Link>}
          <TextInput label="Filter the log" placeholder="Filter" width={200} value={filter} onChange={setFilter} />
          <Segmented label="Clusters" value={scope} options={SCOPES} onChange={setScope} />
        </header>
        {scope === 'cluster' && (
          <div className="activity-notice">
            <UnassignedRecords connection={connection} />
          </div>
        )}
        <UnfinishedJobs />
        {failure && <Failed title="Weir cannot read the audit log" failure={failure} onRetry={retry} />}
        {!log && !failure && <Loading what="Reading the audit log" />}
        {log && entries.length === 0 && (
          <Empty icon={History} title={wanted ? 'Nothing matches' : 'No changes yet'}>
            Every change made from this computer, in the window or by a command, is recorded here.
          </Empty>
        )}
        {entries.length > 0 && <Log entries={entries} selected={entries.findIndex(({ job }) => job === params.job)} />}
      </div>
      {selected && <AuditDetail entries={selected} onClose={() => setParams({ job: undefined })} />}
    </div>
  );
}
