import { useState } from 'react';
import type { ReactNode } from 'react';
import { changeSettings } from '../state/settings.ts';
import { matchesWords } from '../ui/match.ts';
import { Picker } from '../ui/picker.tsx';
import type { Choice } from '../ui/picker.tsx';

/** Intl still lists some zones under names that their cities have dropped. */
const RENAMED: Record<string, string> = {
  'Asia/Calcutta': 'Asia/Kolkata',
  'Asia/Katmandu': 'Asia/Kathmandu',
  'Asia/Rangoon': 'Asia/Yangon',
  'Asia/Saigon': 'Asia/Ho_Chi_Minh',
  'Europe/Kiev': 'Europe/Kyiv',
};

function listZones(): Choice[] {
  const own = Temporal.Now.timeZoneId();
  const names = ['UTC', own, ...Intl.supportedValuesOf('timeZone')].map((name) => RENAMED[name] ?? name);
  return [...new Set(names)].map((timeZone) => ({
    label: timeZone,
    detail: `${timeZone === own ? 'this computer, ' : ''}UTC${Temporal.Now.zonedDateTimeISO(timeZone).offset}`,
    run: () => changeSettings({ timeZone }),
  }));
}

export function ZonePicker(): ReactNode {
  const [zones] = useState(listZones);
  const choicesFor = (query: string): Choice[] => {
    const matches = matchesWords(query);
    return zones.filter(({ label, detail }) => matches(`${label} ${label.replaceAll('_', ' ')} ${detail}`));
  };
  return <Picker title="Time zone" placeholder="A city or an offset, such as +05:30" choicesFor={choicesFor} />;
}
