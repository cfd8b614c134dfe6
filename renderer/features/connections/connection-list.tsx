import './connections.css';
import { Pencil, Plug, Plus, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { openConnection, useConnections } from '../../state/connections.ts';
import { Button, IconButton } from '../../ui/button.tsx';
import { Badge } from '../../ui/facts.tsx';
import { ConnectionLabel } from '../../views/connection-label.tsx';
import { askToRemove, editConnection, exportConnections, importConnections } from './commands.ts';

export function ConnectionList({ except }: { except: string | undefined }): ReactNode {
  const connections = useConnections((state) => state.connections).filter(({ name }) => name !== except);
  return (
    <ul className="card">
      {connections.map((connection) => (
        <li key={connection.name} className="row connection">
          <button type="button" className="grow" onClick={() => openConnection(connection.name)}>
            <strong className="ellipsis">{connection.name}</strong>
            <span className="mono muted ellipsis">{connection.url}</span>
          </button>
          <ConnectionLabel connection={connection} />
          {!connection.saved && <Badge>until exit</Badge>}
          <IconButton icon={Pencil} label={`Edit ${connection.name}`} onClick={() => editConnection(connection)} />
          <IconButton icon={Trash2} label={`Remove ${connection.name}`} onClick={() => askToRemove(connection.name)} />
        </li>
      ))}
      <li className="row offer">
        <Plug size={18} className="muted" />
        <p className="grow muted">{connections.length === 0 ? 'No connections yet. ' : ''}Looking changes nothing.</p>
        {connections.some(({ saved }) => saved) && <Button onClick={exportConnections}>Export…</Button>}
        <Button onClick={importConnections}>Import…</Button>
        <Button look="primary" icon={Plus} onClick={() => editConnection()}>
          Add connection
        </Button>
      </li>
    </ul>
  );
}
