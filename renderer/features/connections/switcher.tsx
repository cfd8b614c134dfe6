import { Pencil, Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ConnectionStatus, ConnectionSummary } from '../../../shared/model/connection.ts';
import { openConnection, useConnections } from '../../state/connections.ts';
import { Unseen } from '../../ui/heading.tsx';
import { Popover } from '../../ui/popover.tsx';
import { ConnectionLabel } from '../../views/connection-label.tsx';
import { editConnection } from './commands.ts';

export function StatusDot({ status }: { status: ConnectionStatus | null }): ReactNode {
  return <span className={`dot ${status?.state ?? ''}`} />;
}

export function ConnectionSwitcher({ current }: { current: ConnectionSummary }): ReactNode {
  const { connections, status } = useConnections();
  const trigger = (
    <>
      <StatusDot status={status} />
      <Unseen>Connection:</Unseen>
      <span className="ellipsis">{current.name}</span>
      <ConnectionLabel connection={current} />
      <span className="muted ellipsis server">
        {status?.state === 'online' ? `${status.server.product} ${status.server.version}` : status?.state}
      </span>
    </>
  );
  return (
    <Popover label={`Connection: ${current.name}`} trigger={trigger} className="switcher">
      {connections.map(({ name, label, colour }) => (
        <button
          key={name}
          type="button"
          className="item"
          aria-current={name === current.name}
          onClick={() => openConnection(name)}
        >
          <span className="ellipsis">{name}</span>
          <ConnectionLabel connection={{ label, colour }} />
        </button>
      ))}
      <hr />
      <button type="button" className="item" onClick={() => editConnection(current)}>
        <Pencil size={14} className="muted" /> Edit connection…
      </button>
      <button type="button" className="item" onClick={() => editConnection()}>
        <Plus size={14} className="muted" /> Add connection…
      </button>
    </Popover>
  );
}
