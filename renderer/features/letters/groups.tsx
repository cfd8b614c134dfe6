import { useState } from 'react';
import type { ReactNode } from 'react';
import { BUILT_IN_GROUPINGS } from '../../../shared/model/dead-letter.ts';
import type { Contrast, LetterChoice, LetterGroup, LetterOverview } from '../../../shared/model/dead-letter.ts';
import { withGuess } from '../../../shared/model/queue-fields.ts';
import { useCall } from '../../state/tasks.ts';
import { CoverageHoles } from '../../ui/coverage.tsx';
import { Badge, Section } from '../../ui/facts.tsx';
import { counted, formatCount, formatShare } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Select, TextInput } from '../../ui/inputs.tsx';
import { FailureNotice, Spinner } from '../../ui/states.tsx';
import { StandIn, StoredBytes } from '../../ui/stored.tsx';
import { briefReason } from './brief-reason.ts';
import { shortName } from './parts.tsx';

const NAMED: readonly string[] = [...BUILT_IN_GROUPINGS, 'key'];
const A_FIELD = 'value';

function Timeline({ counts }: { counts: number[] }): ReactNode {
  const most = Math.max(...counts);
  const bars = counts.map((count, index) =>
    count === 0 ? '' : `M${index * 2} 14v-${Math.max(2, (14 * count) / most)}h1.5V14z`,
  );
  return (
    <svg className="timeline" width={counts.length * 2} height={14} aria-hidden>
      <path d={bars.join('')} />
    </svg>
  );
}

function GroupName({ by, value }: { by: string; value: LetterGroup['value'] }): ReactNode {
  if (value === null) return <StandIn>{NAMED.includes(by) ? `no ${by} recorded` : 'absent'}</StandIn>;
  const text = by === 'source' ? shortName(value) : by === 'cause' ? briefReason(value) : value;
  return <StoredBytes bytes={{ text }} limit={200} />;
}

interface GroupsProps {
  by: string;
  overview: LetterOverview | undefined;
  chosen: LetterChoice['group'];
  onGroupBy: (by: string) => void;
  onChoose: (group: LetterChoice['group']) => void;
}

export function Groups({ by, overview, chosen, onGroupBy, onChoose }: GroupsProps): ReactNode {
  const isField = !NAMED.includes(by);
  const [field, setField] = useState(isField ? by : A_FIELD);
  const options = [...NAMED.map((name) => [name, capitalised(name)] as const), [A_FIELD, 'Field'] as const];
  const select = (
    <Select
      label="Group by"
      prefix="By"
      value={isField ? A_FIELD : by}
      options={options}
      onChange={(name) => onGroupBy(name === A_FIELD ? field.trim() || A_FIELD : name)}
    />
  );
  return (
    <Section level={2} title="Groups" aside={select}>
      {isField && (
        <TextInput
          mono
          label="Field to group by"
          value={field}
          onChange={setField}
          onEnter={() => onGroupBy(field.trim() || A_FIELD)}
        />
      )}
      <div className="letter-groups">
        {overview?.groups.map(({ value, sourceGuess, count, notReplayed, timeline }) => {
          const isChosen = chosen?.value === value;
          return (
            <button
              key={JSON.stringify(value)}
              type="button"
              aria-pressed={isChosen}
              title={`${withGuess(value ?? 'None', sourceGuess)}: ${formatCount(notReplayed)} not replayed`}
              onClick={() => onChoose(isChosen ? undefined : { by, value })}
            >
              <span className={by === 'cause' ? 'cause' : 'grow ellipsis'}>
                <GroupName by={by} value={value} />
              </span>
              {sourceGuess && <Badge tone="warning">guessed</Badge>}
              <Timeline counts={timeline} />
              <strong className="figure">{formatCount(count)}</strong>
            </button>
          );
        })}
      </div>
      {!!overview?.groupsLeftOut && (
        <p className="muted small">And {counted(overview.groupsLeftOut, 'smaller groups')}.</p>
      )}
    </Section>
  );
}

function describeSample({ source, sourceGuess, distinctions, lettersSampled, othersSampled }: Contrast): string {
  if (source === null) return 'There is no source to compare them with.';
  const name = withGuess(shortName(source), sourceGuess);
  if (othersSampled === 0) return `Weir found no other message of that time in ${name} to compare them with.`;
  const sample = `${counted(lettersSampled, 'letters')} and ${counted(othersSampled, 'other messages')}`;
  return `${distinctions.length === 0 ? 'No field does, in' : 'From'} a sample of ${sample} of ${name}.`;
}

/** Stands in for a reason, where the broker's clients record none. */
export function Distinctions(props: {
  setId: string;
  choice: LetterChoice;
  onFilter: (where: string) => void;
}): ReactNode {
  const { value, failure, retry } = useCall('letters.contrast', { setId: props.setId, choice: props.choice });
  return (
    <Section level={2} title="What sets them apart">
      {failure && <FailureNotice failure={failure} onRetry={retry} />}
      {value?.coverage && <CoverageHoles coverage={value.coverage} tryAgain={retry} />}
      {!value && !failure && (
        <p className="row muted small">
          <Spinner /> Comparing with the source…
        </p>
      )}
      <div className="letter-groups">
        {value?.distinctions.map(({ where, shareOfLetters, shareOfOthers }) => (
          <button key={where} type="button" className="distinction" title={where} onClick={() => props.onFilter(where)}>
            <code className="break-anywhere">{where}</code>
            <span className="muted small">
              <strong>{formatShare(shareOfLetters)}</strong> of letters, {formatShare(shareOfOthers)} of others
            </span>
          </button>
        ))}
      </div>
      {value && <p className="muted small">{describeSample(value)}</p>}
    </Section>
  );
}
