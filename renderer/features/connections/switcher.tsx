import { Pencil, Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ConnectionStatus, ConnectionSummary } from '../../../shared/model/connection.ts';
import { openConnection, useConnections } from '../../state/connections.ts';
import { Unseen } from '../../ui/heading.tsx';
import { Menu, MenuChoices, MenuItem, MenuSeparator } from '../../ui/menu.tsx';
import { ConnectionLabel } from '../../views/connection-label.tsx';
import { editConnection } from './commands.ts';

export function StatusDot({ status }: { status: ConnectionStatus | null }): ReactNode {
  return <span className={`dot ${status?.state ?? ''}`} />;
}

export function ConnectionSwitcher({ current }: { current: ConnectionSummary }): ReactNode {
  const { connections, status } = useConnections();
  const choices = connections.map((each) => ({ name: each.name, aside: <ConnectionLabel connection={each} /> }));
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
    <Menu label={`Connection: ${current.name}`} trigger={trigger} className="switcher">
      <MenuChoices label="Connections" choices={choices} current={current.name} onChoose={openConnection} />
      <MenuSeparator />
      <MenuItem icon={Pencil} label="Edit connection…" run={() => editConnection(current)} />
      <MenuItem icon={Plus} label="Add connection…" run={() => editConnection()} />
    </Menu>
  );
}
