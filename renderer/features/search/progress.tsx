import type { ReactNode } from 'react';
import type { PartProgress, SearchStatus } from '../../../shared/model/search.ts';
import { useTimeZone } from '../../app/settings.ts';
import { CoverageBadge } from '../../ui/coverage.tsx';
import { capitalise, counted, formatCount, formatDuration, formatRate } from '../../ui/format.ts';
import { Unseen } from '../../ui/heading.tsx';
import { Popover } from '../../ui/popover.tsx';
import { Spinner } from '../../ui/states.tsx';
import { formatSecond } from '../../ui/time.ts';

function describePace({ messagesPerSecond, secondsLeft }: SearchStatus): string {
  return `${formatRate(messagesPerSecond)} msg/s${secondsLeft === null ? '' : `, about ${formatDuration(Math.ceil(secondsLeft))} left`}`;
}

/** The parts that the search went through to their end, with no hole in them. */
function readInFull({ parts, coverage }: SearchStatus): Set<PartProgress> {
  const holed = new Set(coverage.holes.map(({ topic, part }) => `${topic} ${part}`));
  return new Set(parts.filter(({ topic, part, done }) => done && !holed.has(`${topic} ${part}`)));
}

function describeCovered(status: SearchStatus): string {
  const { fraction, parts } = status;
  const share = fraction === null ? '' : `about ${Math.min(99, Math.floor(fraction * 100))}% of the range, `;
  return `covered ${share}${readInFull(status).size} of ${parts.length} parts in full`;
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
  showTopic,
}: {
  status: SearchStatus;
  partNoun: string;
  onePart: boolean;
  showTopic: boolean;
}): ReactNode {
  if (status.parts.length === 0) return null;
  const whole = readInFull(status);
  return (
    <Popover
      label="Coverage"
      className="figure"
      trigger={
        onePart && status.parts.length === 1 ? (
          'Coverage'
        ) : (
          <>
            <Unseen>Coverage:</Unseen>
            {`${whole.size} of ${counted(status.parts.length, `${partNoun}s`)}`}
          </>
        )
      }
    >
      <table className="coverage figure">
        <thead>
          <tr className="muted">
            <th>{capitalise(partNoun)}</th>
            <th>Progress</th>
            <th>Messages</th>
            <th>Covered</th>
          </tr>
        </thead>
        <tbody>
          {status.parts.map((progress) => (
            <PartLine
              key={`${progress.topic} ${progress.part}`}
              progress={progress}
              isWhole={whole.has(progress)}
              showTopic={showTopic}
            />
          ))}
        </tbody>
      </table>
    </Popover>
  );
}
