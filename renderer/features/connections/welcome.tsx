import './connections.css';
import { Pencil, Plug, Plus, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Failure } from '../../../shared/model/errors.ts';
import { Button, IconButton } from '../../ui/button.tsx';
import { Badge, Section } from '../../ui/facts.tsx';
import { Logo } from '../../ui/logo.tsx';
import { FailureNotice } from '../../ui/states.tsx';
import { SandboxCard } from '../sandbox/sandbox-card.tsx';
import { useSandbox } from '../sandbox/store.ts';
import { ConnectionLabel } from './label.tsx';
import {
  askToRemove,
  editConnection,
  exportConnections,
  importConnections,
  openConnection,
  useConnections,
} from './store.ts';

function ConnectionList(): ReactNode {
  const sandbox = useSandbox((state) => state.route?.connection);
  const connections = useConnections((state) => state.connections).filter(({ name }) => name !== sandbox);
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

export function Welcome({ ready, failure }: { ready: boolean; failure: Failure | null }): ReactNode {
  return (
    <main className="welcome" aria-busy={!ready}>
      <div>
        <header>
          <Logo size={44} />
          <h1>Weir</h1>
          <p className="muted">See where keys live, how topics split and merge, and what every message holds.</p>
        </header>
        {failure && <FailureNotice failure={failure} />}
        {ready && (
          <>
            <Section level={2} title="Connections">
              <ConnectionList />
            </Section>
            <Section level={2} title="Sandbox">
              <SandboxCard />
            </Section>
          </>
        )}
      </div>
    </main>
  );
}
