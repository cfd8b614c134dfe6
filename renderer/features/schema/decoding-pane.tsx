import type { ReactNode } from 'react';
import type { DecodingOverride, PrimitiveType } from '../../../shared/model/schema.ts';
import { engine, shell } from '../../state/engine.ts';
import { useCall, useSubmit } from '../../state/tasks.ts';
import { useTopic } from '../../state/topic.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Button } from '../../ui/button.tsx';
import { Section } from '../../ui/facts.tsx';
import { Select } from '../../ui/inputs.tsx';
import { FailureNotice } from '../../ui/states.tsx';
import { StoredBytes, VisibleText } from '../../ui/stored.tsx';
import type { TopicProps } from '../../views/props.ts';

type Spec = DecodingOverride['value'];

const PRIMITIVES: Record<PrimitiveType, string> = {
  string: 'String',
  boolean: 'Boolean',
  int8: '8-bit integer',
  int16: '16-bit integer',
  int32: '32-bit integer',
  int64: '64-bit integer',
  float: 'Float',
  double: 'Double',
  date: 'Date',
  time: 'Time',
  timestamp: 'Timestamp',
  instant: 'Instant',
  'local-date': 'Local date',
  'local-time': 'Local time',
  'local-date-time': 'Local date and time',
};
const CHOICES = [
  ['schema', 'By its schema'],
  ['bytes', 'As stored, not decoded'],
  ['json', 'JSON'],
  ['avro', 'Avro, from a file…'],
  ['protobuf', 'Protobuf, from a file…'],
  ...Object.entries(PRIMITIVES),
] as const;
const FILES = {
  avro: { title: 'Choose an Avro schema', extensions: ['avsc', 'json'] },
  protobuf: { title: 'Choose a .proto or descriptor file', extensions: ['proto', 'desc', 'pb', 'binpb', 'protoset'] },
};

function isPrimitive(choice: string): choice is PrimitiveType {
  return Object.hasOwn(PRIMITIVES, choice);
}

function SpecChooser({
  side,
  spec,
  save,
}: {
  side: string;
  spec: Spec;
  save: (spec: Spec) => Promise<void>;
}): ReactNode {
  const { failure, submit } = useSubmit();
  // Without the chosen type, so that choosing another does not ask again.
  const types = useCall('decoding.types', spec?.format === 'protobuf' ? { spec: { ...spec, messageType: '' } } : null);
  const messageTypes = types.value ?? [];
  const choose = async (choice: string): Promise<void> => {
    if (isPrimitive(choice)) return save({ format: 'primitive', type: choice });
    if (choice === 'bytes' || choice === 'json') return save({ format: choice });
    if (choice !== 'avro' && choice !== 'protobuf') return save(undefined);
    const file = await shell('chooseFile', FILES[choice]);
    if (file === null) return undefined;
    const loaded = await engine.call('decoding.load', { format: choice, file });
    return save(
      loaded.spec.format === 'protobuf'
        ? { ...loaded.spec, messageType: loaded.spec.messageType || (loaded.messageTypes[0] ?? '') }
        : loaded.spec,
    );
  };
  const chosen = spec?.format === 'primitive' ? spec.type : (spec?.format ?? 'schema');
  return (
    <Section title={side}>
      <div className="field">
        <Select
          label={`Decode the ${side.toLowerCase()}`}
          value={chosen}
          options={CHOICES}
          onChange={(choice) => submit(() => choose(choice))}
        />
        {spec?.format === 'protobuf' && (
          <Select
            label={`Message type of the ${side.toLowerCase()}`}
            value={spec.messageType}
            options={[...new Set([...messageTypes, spec.messageType])].map((type) => [type, type])}
            onChange={(messageType) => submit(() => save({ ...spec, messageType }))}
          />
        )}
        {(chosen === 'avro' || chosen === 'protobuf') && (
          <Button onClick={() => submit(() => choose(chosen))}>Choose another file…</Button>
        )}
        {failure && <FailureNotice failure={failure} />}
        {types.failure && <FailureNotice failure={types.failure} onRetry={types.retry} />}
      </div>
    </Section>
  );
}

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
          <SpecChooser side="Key" spec={override?.key} save={(key) => save({ key })} />
          <SpecChooser side="Value" spec={override?.value} save={(value) => save({ value })} />
          <Preview connection={connection} topic={topic} revision={revision} />
        </>
      )}
    </aside>
  );
}
