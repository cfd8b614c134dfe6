import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import type { PartBacklog } from '../../../shared/model/backlog.ts';
import { describeHoles } from '../../../shared/model/coverage.ts';
import type { TopicStats } from '../../../shared/model/stats.ts';
import type { Layout, Part } from '../../../shared/model/topic.ts';
import { setParams } from '../../state/navigation.ts';
import { useTimeZone } from '../../state/settings.ts';
import { useTopic } from '../../state/topic.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { BacklogAmount } from '../../ui/backlog.tsx';
import { IconButton, Link } from '../../ui/button.tsx';
import { deferred } from '../../ui/deferred.tsx';
import { Badge, Fact, Facts, Section } from '../../ui/facts.tsx';
import type { Tone } from '../../ui/facts.tsx';
import { formatCount, formatHash, formatShare, formatSize } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Reason } from '../../ui/reason.tsx';
import { Unknown } from '../../ui/sampled.tsx';
import { formatSecond } from '../../ui/time.ts';
import { HASH_SPACE } from '../../views/graph/geometry.ts';
import { stepsOf } from '../../views/graph/history.ts';
import { BACKLOG_PREFIX, NOT_ANSWERING, stateOf } from '../../views/graph/shading.ts';
import type { TopicProps } from '../../views/props.ts';
import { useSlots } from '../../views/slots.ts';

const RateChart = deferred(async () => (await import('./rate-chart.tsx')).RateChart);

const STATE_TONES: Partial<Record<string, Tone>> = { active: 'good', [NOT_ANSWERING]: 'danger' };

interface InspectorProps extends TopicProps {
  layout: Layout;
  /** The layout is that of an earlier epoch, to which today's figures and actions do not apply. */
  isPast: boolean;
  selected: string | undefined;
  onSelect: (id: string | undefined) => void;
}

function triggerOf(stats: TopicStats | null, epoch: number): string | null {
  return stats?.changes.find((change) => change.epoch === epoch)?.trigger ?? null;
}

function atMost(count: number | null | undefined): string | null | undefined {
  return typeof count === 'number' ? `at most ${formatCount(count)}` : count;
}

function PartFacts({ part, layout, isPast, topic, onSelect }: InspectorProps & { part: Part }): ReactNode {
  const zone = useTimeZone();
  const stats = useTopic((state) => state.stats);
  const hasFigures = !isPast && !part.pruned;
  const load = isPast ? undefined : stats?.parts[part.id];
  const size = load?.sizeBytes ?? null;
  const { hashStart, hashEnd } = part;
  const relatives = (ids: string[]): ReactNode =>
    ids.length === 0 ? undefined : (
      <span className="row wrap end relatives">
        {ids.map((id) =>
          layout.parts.some((other) => other.id === id) ? (
            <Link key={id} onClick={() => onSelect(id)}>{`${capitalised(topic.partNoun)} ${id}`}</Link>
          ) : (
            <span key={id}>{id} (pruned)</span>
          ),
        )}
      </span>
    );
  return (
    <Facts>
      {hashStart !== null && hashEnd !== null && !part.legacy && (
        <>
          <Fact label="Hash range" mono>{`${formatHash(hashStart)}–${formatHash(hashEnd)}`}</Fact>
          <Fact label="Share of hashes">{formatShare((hashEnd - hashStart + 1) / HASH_SPACE)}</Fact>
          <Fact label="Buckets">{part.buckets}</Fact>
        </>
      )}
      <Fact label="Owner" mono>
        {hasFigures ? (load?.owner ?? part.owner) : undefined}
      </Fact>
      {part.facts?.map(([label, value]) => (
        <Fact key={label} label={label}>
          {value}
        </Fact>
      ))}
      <Fact label="Messages">{atMost(load?.messagesAtMost)}</Fact>
      <Fact label="Size">
        {!hasFigures ? undefined : size === null ? <Unknown why={load?.unknown?.sizeBytes} /> : formatSize(size)}
      </Fact>
      <Fact label="Created">{part.createdAt === null ? undefined : formatSecond(part.createdAt, zone)}</Fact>
      {part.createdEpoch > 0 && (
        <>
          <Fact label={`Epoch ${part.createdEpoch}`}>
            {stepsOf(layout).find(({ epoch }) => epoch === part.createdEpoch)?.label}
          </Fact>
          <Fact label="Trigger">{triggerOf(stats, part.createdEpoch)}</Fact>
        </>
      )}
      <Fact label="Sealed">{part.sealedAt === null ? undefined : formatSecond(part.sealedAt, zone)}</Fact>
      <Fact label={part.parents.length > 1 ? 'Parents' : 'Parent'}>{relatives(part.parents)}</Fact>
      <Fact label={part.children.length > 1 ? 'Children' : 'Child'}>{relatives(part.children)}</Fact>
    </Facts>
  );
}

