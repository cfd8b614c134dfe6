import { useId, useState } from 'react';
import type { ComponentProps, ReactNode } from 'react';
import type { PlaceReading } from '../../shared/input/place.ts';
import { describeTime, readTime } from '../../shared/input/time.ts';
import type { Readings, TypedPlace } from '../state/places.ts';
import { useTimeZone } from '../state/settings.ts';
import { Link } from '../ui/button.tsx';
import { capitalised } from '../../shared/model/vocabulary.ts';
import { useNow } from '../ui/hooks.ts';
import { TextInput } from '../ui/inputs.tsx';
import { formatTime } from '../ui/time.ts';

interface PlaceInputProps extends Omit<ComponentProps<typeof TextInput>, 'value' | 'onChange'> {
  value: TypedPlace;
  read: Readings;
  onChange: (value: TypedPlace) => void;
  /** Called with the answer to "a time or a message?", where that does more than fill the field. */
  onChoose?: (value: TypedPlace) => void;
}

/** A field that takes effect on Enter, and follows the route when that changes under it. */
export function usePlaceDraft(applied: string | undefined): [TypedPlace, (typed: TypedPlace) => void] {
  const [draft, setDraft] = useState<{ applied: string | undefined; typed: TypedPlace }>();
  const isCurrent = draft !== undefined && draft.applied === applied;
  if (draft && !isCurrent) setDraft(undefined);
  return [isCurrent ? draft.typed : { text: applied ?? '' }, (typed) => setDraft({ applied, typed })];
}

/** What `2h` stands for moves on with the clock. */
function RelativeTime({ text, isAhead }: { text: string; isAhead: boolean }): ReactNode {
  const zone = useTimeZone();
  const reading = readTime(text, { now: useNow(), ahead: isAhead });
  return reading && describeTime(reading, zone);
}

function Reading({ reading, typed }: { reading: PlaceReading; typed: TypedPlace }): ReactNode {
  const zone = useTimeZone();
  const { time, description } = reading;
  if (!time) return capitalised(description);
  if (time.form === 'relative') return <RelativeTime text={typed.text} isAhead={time.isAhead === true} />;
  return describeTime(typed.zone === zone ? time : { ...time, remark: undefined }, zone);
}

/** A field for a time or a place, which says below itself how it reads its text. */
export function PlaceInput({
  value,
  read,
  onChange,
  onChoose = onChange,
  width,
  ...input
}: PlaceInputProps): ReactNode {
  const zone = useTimeZone();
  const id = useId();
  const { readings = [], failure } = input.disabled ? {} : read;
  const [only] = readings.length === 1 ? readings : [];
  const isWallTime = only?.time?.form === 'date' || only?.time?.form === 'partial';
  return (
    <div className="place-input" style={{ width }}>
      <TextInput
        mono
        {...input}
        aria-describedby={id}
        value={only?.time && isWallTime && value.zone !== zone ? formatTime(only.time.time, zone) : value.text}
        onChange={(text) => onChange({ text, zone })}
      />
      <div id={id} className="reading">
        {only && <Reading reading={only} typed={value} />}
        {failure && <span className="warning-text">{failure.message}</span>}
        {readings.length > 1 && (
          <div className="question">
            <span className="warning-text">Which do you mean?</span>
            {readings.map((reading) => (
              <Link key={reading.place} onClick={() => onChoose({ text: reading.place })}>
                <Reading reading={reading} typed={value} />
              </Link>
            ))}
          </div>
        )}
      </div>
    </div>
  );
}
