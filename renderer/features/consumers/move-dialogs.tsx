import { useState } from 'react';
import type { ReactNode } from 'react';
import { readPauseEnd } from '../../../shared/input/place.ts';
import type { ResetPreview } from '../../../shared/model/consumers.ts';
import { NO_PLACE, readingsOf, usePlaceReadings } from '../../state/places.ts';
import type { TypedPlace } from '../../state/places.ts';
import { useTimeZone } from '../../state/settings.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Fact, Facts } from '../../ui/facts.tsx';
import { formatCount } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Field, Segmented, TextField } from '../../ui/inputs.tsx';
import { Unknown } from '../../ui/sampled.tsx';
import { ShownKey, StoredBytes, VisibleText } from '../../ui/stored.tsx';
import { PlanDialog } from '../../views/changes/plan-dialog.tsx';
import { PlaceInput } from '../../views/place-input.tsx';
import type { TopicProps } from '../../views/props.ts';

export type SubscriptionProps = TopicProps & { subscription: string };

const PREVIEW_CHARACTERS = 400;

function Moves({ topic, preview: { unit, parts } }: Pick<TopicProps, 'topic'> & { preview: ResetPreview }): ReactNode {
  return (
    <table className="plain-table" aria-label="Preview">
      <thead>
        <tr>
          {!topic.onePart && <th>{capitalised(topic.partNoun)}</th>}
          {[`${capitalised(unit)} behind`, 'Afterwards', 'Skipped', 'Read again'].map((title) => (
            <th key={title} className="end">
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {parts.map(({ id, before, after, skipped, readAgain, forgotten }) => (
          <tr key={id}>
            {!topic.onePart && <td>{id}</td>}
            {Object.entries({ before, after, skipped, readAgain }).map(([column, amount]) => (
              <td key={column} className={`end figure ${amount === 0 ? 'muted' : ''}`}>
                {forgotten && column === 'after' && 'at most '}
                {amount === null ? <Unknown /> : formatCount(amount)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function ResetDialog({
  connection,
  topic,
  subscription,
  noMessage,
}: SubscriptionProps & { noMessage: string | null }): ReactNode {
  const zone = useTimeZone();
  const [target, setTarget] = useState<'earliest' | 'latest' | 'place'>('place');
  const [typed, setTyped] = useState(NO_PLACE);
  const read = usePlaceReadings({ connection, topic: topic.name }, typed);
  const to = target === 'place' ? typed.text.trim() : target;
  const place = noMessage === null ? 'A time or message' : 'A time';
  return (
    <PlanDialog
      title={`Reset ${subscription}`}
      verb="Reset"
      operation="consumers.reset"
      input={to ? { connection, topic: topic.name, subscription, to, zone: typed.zone } : null}
      preview={({ detail }) => <Moves topic={topic} preview={detail} />}
    >
      <div>
        <Segmented
          label="Move to"
          value={target}
          options={[
            ['earliest', 'Earliest'],
            ['latest', 'Latest'],
            ['place', place],
          ]}
          onChange={setTarget}
        />
      </div>
      {target === 'place' && (
        <Field
          label={place}
          hint={typed.text === '' && `A time is in ${zone}. ${noMessage ?? 'The message that is named comes next.'}`}
        >
          <PlaceInput
            label={place}
            placeholder={noMessage === null ? 'A time, 2h, position or id' : 'A time, or 2h'}
            value={typed}
            read={read}
            onChange={setTyped}
          />
        </Field>
      )}
    </PlanDialog>
  );
}

export function RestoreDialog({ connection, topic, subscription }: SubscriptionProps): ReactNode {
  return (
    <PlanDialog
      title={`Restore ${subscription}`}
      verb="Restore"
      operation="consumers.restore"
      input={{ connection, topic: topic.name, subscription }}
      preview={({ detail }) => <Moves topic={topic} preview={detail} />}
    />
  );
}

export function PauseDialog({ connection, topic, subscription }: SubscriptionProps): ReactNode {
  const zone = useTimeZone();
  const [typed, setTyped] = useState<TypedPlace>({ text: '1h' });
  const until = typed.text.trim();
  const read = until ? readingsOf(() => readPauseEnd(until, typed.zone)) : {};
  const input = until ? { connection, topic: topic.name, subscription, until, zone: typed.zone } : null;
  return (
    <PlanDialog title={`Pause ${subscription}`} verb="Pause" operation="consumers.pause" input={input}>
      <Field label="Until" hint={`How long from now, as in 30m, or a time in ${zone}.`}>
        <PlaceInput label="Until" value={typed} read={read} onChange={setTyped} />
      </Field>
    </PlanDialog>
  );
}

export function ResumeDialog({ connection, topic, subscription }: SubscriptionProps): ReactNode {
  const input = { connection, topic: topic.name, subscription };
  return <PlanDialog title={`Resume ${subscription}`} verb="Resume" operation="consumers.resume" input={input} />;
}

export function SkipDialog({
  connection,
  topic,
  subscription,
  position: given = '',
}: SubscriptionProps & { position: string | undefined }): ReactNode {
  const words = useVocabulary();
  const [position, setPosition] = useState(given);
  return (
    <PlanDialog
      title={`Skip one message of ${subscription}`}
      verb="Skip"
      operation="consumers.skip"
      input={{ connection, topic: topic.name, subscription, position: position.trim() || undefined }}
      preview={({ detail: { message } }) => (
        <Facts>
          <Fact label={topic.keyNoun} mono>
            <ShownKey of={message} limit={PREVIEW_CHARACTERS} />
          </Fact>
          <Fact label="Value" mono>
            {message.decodedValue === undefined ? (
              <StoredBytes bytes={message.value} limit={PREVIEW_CHARACTERS} />
            ) : (
              <VisibleText text={message.decodedValue} limit={PREVIEW_CHARACTERS} />
            )}
          </Fact>
        </Facts>
      )}
    >
      <TextField
        mono
        label={capitalised(words.position)}
        placeholder="The oldest message that waits"
        value={position}
        onChange={setPosition}
      />
    </PlanDialog>
  );
}
