import { useEffect } from 'react';
import type { ReactNode } from 'react';
import { followConnections, useConnections } from '../state/connections.ts';
import { startTask } from '../state/tasks.ts';
import { Link } from '../ui/button.tsx';
import { Notice } from '../ui/states.tsx';

function show(outsideEdit: string | null): void {
  useConnections.setState({ outsideEdit });
}

/** Follows the saved connections, and says when another process has changed the open one. */
export function EditNotice(): ReactNode {
  const outsideEdit = useConnections((state) => state.outsideEdit);
  useEffect(
    () => startTask(followConnections, ({ message }) => show(`Edits made elsewhere no longer show here. ${message}`)),
    [],
  );
  if (outsideEdit === null) return null;
  return (
    <Notice tone="warning" action={<Link onClick={() => show(null)}>Dismiss</Link>}>
      {outsideEdit}
    </Notice>
  );
}
