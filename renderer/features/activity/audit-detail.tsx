import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import { describeCounts } from '../../../shared/model/change.ts';
import type { AuditEntry, Job, Plan } from '../../../shared/model/change.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { useActions } from '../../state/actions.ts';
import { useJobs } from '../../state/jobs.ts';
import { copyText, useTimeZone } from '../../state/settings.ts';
import { Button, IconButton } from '../../ui/button.tsx';
import { Badge, Fact, Facts, Section } from '../../ui/facts.tsx';
import type { Tone } from '../../ui/facts.tsx';
import { Notice } from '../../ui/states.tsx';
import { formatTime } from '../../ui/time.ts';
import { PlanFacts } from '../../views/changes/plan-facts.tsx';
import { beginsRun, standingEntry } from './audit-entries.ts';

const TONES: Record<AuditEntry['event'], Tone> = {
  started: 'info',
  resumed: 'info',
  abandoned: 'neutral',
  done: 'good',
  partial: 'warning',
  cancelled: 'neutral',
  interrupted: 'warning',
  refused: 'neutral',
  failed: 'danger',
};

export function EventBadge({ entry }: { entry: AuditEntry }): ReactNode {
  // A pause is not in the log.
  const isPaused = useJobs(({ unfinished }) =>
    unfinished.some(({ id, state }) => id === entry.job && state === 'paused'),
  );
  return <Badge tone={TONES[entry.event]}>{beginsRun(entry) ? (isPaused ? 'paused' : 'running') : entry.event}</Badge>;
}

/** `entries` are those of one job, newest first. */
export function AuditDetail({ entries, onClose }: { entries: AuditEntry[]; onClose: () => void }): ReactNode {
  const zone = useTimeZone();
  useActions([{ id: 'selection.clear', label: 'Close the entry', menu: 'View', shortcut: 'Escape', run: onClose }]);
  const last = standingEntry(entries);
  if (!last) return null;
  const start = entries.find(({ event }) => event === 'started');
  const {
    facts = [],
    before,
    input,
  } = (start?.data ?? {}) as Partial<Pick<Plan, 'facts'>> & { before?: unknown; input?: unknown };
  const { counts = {}, note } = last.data as Partial<Pick<Job, 'counts' | 'note'>>;
  return (
    <aside className="side-pane audit-detail" aria-label="Audit entry">
      <header className="row">
        <h2 className="mono">{last.action}</h2>
        <EventBadge entry={last} />
        <span className="grow" />
        <IconButton icon={X} label="Close the entry" onClick={onClose} />
      </header>
      <p>{last.title}</p>
      {last.error && <Notice tone={last.event === 'failed' ? 'danger' : 'info'}>{last.error.message}</Notice>}
      <Facts>
        <Fact label={`Started (${zone})`}>{start && formatTime(start.at, zone)}</Fact>
        <Fact label={`Ended (${zone})`}>{beginsRun(last) ? undefined : formatTime(last.at, zone)}</Fact>
        <Fact label="By">{last.actor}</Fact>
        <Fact label="Connection">{last.connection}</Fact>
        <Fact label="Cluster" mono>
          {last.cluster}
        </Fact>
        <Fact label="Items">{describeCounts({ counts }) || undefined}</Fact>
        <Fact label="Result">{note ?? undefined}</Fact>
      </Facts>
      {facts.length > 0 && (
        <Section title="Plan">
          <Facts>
            <PlanFacts facts={facts} />
          </Facts>
        </Section>
      )}
      {entries.length > 2 && (
        <Section title={`History (${zone})`}>
          <Facts>
            {entries.toReversed().map(({ id, event, at }) => (
              <Fact key={id} label={capitalised(event)}>
                {formatTime(at, zone)}
              </Fact>
            ))}
          </Facts>
        </Section>
      )}
      {Object.keys(input ?? {}).length > 0 && (
        <Section title="Input">
          <pre tabIndex={0}>{JSON.stringify(input, undefined, 2)}</pre>
        </Section>
      )}
      {before !== undefined && (
        <Section title="Before">
          <pre tabIndex={0}>{JSON.stringify(before, undefined, 2)}</pre>
        </Section>
      )}
      <div>
        <Button onClick={() => copyText(entries.map((entry) => JSON.stringify(entry)).join('\n'), 'entries')}>
          Copy as JSON
        </Button>
      </div>
    </aside>
  );
}
