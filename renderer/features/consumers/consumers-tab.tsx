import './consumers.css';
import { Users } from 'lucide-react';
import type { ReactNode } from 'react';
import { isUnmeasured } from '../../../shared/model/backlog.ts';
import type { ConsumersUpdate, SubscriptionPosition, Subscription } from '../../../shared/model/consumers.ts';
import { listingGaps, missingFrom } from '../../../shared/model/consumers.ts';
import type { Cursor } from '../../../shared/model/message.ts';
import { useChangesMade } from '../../state/jobs.ts';
import { openTab, setParams, useRoute } from '../../state/navigation.ts';
import { useCall } from '../../state/tasks.ts';
import { keepCurrent, useStream } from '../../state/use-stream.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Incomplete } from '../../ui/backlog.tsx';
import { Button } from '../../ui/button.tsx';
import { DataGrid } from '../../ui/data-grid.tsx';
import { counted } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { useSettled } from '../../ui/hooks.ts';
import { TextInput } from '../../ui/inputs.tsx';
import { Age } from '../../ui/sampled.tsx';
import { Empty, Failed, FailureNotice, Loading, Notice, Unsupported } from '../../ui/states.tsx';
import type { TopicProps } from '../../views/props.ts';
import { FIGURE_COLUMNS, nameColumn } from './columns.tsx';
import { NextMessages } from './next-messages.tsx';
import { PositionGraph } from './position-graph.tsx';
import { SubscriptionDetail } from './subscription-detail.tsx';

const ROW_HEIGHT = 28;
/** Finding a position takes reads of its own, so it is renewed less often than the backlog. */
const STANDING_EVERY_MS = 15_000;

function showMessages(cursor: Cursor, about: string, instance?: string): void {
  openTab('messages', { order: 'oldest', cursor: JSON.stringify(cursor), instance, about });
}

function Pasted({ connection, topic, text }: TopicProps & { text: string }): ReactNode {
  const { value, failure, retry } = useCall('checkpoint.read', { connection, topic: topic.name, text });
  if (failure) return <FailureNotice failure={failure} onRetry={retry} />;
  if (!value) return <Loading what="Finding that place" />;
  const { kind, unit, parts, cursor, unknownParts } = value;
  const total = parts.reduce((sum, { backlog }) => sum + backlog, 0);
  return (
    <>
      <div className="row positions-head">
        <h2 className="caption">{kind}</h2>
        <span className="grow muted">{counted(total, unit)} after it</span>
        <Button onClick={() => showMessages(cursor, `What lies after the ${kind} starts at the selected message.`)}>
          Show what follows
        </Button>
      </div>
      {unknownParts.length > 0 && (
        <Notice tone="warning">
          It names {topic.partNoun} {unknownParts.join(', ')}, which this {topic.vocabulary.topic} does not have. It is
          old, or of another {topic.vocabulary.topic}.
        </Notice>
      )}
      <PositionGraph
        topic={topic}
        unit={unit}
        parts={parts.map(({ id, backlog, position }) => ({
          id,
          backlog,
          waitingFor: [],
          at: position ? `after ${position}` : undefined,
        }))}
      />
    </>
  );
}

function Positions({
  connection,
  topic,
  subscription,
  subscriptionPosition,
  instance,
}: TopicProps & {
  instance: string | undefined;
  subscription: Subscription;
  subscriptionPosition: SubscriptionPosition | undefined;
}): ReactNode {
  const words = useVocabulary();
  const { part } = useRoute().params ?? {};
  const { name, unit, parts, backlog } = subscription;
  const missing = missingFrom(subscription);
  const unread = parts.find((own) => own.missing)?.backlogEstimate;
  const about = `What ${name} gets next starts at the selected message. ${subscriptionPosition?.approximate ? `This is approximate. ${subscriptionPosition.approximate}` : ''}`;
  const placed = parts.map((own) => {
    const next = subscriptionPosition?.oldest[own.id]?.position;
    return { ...own, at: next && `${subscriptionPosition?.approximate ? 'near' : 'at'} ${next}` };
  });
  return (
    <>
      <div className="row positions-head">
        <h2 className="caption">{capitalised(words.cursor)}</h2>
        <span className="grow ellipsis muted">{name}</span>
        <Button
          disabled={!subscriptionPosition || (backlog === 0 && missing.length === 0)}
          onClick={() => subscriptionPosition && showMessages(subscriptionPosition.cursor, about, instance)}
        >
          Show next messages
        </Button>
      </div>
      {missing.length > 0 && (
        <Notice tone="warning">
          <strong>{name}</strong> {unread ? `has no ${words.cursor} in` : 'is missing from'} {topic.partNoun}{' '}
          {missing.join(', ')}.{' '}
          {unread?.reason ?? 'What is written there is not in its backlog, and is not kept for it.'}
        </Notice>
      )}
      {topic.onePart ? (
        <NextMessages
          connection={connection}
          topic={topic}
          subscriptionPosition={subscriptionPosition}
          backlog={backlog}
        />
      ) : (
        <PositionGraph
          topic={topic}
          parts={placed}
          unit={unit}
          selected={part}
          onSelect={(id) => setParams({ part: id })}
        />
      )}
    </>
  );
}

