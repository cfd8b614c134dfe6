import type { ReactNode } from 'react';
import type { DecodingOverride } from '../../../shared/model/schema.ts';
import { engine } from '../../state/engine.ts';
import { useCall } from '../../state/tasks.ts';
import { useTopic } from '../../state/topic.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Section } from '../../ui/facts.tsx';
import { FailureNotice } from '../../ui/states.tsx';
import { StoredBytes, VisibleText } from '../../ui/stored.tsx';
import type { TopicProps } from '../../views/props.ts';
import { ChainChooser } from './chain-chooser.tsx';
import { Suggestions } from './suggestions.tsx';

function Preview({ connection, topic, revision }: TopicProps & { revision: number }): ReactNode {
  const { value, failure } = useCall(
    'messages.page',
    { connection, topic: topic.name, from: 'latest', direction: 'older', limit: 1 },
    revision,
  );
  const row = value?.rows[0];
  if (failure) return <FailureNotice failure={failure} />;
  if (!row) return null;
  return (
    <Section title="The newest value">
      <p className="mono decoded-preview">
        {row.decodedValue === undefined ? (
          <StoredBytes bytes={row.value} limit={400} />
        ) : (
          <VisibleText text={row.decodedValue} limit={400} />
        )}
      </p>
      {row.decodeError !== undefined && <p className="danger-text small">{row.decodeError}</p>}
    </Section>
  );
}

export function DecodingPane({ connection, topic }: TopicProps): ReactNode {
  const words = useVocabulary();
  const input = { connection, topic: topic.name };
  const revision = useTopic((state) => state.decodingRevision);
  const { value: override, failure, retry } = useCall('decoding.get', input, revision);
  const save = async (changes: DecodingOverride): Promise<void> => {
    const next = { ...override, ...changes };
    await engine.call('decoding.set', { ...input, override: (next.key ?? next.value) ? next : null });
    useTopic.setState(({ decodingRevision }) => ({ decodingRevision: decodingRevision + 1 }));
  };
  return (
    <aside className="side-pane" aria-label="Decoding">
      <header className="row">
        <h2>Decoding</h2>
      </header>
      <p className="muted">
        Each message is decoded by its own schema version, unless you choose otherwise for this {words.topic}. The
        choice stays on this computer.
      </p>
      {failure && <FailureNotice failure={failure} onRetry={retry} />}
      {override !== undefined && (
        <>
          <Suggestions connection={connection} topic={topic} override={override} revision={revision} save={save} />
          <ChainChooser side="key" choice={override?.key} save={(key) => save({ key })} />
          <ChainChooser side="value" choice={override?.value} save={(value) => save({ value })} />
          <Preview connection={connection} topic={topic} revision={revision} />
        </>
      )}
    </aside>
  );
}
