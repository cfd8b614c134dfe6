import './consumers.css';
import { RefreshCw, Users } from 'lucide-react';
import { useState } from 'react';
import type { ReactNode } from 'react';
import { byLargestBacklog } from '../../../shared/model/backlog.ts';
import type { Subscription } from '../../../shared/model/consumers.ts';
import type { Vocabulary } from '../../../shared/model/vocabulary.ts';
import { useStateFor } from '../../state/input.ts';
import { setParams, useRoute } from '../../state/navigation.ts';
import { useStream } from '../../state/use-stream.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Incomplete } from '../../ui/backlog.tsx';
import { IconButton } from '../../ui/button.tsx';
import { DataGrid } from '../../ui/data-grid.tsx';
import type { Column } from '../../ui/data-grid.tsx';
import { counted } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { TextInput } from '../../ui/inputs.tsx';
import { matchesWords } from '../../ui/match.ts';
import { Age } from '../../ui/sampled.tsx';
import { Empty, Failed, Loading, Spinner } from '../../ui/states.tsx';
import { FIGURE_COLUMNS, nameColumn } from './columns.tsx';
import { gatherListing, openSubscription } from './directory.ts';

const columnsIn = (words: Vocabulary): Column<Subscription>[] => [
  nameColumn(words),
  { title: capitalised(words.topic), width: 'minmax(160px, 1.6fr)', className: 'mono', cell: ({ topic }) => topic },
  ...FIGURE_COLUMNS,
];

/** Rows change places as more of them arrive, so a row is not known by its index. */
function idOf({ topic, name }: Subscription): string {
  return JSON.stringify([topic, name]);
}

export function ConsumersPage({ connection }: { connection: string }): ReactNode {
  const words = useVocabulary();
  const { filter = '' } = useRoute().params ?? {};
  const [askedAt, setAskedAt] = useState(Date.now);
  const [active, setActive] = useStateFor<string | undefined>({ connection, filter }, undefined);
  const { value, ended, failure, retry } = useStream('consumers.list', { connection }, gatherListing, askedAt);
  if (failure) return <Failed title="Weir cannot list the consumers" failure={failure} onRetry={retry} />;
  const incomplete = value?.incomplete ?? [];
  const matches = matchesWords(filter);
  const shown = (value?.subscriptions ?? [])
    .filter(({ name, topic, members }) =>
      matches([name, topic, ...members.map((member) => `${member.name} ${member.address}`)].join(' ')),
    )
    .sort((one, other) => byLargestBacklog(one, other) || one.name.localeCompare(other.name));
  const open = (index: number): void => shown[index] && openSubscription(connection, shown[index]);
  return (
    <>
      <header className="row page-head">
        <h1 className="grow">Consumers</h1>
        <TextInput
          label="Filter consumers"
          placeholder={`Name, ${words.topic}, member or address`}
          width={280}
          value={filter}
          onChange={(text) => setParams({ filter: text })}
          onEnter={() => open(0)}
        />
        <IconButton icon={RefreshCw} label="List them again" onClick={() => setAskedAt(Date.now())} />
      </header>
      <Incomplete gaps={incomplete} />
      <div className="pane ruled">
        {shown.length > 0 && (
          <DataGrid
            label="Consumers"
            columns={columnsIn(words)}
            count={shown.length}
            rowAt={(index) => shown[index]}
            active={shown.findIndex((one) => idOf(one) === active)}
            onActiveChange={(index) => setActive(shown[index] && idOf(shown[index]))}
            onOpen={open}
          />
        )}
        {shown.length === 0 && !ended && <Loading what={`Asking each ${words.topic}`} />}
        {shown.length === 0 && ended && (
          <Empty
            icon={Users}
            title={incomplete.length > 0 ? `No ${words.subscription} could be seen` : `No ${words.subscription}s`}
          >
            {filter
              ? 'None passes the filter.'
              : incomplete.length === 0 && `No ${words.topic} of this connection has one.`}
          </Empty>
        )}
        <footer className="row list-foot">
          {!ended && <Spinner />}
          <span>
            {counted(shown.length, `${words.subscription}s`)}, furthest behind first. Asked <Age since={askedAt} /> ago.
          </span>
        </footer>
      </div>
    </>
  );
}
