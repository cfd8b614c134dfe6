import type { ReactNode } from 'react';
import { StatusDot } from '../features/connections/switcher.tsx';
import { useConnections } from '../state/connections.ts';
import { useTopic } from '../state/topic.ts';
import { useVocabulary } from '../state/vocabulary.ts';
import { formatDuration } from '../ui/format.ts';
import { useNow } from '../ui/hooks.ts';
import { showShortcuts } from './global-actions.tsx';
import { JobStatus } from './job-status.tsx';

function Age({ at }: { at: number }): ReactNode {
  return <span>Stats sampled {formatDuration(Math.max(0, useNow() - at) / 1000)} ago</span>;
}

export function StatusBar(): ReactNode {
  const words = useVocabulary();
  const status = useConnections((state) => state.status);
  const { description, layout, stats, statsFailure, stale } = useTopic();
  const following = description?.absent.layoutWatch === null ? 'Watching' : 'Polling';
  const offline = status?.state === 'offline';
  return (
    <footer className="status-bar">
      <span className="row">
        <StatusDot status={status} />
        {status ? (offline ? 'Offline' : 'Connected') : 'Connecting'}
      </span>
      {layout && !description?.onePart && (
        <span>
          {stale || offline ? 'Stale' : following} layout{words.epoch !== null && `, ${words.epoch} ${layout.epoch}`}
        </span>
      )}
      {stats && <Age at={stats.sampledAt} />}
      <span className="grow ellipsis">{statsFailure && !offline && `No fresh stats: ${statsFailure.message}`}</span>
      <JobStatus />
      <button type="button" className="link muted" onClick={showShortcuts}>
        Shortcuts
      </button>
    </footer>
  );
}