function Consumers({ connection, topic }: TopicProps): ReactNode {
  const words = useVocabulary();
  const { params = {} } = useRoute();
  const changes = useChangesMade((state) => state.revision);
  const { value, failure, retry } = useStream(
    'consumers.watch',
    { connection, topic: topic.name },
    keepCurrent<ConsumersUpdate>,
    changes,
  );
  const pasted = useSettled(params.pasted?.trim() ?? '', 150);
  const { current: update, stale } = value ?? {};
  const all = update?.subscriptions.toSorted((one, other) => one.name.localeCompare(other.name)) ?? [];
  const selected = pasted ? undefined : (all.find(({ name }) => name === params.subscription) ?? all[0]);
  const subscriptionPosition = useCall(
    'consumers.position',
    selected && !selected.parts.some(isUnmeasured)
      ? { connection, topic: topic.name, subscription: selected.name }
      : null,
    changes + Math.floor((update?.sampledAt ?? 0) / STANDING_EVERY_MS),
  );
  if (failure)
    return <Failed title={`Weir cannot list the ${words.subscription}s`} failure={failure} onRetry={retry} />;
  if (!update)
    return stale ? (
      <Failed title={`Weir cannot list the ${words.subscription}s`} failure={stale} />
    ) : (
      <Loading what={`Asking for the ${words.subscription}s`} />
    );
  return (
    <>
      <div className="pane">
        <div className="toolbar">
          <span className="grow muted">
            {counted(all.length, `${words.subscription}s`)}, sampled <Age since={update.sampledAt} /> ago
          </span>
          {topic.absent.checkpoints === null && (
            <TextInput
              mono
              label="Checkpoint or MessageId"
              placeholder="Paste a Checkpoint or MessageId"
              width={270}
              value={params.pasted ?? ''}
              onChange={(text) => setParams({ pasted: text })}
            />
          )}
        </div>
        {stale && (
          <Notice tone="warning">
            <strong>Stale.</strong> {stale.message}
          </Notice>
        )}
        {update.isNewTopic && (
          <Notice tone="info">
            {topic.shortName} is new: it has been deleted and created again since Weir last looked. Its history starts
            now.
          </Notice>
        )}
        <Incomplete gaps={listingGaps(update)} />
        {all.length > 0 && (
          <div className="consumer-list" style={{ height: (all.length + 1) * ROW_HEIGHT + 1 }}>
            <DataGrid
              label={`${capitalised(words.subscription)}s`}
              columns={[nameColumn(words), ...FIGURE_COLUMNS]}
              count={all.length}
              rowAt={(index) => all[index]}
              active={selected ? all.indexOf(selected) : -1}
              onActiveChange={(index) => setParams({ subscription: all[index]?.name, pasted: undefined })}
            />
          </div>
        )}
        {subscriptionPosition.failure && (
          <FailureNotice failure={subscriptionPosition.failure} onRetry={subscriptionPosition.retry} />
        )}
        {selected && (
          <Positions
            connection={connection}
            topic={topic}
            subscription={selected}
            subscriptionPosition={subscriptionPosition.value}
            instance={update.instance ?? undefined}
          />
        )}
        {pasted && <Pasted connection={connection} topic={topic} text={pasted} />}
        {!selected && !pasted && (
          <Empty
            icon={Users}
            title={update.holes.length > 0 ? `No ${words.subscription} could be seen` : `No ${words.subscription}s`}
          >
            {update.holes.length === 0 && `The broker keeps no ${words.cursor} for anyone on this ${words.topic}.`}
          </Empty>
        )}
      </div>
      {selected && (
        <SubscriptionDetail
          connection={connection}
          topic={topic}
          subscription={selected}
          update={update}
          subscriptionPosition={subscriptionPosition.value}
          part={params.part}
        />
      )}
    </>
  );
}

export function ConsumersTab(props: TopicProps): ReactNode {
  const words = useVocabulary();
  const reason = props.topic.absent.positions;
  return reason === null ? (
    <Consumers {...props} />
  ) : (
    <Unsupported title={`This ${words.topic} has no consumer positions`} reason={reason} />
  );
}
