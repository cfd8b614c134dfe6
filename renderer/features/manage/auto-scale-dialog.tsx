import './manage.css';
import { useState } from 'react';
import type { ReactNode } from 'react';
import { parseNumber } from '../../../shared/input/number.ts';
import type { AutoScaleSetting, SettingValue } from '../../../shared/model/management.ts';
import { useCall } from '../../state/tasks.ts';
import { Section } from '../../ui/facts.tsx';
import { Select, TextInput } from '../../ui/inputs.tsx';
import { FailureNotice, Loading, Notice } from '../../ui/states.tsx';
import { PlanDialog } from '../../views/changes/plan-dialog.tsx';
import type { TopicProps } from '../../views/props.ts';
import { closeWithNote } from './topic-dialogs.tsx';

/** Empty text inherits. */
function parse(text: string): SettingValue | null | undefined {
  const trimmed = text.trim();
  if (trimmed === '') return null;
  if (trimmed === 'true' || trimmed === 'false') return trimmed === 'true';
  return parseNumber(trimmed);
}

function Setting(props: { setting: AutoScaleSetting; text: string; onChange: (text: string) => void }): ReactNode {
  const { setting, text, onChange } = props;
  const { label, unit, inForce, own } = setting;
  const inherited = own === null && inForce !== null ? inForce : undefined;
  const options = [
    ['', inherited === undefined ? 'Inherited' : `Inherited: ${inherited ? 'on' : 'off'}`],
    ['true', 'On'],
    ['false', 'Off'],
  ] as const;
  return (
    <div className="row setting">
      <span className="grow ellipsis" title={label}>
        {label}
      </span>
      {unit === null ? (
        <Select<string> label={label} value={text} options={options} onChange={onChange} />
      ) : (
        <TextInput
          label={label}
          inputMode="decimal"
          placeholder={inherited?.toLocaleString('en') ?? 'inherited'}
          suffix={<span className="muted small">{unit}</span>}
          value={text}
          onChange={onChange}
        />
      )}
    </div>
  );
}

export function AutoScaleDialog({ connection, topic }: TopicProps): ReactNode {
  const { value: settings, failure, retry } = useCall('autoScale.get', { connection, topic: topic.name });
  const [texts, setTexts] = useState<Record<string, string>>({});
  const textOf = ({ name, own }: AutoScaleSetting): string => texts[name] ?? String(own ?? '');
  const changed = (settings ?? []).filter((setting) => parse(textOf(setting)) !== setting.own);
  const unreadable = changed.find((setting) => parse(textOf(setting)) === undefined);
  const values = Object.fromEntries(changed.map((setting) => [setting.name, parse(textOf(setting)) ?? null]));
  return (
    <PlanDialog
      title={`Auto-scale policy of ${topic.shortName}`}
      verb="Save"
      operation="autoScale.set"
      input={changed.length > 0 && !unreadable ? { connection, topic: topic.name, settings: values } : null}
      onDone={closeWithNote}
    >
      <p className="muted">An empty field inherits from the namespace or the broker.</p>
      {failure && <FailureNotice failure={failure} onRetry={retry} />}
      {!settings && !failure && <Loading what="Reading the policy" />}
      <div className="settings">
        {[...Map.groupBy(settings ?? [], ({ group }) => group)].map(([group, members]) => (
          <Section key={group} title={group}>
            {members.map((setting) => (
              <Setting
                key={setting.name}
                setting={setting}
                text={textOf(setting)}
                onChange={(text) => setTexts({ ...texts, [setting.name]: text })}
              />
            ))}
          </Section>
        ))}
      </div>
      {unreadable && <Notice tone="danger">{`${unreadable.label} must be a number, such as 2500 or 0.5.`}</Notice>}
    </PlanDialog>
  );
}