function LayoutFacts({ layout, isPast }: InspectorProps): ReactNode {
  const stats = useTopic((state) => state.stats);
  const byState = Map.groupBy(layout.parts, stateOf);
  return (
    <Facts>
      {['active', NOT_ANSWERING, 'sealed', 'pruned'].map((state) => {
        const count = byState.get(state)?.length;
        return (
          <Fact key={state} label={capitalised(state)}>
            {count && formatCount(count)}
          </Fact>
        );
      })}
      <Fact label="Messages">{isPast ? undefined : atMost(stats?.messagesAtMost)}</Fact>
      {layout.epoch > 0 && (
        <>
          <Fact label="Last change">{stepsOf(layout).at(-1)?.label}</Fact>
          <Fact label="Trigger">{triggerOf(stats, layout.epoch)}</Fact>
        </>
      )}
    </Facts>
  );
}

function Backlogs({ stats, part }: { stats: TopicStats; part: Part | undefined }): ReactNode {
  const words = useVocabulary();
  return (
    <Section title="Backlog">
      {stats.subscriptions.length + stats.holes.length === 0 && <p className="muted">No {words.subscription}s.</p>}
      <Facts>
        {stats.subscriptions.map(({ name, unit, parts, ...total }) => {
          const own: PartBacklog | undefined = part ? parts[part.id] : { ...total, waitingFor: [] };
          return (
            <Fact
              key={name}
              label={
                <Link
                  title="Shade the graph by this backlog"
                  onClick={() => setParams({ shade: BACKLOG_PREFIX + name })}
                >
                  {name}
                </Link>
              }
            >
              {own ? (
                <>
                  {own.missing && own.backlog === null ? (
                    <span className="warning-text">not subscribed</span>
                  ) : (
                    <BacklogAmount of={own} unit={unit} />
                  )}
                  {own.waitingFor.length > 0 && (
                    <div className="warning-text">waits for {own.waitingFor.join(', ')}</div>
                  )}
                </>
              ) : null}
            </Fact>
          );
        })}
      </Facts>
      {describeHoles(stats.holes).map(({ message }) => (
        <Reason key={message} className="warning-text" text={message} />
      ))}
    </Section>
  );
}

function Figures({ topic, part }: Pick<TopicProps, 'topic'> & { part: Part | undefined }): ReactNode {
  const { stats, samples, statsFailure } = useTopic();
  if (!stats) return <p className="muted">{topic.absent.stats ?? statsFailure?.message ?? 'Loading figures…'}</p>;
  const { autoScale } = stats;
  return (
    <>
      <Section title="Messages in per second">
        <div className="rate-chart">
          <RateChart samples={samples} part={part?.id} />
        </div>
      </Section>
      <Backlogs stats={stats} part={part} />
      {autoScale && (
        <Section
          title="Auto-scaling"
          aside={<Badge tone={autoScale.enabled ? 'good' : 'neutral'}>{autoScale.enabled ? 'on' : 'off'}</Badge>}
        >
          <div className="small">
            <Facts>
              {autoScale.settings.map(([label, value], index) => (
                <Fact key={index} label={label}>
                  {value}
                </Fact>
              ))}
            </Facts>
          </div>
        </Section>
      )}
    </>
  );
}

/** The selected part, or with none selected the whole topic. */
export function Inspector(props: InspectorProps): ReactNode {
  const { connection, topic, layout, isPast, selected, onSelect } = props;
  const { partActions } = useSlots();
  const part = layout.parts.find(({ id }) => id === selected);
  const noun = capitalised(topic.partNoun);
  return (
    <aside className="side-pane" aria-label="Inspector">
      <header className="row">
        <h2>{part ? `${noun} ${part.id}` : `All ${topic.partNoun}s`}</h2>
        {part && <Badge tone={STATE_TONES[stateOf(part)] ?? 'neutral'}>{stateOf(part)}</Badge>}
        <span className="grow" />
        {part && <IconButton icon={X} label="Clear the selection" onClick={() => onSelect(undefined)} />}
      </header>
      {part ? <PartFacts {...props} part={part} /> : <LayoutFacts {...props} />}
      {part?.legacy && <p className="muted">It was a classic topic before the migration, so any key can be in it.</p>}
      {part?.pruned && (
        <p className="muted">The broker has removed it with its messages. Weir remembers where it was.</p>
      )}
      {isPast && (
        <p className="muted">
          As it was at epoch {layout.epoch}
          {selected !== undefined && !part && `, before ${topic.partNoun} ${selected} was created`}. Figures and actions
          belong to the present.
        </p>
      )}
      {part && !part.pruned && !isPast && (
        <div className="row wrap">
          {partActions.map((PartAction, index) => (
            <PartAction key={index} connection={connection} topic={topic} part={part} />
          ))}
        </div>
      )}
      {!part?.pruned && !isPast && <Figures topic={topic} part={part} />}
    </aside>
  );
}
