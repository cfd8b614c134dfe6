import '../../views/filter/filter.css';
import { CaseSensitive, Plus, Search, Square, X } from 'lucide-react';
import { useRef } from 'react';
import type { ReactNode } from 'react';
import { useActions } from '../../state/actions.ts';
import { usePlaceReadings } from '../../state/places.ts';
import { useCall } from '../../state/tasks.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Button, IconButton } from '../../ui/button.tsx';
import { deferred } from '../../ui/deferred.tsx';
import { showDialog } from '../../ui/dialog.tsx';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Checkbox, Segmented, TextInput } from '../../ui/inputs.tsx';
import { PlaceInput } from '../../views/place-input.tsx';
import type { TopicProps } from '../../views/props.ts';
import { ColumnPicker, TopicPicker } from './pickers.tsx';
import { SavedSearches } from './saved-searches.tsx';
import { changeForm, runSearch, stopSearch, useSearch } from './store.ts';

const FilterEditor = deferred(async () => (await import('../../views/filter/filter-editor.tsx')).FilterEditor);

const ORDERS = [
  ['newest', 'Newest first'],
  ['oldest', 'Oldest first'],
  ['live', 'Live'],
] as const;

function Chips(props: {
  noun: string;
  items: string[];
  /** An item that cannot be removed. */
  fixed?: string;
  shorten?: (item: string) => string;
  onAdd: () => void;
  onChange: (items: string[]) => void;
}): ReactNode {
  const { noun, items, fixed, shorten, onAdd, onChange } = props;
  return (
    <div className="row wrap chips" role="group" aria-label={`${noun}s`}>
      <span className="muted">{noun}s</span>
      {items.map((item) => (
        <span key={item} className="chip" title={item}>
          <span className="ellipsis">{shorten?.(item) ?? item}</span>
          {item !== fixed && (
            <IconButton
              icon={X}
              label={`Remove ${item}`}
              onClick={() => onChange(items.filter((other) => other !== item))}
            />
          )}
        </span>
      ))}
      <IconButton icon={Plus} label={`Add a ${noun.toLowerCase()}`} onClick={onAdd} />
    </div>
  );
}

export function SearchForm({ connection, topic }: TopicProps): ReactNode {
  const words = useVocabulary();
  const form = useSearch((state) => state.form);
  const running = useSearch((state) => state.running);
  const sampled = { connection, topic: form.topics[0] ?? topic.name };
  const fields = useCall('fields.sample', sampled).value?.fields ?? [];
  const fromRead = usePlaceReadings(sampled, form.from);
  const [from] = fromRead.readings ?? [];
  // A relative start is another instant on each render, and would have the end read again each time.
  const start = from?.time?.form === 'relative' ? form.from.text : from?.place;
  const toRead = usePlaceReadings({ ...sampled, start }, form.to);
  const textInput = useRef<HTMLInputElement>(null);
  const run = (): void => runSearch(connection);
  useActions([
    {
      id: 'search.focus',
      label: 'Type a search',
      menu: 'Topic',
      shortcut: 'Mod+F',
      run: () => textInput.current?.select(),
    },
    { id: 'search.run', label: 'Run the search', menu: 'Topic', shortcut: 'Mod+Enter', run },
    {
      id: 'search.stop',
      label: 'Stop the search',
      menu: 'Topic',
      shortcut: 'Mod+.',
      enabled: running,
      run: stopSearch,
    },
  ]);

  const bind = (
    name: 'contains' | 'key' | 'subject' | 'header',
  ): { value: string; onChange: (text: string) => void; onEnter: () => void; mono: true } => ({
    value: form[name],
    onChange: (text) => changeForm({ [name]: text }),
    onEnter: run,
    mono: true,
  });
  // Cells are filled as a search runs, so results on show are fetched again with their new columns.
  const setColumns = (columns: string[]): void =>
    useSearch.getState().open ? runSearch(connection, { columns }) : changeForm({ columns });
  const isLive = form.order === 'live';
  return (
    <search className="search-form" aria-label="Messages">
      <TextInput
        ref={textInput}
        label="Text"
        prefix="Text"
        placeholder="Anywhere in the key, value or headers"
        className="wide"
        suffix={
          <IconButton
            icon={CaseSensitive}
            label="Match case"
            aria-pressed={form.matchCase}
            onClick={() => changeForm({ matchCase: !form.matchCase })}
          />
        }
        {...bind('contains')}
      />
      {topic.absent.subjects === null && form.key === '' ? (
        <TextInput label="Subject" prefix="Subject" placeholder="Any; * and > are wildcards" {...bind('subject')} />
      ) : (
        <TextInput label="Key" prefix="Key" placeholder="The whole key" {...bind('key')} />
      )}
      <TextInput label="Header" prefix="Header" placeholder="name or name=value" {...bind('header')} />
      <div className="wide filter-slot">
        <FilterEditor value={form.where} fields={fields} onChange={(where) => changeForm({ where })} onEnter={run} />
      </div>
      <PlaceInput
        label="From"
        prefix="From"
        placeholder={isLive ? 'Now' : 'The start, a time or 2h'}
        disabled={isLive}
        value={form.from}
        read={fromRead}
        onChange={(typed) => changeForm({ from: typed })}
        onEnter={run}
      />
      <PlaceInput
        label="To"
        prefix="To"
        placeholder={isLive ? 'Until stopped' : 'Now'}
        disabled={isLive}
        value={form.to}
        read={toRead}
        onChange={(typed) => changeForm({ to: typed })}
        onEnter={run}
      />
      <div className="row whole">
        <div className="row wrap grow scope">
          <Chips
            noun={capitalised(words.topic)}
            shorten={(name) => name.slice(name.lastIndexOf('/') + 1)}
            items={form.topics}
            fixed={form.topics.includes(topic.name) ? topic.name : form.topics[0]}
            onAdd={() => showDialog(<TopicPicker chosen={form.topics} onChange={(topics) => changeForm({ topics })} />)}
            onChange={(topics) => changeForm({ topics })}
          />
          <Chips
            noun="Column"
            items={form.columns}
            onAdd={() => showDialog(<ColumnPicker sampled={sampled} chosen={form.columns} onChange={setColumns} />)}
            onChange={setColumns}
          />
        </div>
        {(topic.absent.uncommitted === null || form.uncommitted) && (
          <Checkbox
            label="Uncommitted"
            checked={form.uncommitted}
            onChange={(uncommitted) => changeForm({ uncommitted })}
          />
        )}
        {!isLive && (form.exact || form.from.text !== '' || form.to.text !== '') && (
          <Checkbox label="Exact times" checked={form.exact} onChange={(exact) => changeForm({ exact })} />
        )}
        <SavedSearches connection={connection} />
        <Segmented label="Order" value={form.order} options={ORDERS} onChange={(order) => changeForm({ order })} />
        <Button
          look={running ? 'plain' : 'primary'}
          className="run"
          icon={running ? Square : Search}
          onClick={running ? stopSearch : run}
        >
          {running ? 'Stop' : 'Search'}
        </Button>
      </div>
    </search>
  );
}
