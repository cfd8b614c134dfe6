import { ArrowDownRight, ArrowUpRight } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Diagnosis } from '../../../shared/model/finding.ts';
import type { LoadName } from '../../../shared/model/stats.ts';
import { navigate } from '../../state/navigation.ts';
import { useTimeZone } from '../../state/settings.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { BacklogAmount } from '../../ui/backlog.tsx';
import { Link } from '../../ui/button.tsx';
import { deferred } from '../../ui/deferred.tsx';
import { Fact, Facts, Section } from '../../ui/facts.tsx';
import { counted, formatRate, formatSize } from '../../ui/format.ts';
import { formatBriefly } from '../../ui/time.ts';
import { TopicLink } from './finding-list.tsx';
import { useFindings } from './store.ts';

// The chart's library is large, and this is the first screen.
const HistoryChart = deferred(async () => (await import('../../views/history-chart.tsx')).HistoryChart);

interface OverviewFigureProps {
  connection: string;
  diagnosis: Diagnosis;
}

function perSecond(rate: number): string {
  return `${formatRate(rate)} msg/s`;
}

function lastName(topic: string): string {
  return topic.slice(topic.lastIndexOf('/') + 1);
}

function Throughput({ connection, diagnosis: { throughput, coverage } }: OverviewFigureProps): ReactNode {
  const words = useVocabulary();
  const { messagesInPerSecond, topics, busiest, partial } = throughput;
  const total = (name: LoadName & keyof typeof throughput, format: (sum: number) => string): string | null => {
    const sum = throughput[name];
    return sum === null ? null : `${partial.includes(name) ? 'at least ' : ''}${format(sum)}`;
  };
  const rates = useFindings((state) => state.rates);
  const share = topics > 0 && topics < coverage.topics && (
    <span className="muted small">of {counted(topics, `${words.topic}s`)}</span>
  );
  return (
    <>
      <Section level={2} title="Throughput" aside={share}>
        <div className="stack">
          {messagesInPerSecond !== null && rates.length > 1 && (
            <HistoryChart points={rates} format={perSecond} tone="accent" />
          )}
          <Facts>
            <Fact label="In">{total('messagesInPerSecond', perSecond)}</Fact>
            <Fact label="Out">{total('messagesOutPerSecond', perSecond)}</Fact>
            <Fact label="Stored">{total('sizeBytes', formatSize)}</Fact>
          </Facts>
        </div>
      </Section>
      {busiest.length > 0 && (
        <Section level={2} title={`Busiest ${words.topic}s`}>
          <ul className="figure-list">
            {busiest.map(({ topic, messagesInPerSecond: rate }) => (
              <li key={topic} className="row">
                <TopicLink connection={connection} topic={topic} />
                <span className="figure amount">{perSecond(rate)}</span>
              </li>
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}

function Backlogs({ connection, diagnosis: { backlogs } }: OverviewFigureProps): ReactNode {
  return (
    <Section level={2} title="Largest backlogs">
      {backlogs.length === 0 && <p className="muted">None was found.</p>}
      <ul className="figure-list">
        {backlogs.map(({ topic, subscription, unit, trend, ...backlog }) => (
          <li key={`${topic} ${subscription}`} className="row">
            <Link
              className="ellipsis"
              title={`${subscription} on ${topic}`}
              onClick={() => navigate({ connection, topic, tab: 'consumers', params: { subscription } })}
            >
              {subscription} <span className="muted">on {lastName(topic)}</span>
            </Link>
            <span className="row figure amount">
              {trend === 'rising' && <ArrowUpRight size={13} className="warning-text" role="img" aria-label={trend} />}
              {trend === 'falling' && <ArrowDownRight size={13} className="muted" role="img" aria-label={trend} />}
              <BacklogAmount of={backlog} unit={unit} />
            </span>
          </li>
        ))}
      </ul>
    </Section>
  );
}

function LayoutChanges({ connection, diagnosis: { layoutChanges } }: OverviewFigureProps): ReactNode {
  const zone = useTimeZone();
  return (
    <Section
      level={2}
      title="Recent layout changes"
      aside={layoutChanges.length > 0 && <span className="muted small">{zone}</span>}
    >
      {layoutChanges.length === 0 && <p className="muted">None was seen.</p>}
      <ul className="figure-list">
        {layoutChanges.map(({ topic, at, text }) => (
          <li key={`${topic} ${at} ${text}`}>
            <div className="row">
              <TopicLink connection={connection} topic={topic} />
              <span className="muted figure amount">{formatBriefly(at, zone)}</span>
            </div>
            <p className="muted small">{text}</p>
          </li>
        ))}
      </ul>
    </Section>
  );
}

export function Figures(props: OverviewFigureProps): ReactNode {
  return (
    <aside className="side-pane overview-figures" aria-label="Figures">
      <Throughput {...props} />
      <Backlogs {...props} />
      <LayoutChanges {...props} />
    </aside>
  );
}
