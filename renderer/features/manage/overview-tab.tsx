import './manage.css';
import { Plus, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ProducerInfo, TopicOverview } from '../../../shared/model/management.ts';
import { openTab } from '../../state/navigation.ts';
import { useTimeZone } from '../../state/settings.ts';
import { useCall } from '../../state/tasks.ts';
import { useTopic } from '../../state/topic.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { BacklogAmount, Incomplete } from '../../ui/backlog.tsx';
import { Button, IconButton, Link } from '../../ui/button.tsx';
import { showDialog } from '../../ui/dialog.tsx';
import { Section } from '../../ui/facts.tsx';
import { formatDuration, formatRate } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { useNow } from '../../ui/hooks.ts';
import { Failed, Loading } from '../../ui/states.tsx';
import { formatSecond, formatTime } from '../../ui/time.ts';
import type { TopicProps } from '../../views/props.ts';
import { CreateSubscriptionDialog, DeleteSubscriptionDialog } from './dialogs.tsx';

const REFRESH_MS = 10_000;
const UNKNOWN = <span className="muted">unknown</span>;

function Policies({ overview: { policies, earliestRetained, incomplete } }: { overview: TopicOverview }): ReactNode {
  const zone = useTimeZone();
  return (
    <table className="plain-table policies">
      <tbody>
        {policies.map(({ name, value, note }) => (
          <tr key={name}>
            <th scope="row">{name}</th>
            <td title={value ?? undefined}>{value ?? UNKNOWN}</td>
            <td className="end muted" title={note ?? undefined}>
              {note}
            </td>
          </tr>
        ))}
        <tr>
          <th scope="row">Earliest retained</th>
          <td className="figure">
            {earliestRetained === null
              ? incomplete.length > 0
                ? UNKNOWN
                : 'No messages'
              : `${formatTime(earliestRetained, zone)} (${zone})`}
          </td>
          <td className="end">
            {earliestRetained !== null && (
              <Link onClick={() => openTab('messages', { order: 'oldest' })}>Browse from there</Link>
            )}
          </td>
        </tr>
      </tbody>
    </table>
  );
}

function Producers({ producers, partNoun }: { producers: ProducerInfo[]; partNoun: string }): ReactNode {
  const zone = useTimeZone();
  if (producers.length === 0) return <p className="muted">No producer is connected.</p>;
  const tellsParts = producers.some(({ parts }) => parts !== null);
  return (
    <table className="plain-table">
      <thead>
        <tr>
          {['Name', 'Address', 'Client', `Connected (${zone})`].map((heading) => (
            <th key={heading}>{heading}</th>
          ))}
          {tellsParts && <th>{capitalised(partNoun)}s</th>}
          <th className="end">Rate</th>
        </tr>
      </thead>
      <tbody>
        {producers.map(({ name, address, client, connectedSince, parts, messagesPerSecond }) => (
          <tr key={name}>
            <td className="mono" title={name}>
              {name}
            </td>
            <td className="mono">{address ?? UNKNOWN}</td>
            <td title={client ?? undefined}>{client ?? UNKNOWN}</td>
            <td className="figure">
              {connectedSince === null ? UNKNOWN : formatSecond(Date.parse(connectedSince), zone)}
            </td>
            {tellsParts && <td>{parts?.join(', ') ?? UNKNOWN}</td>}
            <td className="end figure">
              {messagesPerSecond === null ? UNKNOWN : `${formatRate(messagesPerSecond)} msg/s`}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Subscriptions(props: TopicProps): ReactNode {
  const words = useVocabulary();
  const stats = useTopic((state) => state.stats);
  const { subscriptions, holes = [] } = stats ?? {};
  const create = (
    <Button icon={Plus} onClick={() => showDialog(<CreateSubscriptionDialog {...props} />)}>
      Create…
    </Button>
  );
  return (
    <Section level={2} title={`${capitalised(words.subscription)}s`} aside={create}>
      {subscriptions?.length === 0 && holes.length === 0 && <p className="muted">No {words.subscription}s.</p>}
      <table className="plain-table">
        <tbody>
          {subscriptions
            ?.toSorted((left, right) => left.name.localeCompare(right.name))
            .map(({ name, type, unit, ...own }) => (
              <tr key={name}>
                <td className="mono">{name}</td>
                <td className="muted">{type && capitalised(type.toLowerCase())}</td>
                <td className="figure">
                  <BacklogAmount of={own} unit={unit} />
                  {own.backlog !== null && ' behind'}
                </td>
                <td className="end">
                  <IconButton
                    icon={Trash2}
                    label={`Delete ${name}`}
                    onClick={() => showDialog(<DeleteSubscriptionDialog {...props} subscription={name} />)}
                  />
                </td>
              </tr>
            ))}
        </tbody>
      </table>
    </Section>
  );
}

export function OverviewTab(props: TopicProps): ReactNode {
  const words = useVocabulary();
  const { connection, topic } = props;
  const now = useNow();
  const { value, failure, retry } = useCall(
    'topic.overview',
    { connection, topic: topic.name },
    Math.floor(now / REFRESH_MS),
  );
  if (!value) {
    return failure ? (
      <Failed title={`Weir cannot read the ${words.topic}'s details`} failure={failure} onRetry={retry} />
    ) : (
      <Loading what="Reading the policies" />
    );
  }
  const age = <span className="muted small">{formatDuration(Math.max(0, now - value.sampledAt) / 1000)} ago</span>;
  return (
    <div className="pane overview">
      <Incomplete gaps={value.incomplete} />
      <Section level={2} title="Policies in force" aside={age}>
        <Policies overview={value} />
      </Section>
      <Section level={2} title="Producers">
        {value.producers.length === 0 && value.incomplete.length > 0 ? (
          <p className="muted">None could be seen.</p>
        ) : (
          <Producers producers={value.producers} partNoun={topic.partNoun} />
        )}
      </Section>
      {topic.absent.subscriptionChanges === null && <Subscriptions {...props} />}
    </div>
  );
}
