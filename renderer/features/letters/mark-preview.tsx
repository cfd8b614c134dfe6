import type { ReactNode } from 'react';
import { GUESS_WORDS, POINTER_WORDS } from '../../../shared/model/queue-fields.ts';
import type { MarkPreview, PreviewedLetter } from '../../../shared/model/queue-fields.ts';
import { CoverageHoles } from '../../ui/coverage.tsx';
import { counted, formatCount } from '../../ui/format.ts';
import { StandIn, VisibleText } from '../../ui/stored.tsx';
import { briefReason } from './brief-reason.ts';
import { shortName } from './parts.tsx';

function SampledLetter({ letter }: { letter: PreviewedLetter }): ReactNode {
  const { position, source, sourceGuess, originPosition, reason, attempts, consumer, key, value, headers } = letter;
  const standIn = letter.isPointer ? POINTER_WORDS : letter.problem && `nothing. ${letter.problem}`;
  const story = [consumer, attempts !== null && counted(attempts, 'attempts')].filter(Boolean).join(', ');
  return (
    <li>
      <div className="row">
        <span className="grow ellipsis">
          <span className="muted">From </span>
          {source === null ? (
            <StandIn>no origin</StandIn>
          ) : (
            <strong>
              <VisibleText text={shortName(source)} limit={200} />
            </strong>
          )}
          {originPosition && <span className="mono"> {originPosition}</span>}
          {sourceGuess && <span className="muted"> ({GUESS_WORDS[sourceGuess]})</span>}
          {story && (
            <span className="muted">
              , <VisibleText text={story} limit={200} />
            </span>
          )}
        </span>
        <span className="muted small mono">{position}</span>
      </div>
      <div className="ellipsis">
        <span className="muted">Why </span>
        {reason === null ? <StandIn>no reason</StandIn> : <VisibleText text={briefReason(reason)} limit={300} />}
      </div>
      <div className="ellipsis">
        <span className="muted">Sends </span>
        {standIn ? (
          <StandIn>{standIn}</StandIn>
        ) : (
          <span className="mono">
            <VisibleText text={value ?? 'null'} limit={300} />
          </span>
        )}
      </div>
      {!standIn && (
        <div className="ellipsis muted small">
          <VisibleText
            text={`${key === null ? 'No key' : `Key ${key}`}; ${headers.length > 0 ? `headers ${headers.join(', ')}` : 'no headers'}`}
            limit={400}
          />
        </div>
      )}
    </li>
  );
}

/** Real letters, as the fields in the form read them. */
export function SamplePreview({ preview, isStale }: { preview: MarkPreview; isStale: boolean }): ReactNode {
  const { sampled, isWhole, sources, sourcesLeftOut, letters, coverage } = preview;
  const counts = sources.map(
    ({ topic, count }) => `${topic === null ? 'unknown' : shortName(topic)} (${formatCount(count)})`,
  );
  if (sourcesLeftOut > 0) counts.push(`${formatCount(sourcesLeftOut)} more`);
  const sample = `${isWhole ? "The queue's" : 'A sample of'} ${counted(sampled, 'letters')}`;
  return (
    <section className="mark-preview" aria-label="Preview" aria-busy={isStale}>
      <CoverageHoles coverage={coverage} />
      <p className="muted">
        <VisibleText
          text={
            sampled === 0 ? 'There is no letter to try the fields on.' : `${sample} came from ${counts.join(', ')}.`
          }
          limit={400}
        />
      </p>
      <ul>
        {letters.map((letter) => (
          <SampledLetter key={letter.position} letter={letter} />
        ))}
      </ul>
    </section>
  );
}
