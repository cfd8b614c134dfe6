import './search.css';
import { Search as SearchIcon } from 'lucide-react';
import { useLayoutEffect } from 'react';
import type { ReactNode } from 'react';
import { Empty, FailureNotice, Loading } from '../../ui/states.tsx';
import type { TopicProps } from '../../views/props.ts';
import { Results } from './results.tsx';
import { SearchForm } from './search-form.tsx';
import { enterSearch, useSearch } from './store.ts';

function Outcome({ connection, topic }: TopicProps): ReactNode {
  const { open, status, running, failure } = useSearch();
  const shownFailure = failure ?? (running ? null : status?.failure);
  return (
    <>
      {shownFailure && <FailureNotice failure={shownFailure} />}
      {open && status ? (
        <Results
          key={open.searchId}
          connection={connection}
          topic={topic}
          open={open}
          status={status}
          running={running}
        />
      ) : (
        <div className="split ruled">
          {running ? (
            <Loading what="Starting the search" />
          ) : (
            <Empty icon={SearchIcon} title="Search every message">
              Every field that you fill in must hold. A search reads the whole range, or says what it covered.
            </Empty>
          )}
        </div>
      )}
    </>
  );
}

export function SearchTab(props: TopicProps): ReactNode {
  const { connection } = props;
  const { name } = props.topic;
  useLayoutEffect(() => enterSearch(connection, name), [connection, name]);
  if (useSearch((state) => state.topic) !== name) return null;
  return (
    <div className="pane">
      <SearchForm {...props} />
      <Outcome {...props} />
    </div>
  );
}
