import type { ReactNode } from 'react';
import type { EvidenceView, Finding } from '../../../shared/model/finding.ts';
import { byPublishTime } from '../../../shared/model/message.ts';
import type { Vocabulary } from '../../../shared/model/vocabulary.ts';
import type { Route } from '../../state/navigation.ts';
import { useCall } from '../../state/tasks.ts';
import { Fact, Facts } from '../../ui/facts.tsx';
import { ShownKey, StoredBytes, VisibleText } from '../../ui/stored.tsx';

const SHOWN_CHARACTERS = 300;

export interface FindingProps {
  connection: string;
  finding: Finding;
}

function placeOf(view: EvidenceView, topic: string, words: Vocabulary): [label: string, place: Route] {
  switch (view.kind) {
    case 'subscription':
      return [
        `Show the ${words.subscription}`,
        { topic, tab: 'consumers', params: { subscription: view.subscription } },
      ];
    case 'part':
      return ['Show the layout', { topic, tab: 'parts', params: { part: view.part } }];
    case 'keys':
      return ['Show the keys', { topic, tab: 'keys', params: { show: 'resurrecting' } }];
    case 'key-load':
      return ['Show the busiest keys', { topic, tab: 'keys', params: { view: 'load' } }];
    case 'transactions':
      return ['Show the transaction', { topic, tab: 'transactions' }];
    case 'letters':
      return ['Review the letters', { page: 'letters', params: { queue: topic } }];
    case 'details':
      return [`Show the ${words.topic}`, { topic, tab: 'overview' }];
  }
}

export function viewOf({ connection, finding }: FindingProps, words: Vocabulary): { label: string; route: Route } {
  const [label, place] = placeOf(finding.view, finding.topic, words);
  return { label, route: { connection, ...place } };
}

/** Read only now, since the watch itself reads no message of a topic that is not open. */
function StuckMessage({ connection, finding: { topic, subject, position: known } }: FindingProps): ReactNode {
  const subscriptionPosition = useCall(
    'consumers.position',
    known || subject === null ? null : { connection, topic, subscription: subject },
  );
  const [oldest] = Object.values(subscriptionPosition.value?.oldest ?? {}).sort(byPublishTime);
  const position = known ?? oldest?.position;
  const { value: message, failure = subscriptionPosition.failure } = useCall(
    'messages.get',
    position ? { connection, topic, position } : null,
  );
  if (failure) return <Fact label="Its oldest message">{failure.message}</Fact>;
  if (!message) return null;
  return (
    <>
      <Fact label="Its oldest message" mono>
        {known ? undefined : position}
      </Fact>
      <Fact label="Key" mono>
        <ShownKey of={message} limit={SHOWN_CHARACTERS} />
      </Fact>
      <Fact label="Value" mono>
        {message.decodedValue === undefined ? (
          <StoredBytes bytes={message.value} limit={SHOWN_CHARACTERS} />
        ) : (
          <VisibleText text={message.decodedValue} limit={SHOWN_CHARACTERS} />
        )}
      </Fact>
    </>
  );
}

export function Evidence(props: FindingProps): ReactNode {
  const { evidence, keys = [], decodedKeys, code } = props.finding;
  return (
    <div className="evidence" role="group" aria-label="Evidence">
      <Facts>
        {keys.map((key, index) => (
          <Fact key={index} label="Key" mono>
            <ShownKey of={{ key, decodedKey: decodedKeys?.[index] ?? undefined }} limit={SHOWN_CHARACTERS} />
          </Fact>
        ))}
        {evidence.map(([label, value], index) => (
          <Fact key={index} label={label}>
            {value}
          </Fact>
        ))}
        {code === 'consumer-stalled' && <StuckMessage {...props} />}
      </Facts>
    </div>
  );
}
