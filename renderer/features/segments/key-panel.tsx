import type { ReactNode } from 'react';
import type { KeyLocation } from '../../../shared/model/topic.ts';
import { useStateFor } from '../../state/input.ts';
import { openTab } from '../../state/navigation.ts';
import { useCall } from '../../state/tasks.ts';
import { Link } from '../../ui/button.tsx';
import { CoverageHoles, describeAbsence, verdictOf } from '../../ui/coverage.tsx';
import { counted, formatHash } from '../../ui/format.ts';
import { useSettled } from '../../ui/hooks.ts';
import { FailureNotice, Loading } from '../../ui/states.tsx';
import { MessageTable } from '../../views/messages/message-table.tsx';
import type { TopicProps } from '../../views/props.ts';

const NEWEST = 50;

/** Where a key lives, and its newest messages. */
export function KeyPanel(props: TopicProps & { messageKey: string; location: KeyLocation | null }): ReactNode {
  const { connection, topic, messageKey: key, location } = props;
  const [active, setActive] = useStateFor(key, -1);
  // Half a key matches nothing, so looking for it reads its parts to the very start.
  const isTyped = useSettled(key, 300) === key;
  const input = { connection, topic: topic.name, key, from: 'latest', direction: 'older', limit: NEWEST } as const;
  const { value: page, failure, retry } = useCall('messages.page', isTyped ? input : null);
  const open = (index: number): void => openTab('messages', { key, at: page?.rows[index]?.position });
  return (
    <section className="key-panel" aria-label="Key lineage">
      <header className="row">
        <strong className="mono ellipsis">{key}</strong>
        <span className="muted grow ellipsis">
          {location && `hash ${formatHash(location.hash)}, in ${location.parts.join(' → ')}. `}
          {topic.absent.keyRouting}
          {page &&
            ` ${page.more ? 'The newest' : `${verdictOf(page.coverage)}:`} ${counted(page.rows.length, 'messages')}.`}
        </span>
        <Link onClick={() => openTab('messages', { key })}>Browse this key</Link>
      </header>
      {failure && <FailureNotice failure={failure} onRetry={retry} />}
      {!page && !failure && <Loading what="Looking for its messages" />}
      {page && (
        <CoverageHoles
          coverage={page.coverage}
          includeUncommitted={() => openTab('messages', { key, uncommitted: 'yes' })}
          tryAgain={retry}
        />
      )}
      {page?.rows.length === 0 && (
        <p className="state muted">{describeAbsence(page.coverage, 'No message has this key.')}</p>
      )}
      {page && page.rows.length > 0 && (
        <MessageTable
          label="Messages of the key"
          partNoun={topic.partNoun}
          hideKey
          count={page.rows.length}
          entryAt={(index) => page.rows[index]}
          active={active}
          onActiveChange={setActive}
          onOpen={open}
        />
      )}
    </section>
  );
}
