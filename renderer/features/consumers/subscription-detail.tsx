import type { ReactNode } from 'react';
import { secondsToCatchUp } from '../../../shared/model/consumers.ts';
import type { ConsumersUpdate, Member, SubscriptionPosition, Subscription } from '../../../shared/model/consumers.ts';
import { useActions } from '../../state/actions.ts';
import { useTimeZone } from '../../state/settings.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Button } from '../../ui/button.tsx';
import { deferred } from '../../ui/deferred.tsx';
import { showDialog } from '../../ui/dialog.tsx';
import { Fact, Facts, Section } from '../../ui/facts.tsx';
import { counted, formatDuration, formatRate, listParts } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Reason } from '../../ui/reason.tsx';
import { Age } from '../../ui/sampled.tsx';
import { VisibleText } from '../../ui/stored.tsx';
import { formatSecond } from '../../ui/time.ts';
import type { TopicProps } from '../../views/props.ts';
import { PauseDialog, ResetDialog, RestoreDialog, ResumeDialog, SkipDialog } from './move-dialogs.tsx';

const HistoryChart = deferred(async () => (await import('../../views/history-chart.tsx')).HistoryChart);
const MAX_MEMBERS = 200;

interface SubscriptionDetailProps extends TopicProps {
  subscription: Subscription;
  update: ConsumersUpdate;
  subscriptionPosition: SubscriptionPosition | undefined;
  part: string | undefined;
}

function describeCatchUp(seconds: number | null): string {
  if (seconds === null) return 'measuring';
  return seconds === Infinity ? 'not gaining' : `about ${formatDuration(seconds)}`;
}

function MemberLine({
  member: { name, address, parts, unacknowledged },
  noun,
}: {
  member: Member;
  /** Null where the topic is one part, so that nothing is assigned. */
  noun: string | null;
}): ReactNode {
  const assigned =
    parts.length === 0 ? 'nothing assigned' : `${noun}${parts.length > 1 ? 's' : ''} ${listParts(parts)}`;
  return (
    <div className="member">
      <div className="row">
        <span className="grow">
          <VisibleText text={name} limit={200} />
        </span>
        <span className="mono muted">{address}</span>
      </div>
      <div className="muted small">
        {[noun && assigned, unacknowledged !== null && `${counted(unacknowledged, 'messages')} unacknowledged`]
          .filter(Boolean)
          .join(', ')}
      </div>
    </div>
  );
}

export function SubscriptionDetail({
  connection,
  topic,
  subscription,
  update,
  subscriptionPosition,
  part,
}: SubscriptionDetailProps): ReactNode {
  const words = useVocabulary();
  const { name, type, backlog, unit, unacknowledged, members } = subscription;
  const { pausedUntil, membersUnknown, backlogEstimate, backlogUnknown } = subscription;
  const zone = useTimeZone();
  const history = (Object.hasOwn(update.history, name) ? update.history[name] : undefined) ?? [];
  const times = Object.values(subscriptionPosition?.oldest ?? {}).flatMap(({ publishedAt }) => publishedAt ?? []);
  const oldest = Math.min(...times.map(Date.parse));
  const props = { connection, topic, subscription: name };
  const noSkip = topic.absent.reset ?? update.absent.skip;
  const changes = [
    {
      id: 'reset',
      label: 'Reset…',
      absent: topic.absent.reset,
      dialog: <ResetDialog {...props} noMessage={update.absent.toMessage} />,
    },
    {
      id: 'skip',
      label: 'Skip one…',
      absent: noSkip,
      dialog: (
        <SkipDialog
          {...props}
          position={part === undefined ? undefined : subscriptionPosition?.oldest[part]?.position}
        />
      ),
    },
    { id: 'restore', label: 'Restore…', absent: topic.absent.reset, dialog: <RestoreDialog {...props} /> },
  ];
  if (topic.absent.pause === null) {
    changes.push(
      pausedUntil === undefined
        ? { id: 'pause', label: 'Pause…', absent: null, dialog: <PauseDialog {...props} /> }
        : { id: 'pause', label: 'Resume…', absent: null, dialog: <ResumeDialog {...props} /> },
    );
  }
  useActions(
    changes.map(({ id, label, absent, dialog }) => ({
      id: `consumer.${id}`,
      label: label.replace('…', `: ${name}…`),
      menu: 'Topic',
      enabled: absent === null,
      run: () => showDialog(dialog),
    })),
  );
  return (
    <aside className="side-pane consumer-detail" aria-label={capitalised(words.subscription)}>
      <header className="row">
        <h2 className="ellipsis">
          <VisibleText text={name} limit={200} />
        </h2>
      </header>
      <Facts>
        <Fact label="Type">{type}</Fact>
        <Fact label={`Paused until (${zone})`}>{pausedUntil && formatSecond(Date.parse(pausedUntil), zone)}</Fact>
        <Fact label="Unacknowledged">{unacknowledged === null ? null : counted(unacknowledged, 'messages')}</Fact>
        <Fact label="Oldest waiting">
          {backlog === 0 ? (
            'none'
          ) : oldest === Infinity ? null : (
            <>
              {subscriptionPosition?.approximate && 'about '}
              <Age since={oldest} /> old
            </>
          )}
        </Fact>
        <Fact label="Time to catch up">
          {backlog === 0 ? undefined : backlog === null ? null : describeCatchUp(secondsToCatchUp(history))}
        </Fact>
        {subscription.facts?.map(([label, value]) => (
          <Fact key={label} label={label}>
            <VisibleText text={value} limit={1000} />
          </Fact>
        ))}
      </Facts>
      {backlogUnknown && <Reason className="muted" text={backlogUnknown} />}
      <div className="row wrap">
        {changes.map(({ id, label, absent, dialog }) => (
          <Button key={id} disabled={absent !== null} title={absent ?? undefined} onClick={() => showDialog(dialog)}>
            {label}
          </Button>
        ))}
      </div>
      <Section
        title="Backlog"
        aside={
          backlogEstimate && (
            <span className="muted small" title={backlogEstimate.reason}>
              {backlogEstimate.bound}
            </span>
          )
        }
      >
        <HistoryChart
          tone="warning"
          points={history.map((sample) => ({ at: sample.at, value: sample.backlog }))}
          format={(value) => counted(value, unit)}
        />
      </Section>
      <Section title="Messages out per second">
        <HistoryChart
          tone="accent"
          points={history.map((sample) => ({ at: sample.at, value: sample.messagesOutPerSecond }))}
          format={formatRate}
        />
      </Section>
      <Section title="Members">
        {members.length === 0 && <p className="muted member">{membersUnknown ?? 'None is connected.'}</p>}
        {members.slice(0, MAX_MEMBERS).map((member, index) => (
          <MemberLine key={index} member={member} noun={topic.onePart ? null : topic.partNoun} />
        ))}
        {members.length > MAX_MEMBERS && <p className="muted">And {members.length - MAX_MEMBERS} more.</p>}
      </Section>
    </aside>
  );
}
