import './segments.css';
import type { ReactNode } from 'react';
import { byLargestBacklog } from '../../../shared/model/backlog.ts';
import { listingGaps } from '../../../shared/model/consumers.ts';
import { openTab } from '../../state/navigation.ts';
import { useTimeZone } from '../../state/settings.ts';
import { useTopic } from '../../state/topic.ts';
import { BacklogAmount, Incomplete } from '../../ui/backlog.tsx';
import { Link } from '../../ui/button.tsx';
import { deferred } from '../../ui/deferred.tsx';
import { Fact, Facts, Section } from '../../ui/facts.tsx';
import { formatCount, formatSize } from '../../ui/format.ts';
import { Age, Unknown } from '../../ui/sampled.tsx';
import { FailureNotice, Loading } from '../../ui/states.tsx';
import { VisibleText } from '../../ui/stored.tsx';
import { formatSecond } from '../../ui/time.ts';
import type { TopicProps } from '../../views/props.ts';

const RateChart = deferred(async () => (await import('./rate-chart.tsx')).RateChart);
const FACT_LIMIT = 2000;
const BACKLOGS_SHOWN = 12;

/** Takes the place of the graph, which has nothing to show of a topic that is one log. */
export function OnePartTab({ topic }: TopicProps): ReactNode {
  const zone = useTimeZone();
  const { layout, stats, samples, statsFailure } = useTopic();
  const part = layout?.parts[0];
  if (!part) return <Loading what={`Reading the ${topic.partNoun}`} />;
  const { messages, messagesAtMost = null, sizeBytes = null, subscriptions = [] } = stats ?? {};
  const bound = messagesAtMost === null ? null : `at most ${formatCount(messagesAtMost)}`;
  const furthest = subscriptions.toSorted(byLargestBacklog).slice(0, BACKLOGS_SHOWN);
  return (
    <div className="sheet">
      {statsFailure && <FailureNotice failure={statsFailure} />}
      {stats && <Incomplete gaps={listingGaps(stats)} />}
      <div className="one-part">
        <Section level={2} title="Settings">
          <Facts>
            {part.facts?.map(([label, value]) => (
              <Fact key={label} label={label}>
                <VisibleText text={value} limit={FACT_LIMIT} />
              </Fact>
            ))}
            {!part.facts?.some(([label]) => label === 'Leader') && (
              <Fact label="Served by">{part.owner ?? undefined}</Fact>
            )}
            <Fact label={`Created (${zone})`}>
              {part.createdAt === null ? undefined : formatSecond(part.createdAt, zone)}
            </Fact>
          </Facts>
        </Section>
        <div className="one-part-figures">
          <Section
            level={2}
            title="Stored"
            aside={
              stats && (
                <span className="muted small">
                  sampled <Age since={stats.sampledAt} /> ago
                </span>
              )
            }
          >
            <Facts>
              <Fact label="Messages">{messages === undefined ? bound : formatCount(messages)}</Fact>
              <Fact label="Size">
                {sizeBytes === null ? <Unknown why={stats?.unknown?.sizeBytes} /> : formatSize(sizeBytes)}
              </Fact>
            </Facts>
          </Section>
          <Section level={2} title="Messages in per second">
            <div className="rate-chart">
              <RateChart samples={samples} part={undefined} />
            </div>
          </Section>
          {furthest.length > 0 && (
            <Section level={2} title="Backlog">
              <Facts>
                {furthest.map(({ name, unit, ...own }) => (
                  <Fact
                    key={name}
                    label={<Link onClick={() => openTab('consumers', { subscription: name })}>{name}</Link>}
                  >
                    <BacklogAmount of={own} unit={unit} />
                  </Fact>
                ))}
              </Facts>
            </Section>
          )}
        </div>
      </div>
    </div>
  );
}
