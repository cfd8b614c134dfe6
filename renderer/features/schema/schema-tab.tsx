import './schema.css';
import { Braces } from 'lucide-react';
import { useMemo, useState } from 'react';
import type { ReactNode } from 'react';
import type { SchemaVersion } from '../../../shared/model/schema.ts';
import { useTimeZone } from '../../state/settings.ts';
import { useCall } from '../../state/tasks.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Badge, Fact, Facts, Section } from '../../ui/facts.tsx';
import { counted } from '../../ui/format.ts';
import { Select } from '../../ui/inputs.tsx';
import { Empty, Failed, Loading, Unsupported } from '../../ui/states.tsx';
import { VisibleText } from '../../ui/stored.tsx';
import { formatSecond } from '../../ui/time.ts';
import { DiffView } from '../../views/diff/diff-view.tsx';
import { diffLines } from '../../views/diff/diff.ts';
import type { TopicProps } from '../../views/props.ts';
import { DecodingPane } from './decoding-pane.tsx';

function Versions({ versions, latest }: { versions: SchemaVersion[]; latest: SchemaVersion }): ReactNode {
  const zone = useTimeZone();
  const [choice, choose] = useState<{ shown: string; base?: string }>({ shown: latest.version });
  const shown = versions.find(({ version }) => version === choice.shown) ?? latest;
  const base =
    choice.base === undefined
      ? versions[versions.indexOf(shown) - 1]
      : versions.find(({ version }) => version === choice.base);
  const lines = useMemo(() => diffLines((base ?? shown).definition, shown.definition), [base, shown]);
  const changed = Object.groupBy(lines, ({ change }) => change);
  const options = versions.toReversed().map(({ version }) => [version, `Version ${version}`] as const);
  const properties = Object.entries(shown.properties);
  return (
    <>
      <div className="toolbar">
        <Select
          label="Version"
          value={shown.version}
          options={options}
          onChange={(version) => choose({ shown: version })}
        />
        {versions.length > 1 && (
          <Select
            label="Compare with"
            prefix="Compare with"
            value={base?.version ?? ''}
            options={[['', 'Nothing'], ...options.filter(([version]) => version !== shown.version)]}
            onChange={(version) => choose({ shown: shown.version, base: version })}
          />
        )}
        <span className="grow muted">
          {base && `${counted(changed.added?.length ?? 0, 'lines')} added, ${changed.removed?.length ?? 0} removed`}
        </span>
        {shown.createdAt !== null && <span className="muted">Registered {formatSecond(shown.createdAt, zone)}</span>}
        <Badge tone="info">{base && base.type !== shown.type ? `${base.type} → ${shown.type}` : shown.type}</Badge>
      </div>
      {shown.definition === '' && !base?.definition ? (
        <Empty icon={Braces} title={shown.type}>
          A primitive schema has no definition.
        </Empty>
      ) : (
        <DiffView label="Definition" lines={lines} />
      )}
      {properties.length > 0 && (
        <div className="schema-properties">
          <Section level={2} title="Properties">
            <Facts>
              {properties.map(([name, value]) => (
                <Fact key={name} label={name} mono>
                  <VisibleText text={value} limit={500} />
                </Fact>
              ))}
            </Facts>
          </Section>
        </div>
      )}
    </>
  );
}

function Schemas({ connection, topic }: TopicProps): ReactNode {
  const words = useVocabulary();
  const reason = topic.absent.schemas;
  const { value, failure, retry } = useCall('schemas.list', reason === null ? { connection, topic: topic.name } : null);
  if (reason !== null) return <Unsupported title="Schemas are not available here" reason={reason} />;
  if (failure) return <Failed title="Weir cannot read the schemas" failure={failure} onRetry={retry} />;
  if (!value) return <Loading what="Loading schemas" />;
  const latest = value.at(-1);
  if (latest) return <Versions versions={value} latest={latest} />;
  return (
    <Empty icon={Braces} title={`This ${words.topic} has no schema`}>
      Its messages are shown as JSON, text or bytes. If they are in a binary format, choose it on the right.
    </Empty>
  );
}

export function SchemaTab(props: TopicProps): ReactNode {
  return (
    <>
      <div className="pane">
        <Schemas {...props} />
      </div>
      <DecodingPane {...props} />
    </>
  );
}
