import type { ReactNode } from 'react';
import type { PartProgress, SearchStatus } from '../../../shared/model/search.ts';
import { useTimeZone } from '../../state/settings.ts';
import { CoverageBadge } from '../../ui/coverage.tsx';
import { counted, formatCount, formatDuration, formatRate } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Unseen } from '../../ui/heading.tsx';
import { Popover } from '../../ui/popover.tsx';
import { Spinner } from '../../ui/states.tsx';
import { formatSecond } from '../../ui/time.ts';

function describePace({ messagesPerSecond, secondsLeft }: SearchStatus): string {
  return `${formatRate(messagesPerSecond)} msg/s${secondsLeft === null ? '' : `, about ${formatDuration(Math.ceil(secondsLeft))} left`}`;
}

function keyOf({ topic, part }: Pick<PartProgress, 'topic' | 'part'>): string {
  return `${topic} ${part}`;
}

/** The engine lists only the parts that have something to read. One that a hole takes up whole is added. */
function listParts({ parts, coverage }: SearchStatus): (PartProgress & { hasHole: boolean })[] {
  const listed = new Map(parts.map((progress) => [keyOf(progress), { ...progress, hasHole: false }]));
  for (const { topic, part } of coverage.holes) {
    if (part === null) continue;
    const unread = { topic, part, scanned: 0, done: true, fraction: null, coveredFrom: null, coveredTo: null };
    listed.set(keyOf(unread), { ...(listed.get(keyOf(unread)) ?? unread), hasHole: true });
  }
  return [...listed.values()];
}

function describeCovered({ fraction }: SearchStatus): string {
  return `covered ${fraction === null ? 'some' : `about ${Math.min(99, Math.floor(fraction * 100))}%`} of the range`;
}

export function Summary({
  status,
  running,
  isLive,
}: {
  status: SearchStatus;
  running: boolean;
  isLive: boolean;
}): ReactNode {
  const { coverage } = status;
  return (
    <div className="row grow figure" role="status" aria-label="Search status" aria-busy={running}>
      {running && <Spinner />}
      {!running && <CoverageBadge coverage={coverage} />}
      <span className="ellipsis">
        <strong>{counted(status.matched, 'matches')}</strong> in {counted(status.scanned, 'messages')}
        <span className="muted">
          {running && ` · ${describePace(status)}`}
          {!running && !coverage.finished && !isLive && ` · ${describeCovered(status)}`}
        </span>
      </span>
    </div>
  );
}

function PartLine({
  progress,
  isWhole,
  showTopic,
}: {
  progress: PartProgress;
  isWhole: boolean;
  showTopic: boolean;
}): ReactNode {
  const zone = useTimeZone();
  const { topic, part, scanned, fraction, done, coveredFrom, coveredTo } = progress;
  return (
    <tr>
      <th scope="row">{showTopic ? `${topic.slice(topic.lastIndexOf('/') + 1)} ${part}` : part}</th>
      <td>
        {done && (isWhole ? 'done' : <span className="warning-text">incomplete</span>)}
        {!done && <progress aria-label={`Progress of ${part}`} value={fraction ?? 0} />}
      </td>
      <td>{formatCount(scanned)}</td>
      <td className="muted">
        {coveredFrom === null || coveredTo === null
          ? 'nothing'
          : `${formatSecond(coveredFrom, zone)} to ${formatSecond(coveredTo, zone)}`}
      </td>
    </tr>
  );
}

/** What has been read of each part. */
export function PartsRead({
  status,
  partNoun,
  onePart,
  isStopped,
  showTopic,
}: {
  status: SearchStatus;
  partNoun: string;
  onePart: boolean;
  isStopped: boolean;
  showTopic: boolean;
}): ReactNode {
  const parts = listParts(status);
  if (parts.length === 0) return null;
  const short = parts.filter(({ done, hasHole }) => hasHole || (isStopped && !done)).length;
  return (
    <Popover
      label="Coverage"
      className="figure"
      trigger={
        onePart || short === 0 ? undefined : (
          <>
            <Unseen>Coverage:</Unseen>
            {`${counted(short, `${partNoun}s`)} not read in full`}
          </>
        )
      }
    >
      <table className="coverage figure">
        <thead>
          <tr className="muted">
            <th>{capitalised(partNoun)}</th>
            <th>Progress</th>
            <th>Messages</th>
            <th>Covered</th>
          </tr>
        </thead>
        <tbody>
          {parts.map((progress) => (
            <PartLine key={keyOf(progress)} progress={progress} isWhole={!progress.hasHole} showTopic={showTopic} />
          ))}
        </tbody>
      </table>
      {!onePart && (
        <p className="coverage-note muted small">{`A ${partNoun} with nothing to read for this search is not listed.`}</p>
      )}
    </Popover>
  );
}
