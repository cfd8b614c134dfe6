import { ChevronDown, ChevronRight } from 'lucide-react';
import { useState } from 'react';
import type { ReactNode } from 'react';
import { isLive } from '../../../shared/model/change.ts';
import type { JobUpdate } from '../../../shared/model/change.ts';
import { describeUnchecked } from '../../../shared/model/finding-report.ts';
import type { Finding, FixPlan, Unchecked } from '../../../shared/model/finding.ts';
import { engine } from '../../state/engine.ts';
import { navigate } from '../../state/navigation.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Button, Link } from '../../ui/button.tsx';
import { showDialog } from '../../ui/dialog.tsx';
import { formatCount } from '../../ui/format.ts';
import { Menu, MenuItem } from '../../ui/menu.tsx';
import { Age } from '../../ui/sampled.tsx';
import { reportError } from '../../ui/toast.tsx';
import { PlanDialog } from '../../views/changes/plan-dialog.tsx';
import { Evidence, viewOf } from './evidence.tsx';
import type { FindingProps } from './evidence.tsx';
import { SeverityIcon } from './marks.tsx';
import { examineIfPaused, refresh, useFindings, useWatching } from './store.ts';

const PAGE = 50;
const MAX_REASONS = 8;
const HOUR_MS = 3_600_000;
const MUTES: [label: string, forMs: number | undefined][] = [
  ['For an hour', HOUR_MS],
  ['For a day', 24 * HOUR_MS],
  ['Until unmuted', undefined],
];

/** Without the scheme, which on a broker that has one takes room and tells little. */
export function TopicLink({ connection, topic }: { connection: string; topic: string }): ReactNode {
  return (
    <Link className="ellipsis" title={topic} onClick={() => navigate({ connection, topic })}>
      {topic.replace(/^[a-z-]+:\/\//, '')}
    </Link>
  );
}

function showPlan(connection: string, { topic, message }: Finding, { label, operation, input }: FixPlan): void {
  // Also for a job that ends in part, or after its dialog was closed.
  const examineOnceEnded = ({ job }: JobUpdate): void => {
    if (isLive(job)) return;
    refresh(connection, { topic });
    examineIfPaused(connection, topic).catch(reportError);
  };
  showDialog(
    <PlanDialog
      title={label}
      verb={label}
      operation={operation}
      input={{ connection, topic, ...input }}
      onUpdate={examineOnceEnded}
    >
      <p className="muted">{message}</p>
    </PlanDialog>,
  );
}

/** A fix that loses messages or a position is a last resort, so it gets a link and not the finding's button. */
function destroys(plan: FixPlan): boolean {
  if (plan.operation === 'consumers.reset') return plan.input.to === 'latest';
  return ['subscription.delete', 'consumers.skip', 'transactions.abort'].includes(plan.operation);
}

function Muting({ connection, finding: { topic, code, subject, muted } }: FindingProps): ReactNode {
  const target = { connection, topic, code, subject };
  const show = (muting: Promise<unknown>): void =>
    void muting.then(() => examineIfPaused(connection, topic)).catch(reportError);
  if (muted) {
    return (
      <Button look="quiet" onClick={() => show(engine.call('findings.unmute', target))}>
        Unmute
      </Button>
    );
  }
  return (
    <Menu label="Mute" className="quiet">
      {MUTES.map(([label, forMs]) => (
        <MenuItem key={label} label={label} run={() => show(engine.call('findings.mute', { ...target, forMs }))} />
      ))}
    </Menu>
  );
}

function FindingRow({ withTopic, ...props }: FindingProps & { withTopic: boolean }): ReactNode {
  const words = useVocabulary();
  const { connection, finding } = props;
  const { severity, code, topic, message, fix, plan, since, muted } = finding;
  const [open, setOpen] = useState(false);
  const view = viewOf(props, words);
  return (
    <li className={`finding ${muted ? 'silenced' : ''}`} aria-label={`${code} on ${topic}`}>
      <SeverityIcon severity={severity} size={16} />
      <div className="finding-text">
        <p className="finding-message">{message}</p>
        <p className="muted">{fix}</p>
        <div className="row finding-links small">
          {withTopic && <TopicLink connection={connection} topic={topic} />}
          <code className="muted">{code}</code>
          <span className="muted">
            seen for <Age since={since} />
          </span>
          <Link className="row" aria-expanded={open} onClick={() => setOpen(!open)}>
            Evidence {open ? <ChevronDown size={12} /> : <ChevronRight size={12} />}
          </Link>
          <Link onClick={() => navigate(view.route)}>{view.label}</Link>
          {plan && destroys(plan) && <Link onClick={() => showPlan(connection, finding, plan)}>{plan.label}…</Link>}
        </div>
        {open && <Evidence {...props} />}
      </div>
      <div className="row finding-actions">
        {plan && !destroys(plan) && <Button onClick={() => showPlan(connection, finding, plan)}>{plan.label}…</Button>}
        <Muting {...props} />
      </div>
    </li>
  );
}

export function FindingList(props: { connection: string; findings: Finding[]; withTopic: boolean }): ReactNode {
  const { findings, ...rest } = props;
  const [shown, setShown] = useState(PAGE);
  return (
    <>
      <ul className="finding-list">
        {findings.slice(0, shown).map((finding) => (
          <FindingRow key={finding.id} finding={finding} {...rest} />
        ))}
      </ul>
      {findings.length > shown && (
        <Link className="more-findings" onClick={() => setShown(shown + PAGE)}>
          Show more of the {formatCount(findings.length - shown)} left
        </Link>
      )}
    </>
  );
}

/** A rule that merely needs more time is not worth a line. */
export function NotChecked({
  unchecked,
  incomplete = [],
}: {
  unchecked: Unchecked[];
  incomplete?: string[];
}): ReactNode {
  const words = useVocabulary();
  const sentences = [
    ...incomplete,
    ...describeUnchecked(
      unchecked.filter(({ early }) => !early),
      words,
    ),
  ];
  if (sentences.length === 0) return null;
  return (
    <section className="not-checked" aria-label="Not checked">
      <h2 className="caption">Not checked</h2>
      {sentences.slice(0, MAX_REASONS).map((sentence) => (
        <p key={sentence} className="muted">
          {sentence}
        </p>
      ))}
      {sentences.length > MAX_REASONS && (
        <p className="muted">And {formatCount(sentences.length - MAX_REASONS)} more.</p>
      )}
    </section>
  );
}

export function TopicFindingList(props: { connection: string; topic: string; findings: Finding[] }): ReactNode {
  const { connection, topic, findings } = props;
  const unchecked = useFindings(({ diagnosis }) => diagnosis?.unchecked) ?? [];
  const paused = useWatching((state) => state.paused);
  return (
    <div className="topic-finding-list">
      <FindingList connection={connection} findings={findings} withTopic={false} />
      <NotChecked unchecked={unchecked.filter((one) => one.topic === topic)} />
      {!paused && (
        <Link className="more-findings small" onClick={() => refresh(connection, { topic, read: true })}>
          Read its messages now
        </Link>
      )}
    </div>
  );
}
