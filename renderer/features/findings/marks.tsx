import './findings.css';
import { CircleAlert, Info, TriangleAlert } from 'lucide-react';
import { useState } from 'react';
import type { ReactNode } from 'react';
import { describeTally } from '../../../shared/model/finding-report.ts';
import type { Finding, Severity } from '../../../shared/model/finding.ts';
import { Link } from '../../ui/button.tsx';
import { deferred } from '../../ui/deferred.tsx';
import { Badge } from '../../ui/facts.tsx';
import { counted } from '../../ui/format.ts';
import { useFindings, useWatching } from './store.ts';

const ICONS = { critical: CircleAlert, warning: TriangleAlert, info: Info };

const TopicFindingList = deferred(async () => (await import('./finding-list.tsx')).TopicFindingList);

export function SeverityIcon({ severity, size = 14 }: { severity: Severity; size?: number }): ReactNode {
  const Icon = ICONS[severity];
  return <Icon size={size} className={`severity ${severity}`} role="img" aria-label={severity} />;
}

/** Takes them the gravest first. What is merely of interest marks nothing. */
function Mark({ findings }: { findings: Finding[] }): ReactNode {
  const grave = findings.filter(({ severity, muted }) => severity !== 'info' && !muted);
  if (!grave[0]) return null;
  return (
    <span className={`row finding-mark severity ${grave[0].severity}`} title={describeTally(grave)}>
      <SeverityIcon severity={grave[0].severity} size={12} />
      {grave.length}
    </span>
  );
}

export function ConnectionMark(): ReactNode {
  return <Mark findings={useFindings(({ diagnosis }) => diagnosis?.findings) ?? []} />;
}

export function TopicMark({ topic }: { topic: string }): ReactNode {
  return <Mark findings={useFindings(({ byTopic }) => byTopic.get(topic)) ?? []} />;
}

/** For a closed folder of the tree, which hides the marks of its topics. */
export function FolderMark({ path }: { path: string }): ReactNode {
  const findings = useFindings(({ diagnosis }) => diagnosis?.findings) ?? [];
  return <Mark findings={findings.filter(({ namespace }) => `${namespace}/`.startsWith(`${path}/`))} />;
}

/** The gravest finding of the open topic in one line, which opens into all of them. */
export function TopicFindings({ connection, topic }: { connection: string; topic: string }): ReactNode {
  const findings = useFindings(({ byTopic }) => byTopic.get(topic)) ?? [];
  const unchecked = useFindings(({ diagnosis }) =>
    diagnosis?.unchecked.find((one) => one.topic === topic && !one.early),
  );
  const isStale = useFindings(({ stale }) => stale !== null);
  const paused = useWatching((state) => state.paused);
  const [open, setOpen] = useState(false);
  const [first] = findings;
  if (isStale || (!first && !unchecked)) return null;
  return (
    <section className={`topic-findings ${open ? '' : (first?.severity ?? 'info')}`} aria-label="Findings">
      <div className="row">
        {!open && <SeverityIcon severity={first?.severity ?? 'info'} />}
        <span className="grow ellipsis">
          {open ? (
            <strong>{describeTally(findings)}</strong>
          ) : (
            (first?.message ?? `Some rules could not run. ${unchecked?.reason}`)
          )}
        </span>
        {paused && <Badge>stale: watching is paused</Badge>}
        <Link aria-expanded={open} onClick={() => setOpen(!open)}>
          {open ? 'Hide' : first ? `Show ${counted(findings.length, 'findings')}` : 'Show which'}
        </Link>
      </div>
      {open && <TopicFindingList connection={connection} topic={topic} findings={findings} />}
    </section>
  );
}
