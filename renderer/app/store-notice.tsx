import type { ReactNode } from 'react';
import type { StoreDamage } from '../../shared/model/store.ts';
import { refreshConnections } from '../state/connections.ts';
import { engine } from '../state/engine.ts';
import { useStream } from '../state/use-stream.ts';
import { Link } from '../ui/button.tsx';
import { Notice } from '../ui/states.tsx';
import { reportError } from '../ui/toast.tsx';

const latest = (_: unknown, damage: StoreDamage | null): StoreDamage | null => damage;

function acknowledge(): void {
  engine.call('store.acknowledge', {}).then(refreshConnections).catch(reportError);
}

/** Stays above every screen from the moment that a damaged store is set aside until the operator has seen it. */
export function StoreNotice(): ReactNode {
  const { value: damage } = useStream('store.watch', {}, latest);
  if (!damage) return null;
  return (
    <aside aria-label="Damaged store">
      <Notice tone="danger" action={<Link onClick={acknowledge}>I understand</Link>}>
        {damage.message}
        <div className="muted">Weir saves nothing and changes no broker until you acknowledge this.</div>
      </Notice>
    </aside>
  );
}
