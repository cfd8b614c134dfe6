import './topic-page.css';
import { Copy } from 'lucide-react';
import { useEffect } from 'react';
import type { ReactNode } from 'react';
import type { Load, LoadName } from '../../shared/model/stats.ts';
import { TopicFindings } from '../features/findings/marks.tsx';
import { useActions } from '../state/actions.ts';
import type { Action } from '../state/actions.ts';
import { useConnections } from '../state/connections.ts';
import { openTab, useRoute } from '../state/navigation.ts';
import { copyText } from '../state/settings.ts';
import { useAttempt, useCall } from '../state/tasks.ts';
import { useTopic, watchTopic } from '../state/topic.ts';
import { useVocabulary } from '../state/vocabulary.ts';
import { ErrorBoundary } from '../ui/boundary.tsx';
import { IconButton } from '../ui/button.tsx';
import { Badge } from '../ui/facts.tsx';
import { formatRate, formatSize } from '../ui/format.ts';
import { capitalised } from '../../shared/model/vocabulary.ts';
import { Unknown } from '../ui/sampled.tsx';
import { Failed, Loading, Notice } from '../ui/states.tsx';
import { Tabs } from '../ui/tabs.tsx';
import type { TopicProps } from '../views/props.ts';
import { TOPIC_TABS } from './registry.ts';
import { TopicMenu } from './topic-menu.tsx';

interface FigureProps {
  label: string;
  load: Load;
  name: LoadName;
  format: (value: number) => string;
}

function Figure({ label, load, name, format }: FigureProps): ReactNode {
  const value = load[name];
  return (
    <span className="muted figure">
      {label} {value === null ? <Unknown why={load.unknown?.[name]} /> : <strong>{format(value)}</strong>}
    </span>
  );
}

function Figures(): ReactNode {
  const stats = useTopic((state) => state.stats);
  if (!stats) return null;
  const perSecond = (rate: number): string => `${formatRate(rate)} msg/s`;
  return (
    <div className="row topic-figures">
      <Figure label="in" load={stats} name="messagesInPerSecond" format={perSecond} />
      <Figure label="out" load={stats} name="messagesOutPerSecond" format={perSecond} />
      <Figure label="stored" load={stats} name="sizeBytes" format={formatSize} />
    </div>
  );
}

function StaleNotice(): ReactNode {
  const offline = useConnections(({ status }) => (status?.state === 'offline' ? status.failure : null));
  const stale = useTopic((state) => state.stale) ?? offline;
  if (!stale) return null;
  return (
    <div className="topic-notice">
      <Notice tone="warning">
        <strong>Stale.</strong> This is what Weir last saw; it is reconnecting.{' '}
        <span className="muted">{stale.message}</span>
      </Notice>
    </div>
  );
}

function OpenTopic({ connection, topic, reopen }: TopicProps & { reopen: () => void }): ReactNode {
  const words = useVocabulary();
  const route = useRoute();
  const [attempt, retry] = useAttempt();
  useEffect(() => watchTopic(connection, topic), [connection, topic, attempt]);
  const failure = useTopic((state) => state.failure);
  const tabs = TOPIC_TABS.filter(({ offered }) => offered?.(topic) ?? true);
  const tab = tabs.find(({ id }) => id === route.tab) ?? tabs[0];
  useActions(
    tabs.map(({ id, label }, index): Action => ({
      id: `tab.${index}`,
      label: `Show ${label(topic).toLowerCase()}`,
      menu: 'Go',
      shortcut: index < 9 ? `Mod+${index + 1}` : undefined,
      run: () => openTab(id),
    })),
  );
  if (failure) {
    // A new topic of the name can be of another kind, so it is described afresh.
    const onRetry = failure.code === 'TOPIC_NOT_FOUND' ? reopen : retry;
    return <Failed level={1} title={`Weir cannot follow this ${words.topic}`} failure={failure} onRetry={onRetry} />;
  }
  if (!tab) return null;
  return (
    <>
      <header className="row topic-head">
        <h1>{topic.shortName}</h1>
        <Badge>{topic.kind}</Badge>
        {topic.name !== topic.shortName && <span className="mono muted ellipsis full-name">{topic.name}</span>}
        <IconButton icon={Copy} label={`Copy the ${words.topic}'s name`} onClick={() => copyText(topic.name, 'name')} />
        <div className="row topic-tools">
          <Figures />
          <TopicMenu connection={connection} topic={topic} />
        </div>
      </header>
      <Tabs
        label={capitalised(words.topic)}
        tabs={tabs.map(({ id, label }) => [id, label(topic)])}
        selected={tab.id}
        onSelect={openTab}
      />
      <StaleNotice />
      <TopicFindings connection={connection} topic={topic.name} />
      <div className="split" role="tabpanel" aria-label={tab.label(topic)}>
        <ErrorBoundary key={tab.id}>
          <tab.View connection={connection} topic={topic} />
        </ErrorBoundary>
      </div>
    </>
  );
}

interface NamedTopic {
  connection: string;
  name: string;
}

function DescribedTopic({ connection, name, reopen }: NamedTopic & { reopen: () => void }): ReactNode {
  const { value, failure, retry } = useCall('topic.describe', { connection, topic: name });
  if (failure) return <Failed level={1} title={`Weir cannot open ${name}`} failure={failure} onRetry={retry} />;
  return value ? (
    <OpenTopic connection={connection} topic={value} reopen={reopen} />
  ) : (
    <Loading what={`Opening ${name}`} />
  );
}

export function TopicPage(props: NamedTopic): ReactNode {
  const [attempt, reopen] = useAttempt();
  return <DescribedTopic key={attempt} {...props} reopen={reopen} />;
}
