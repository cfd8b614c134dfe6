import { useState } from 'react';
import type { ReactNode } from 'react';
import { storeConnection, useConnections } from '../../state/connections.ts';
import { useSubmit } from '../../state/tasks.ts';
import { Button } from '../../ui/button.tsx';
import { closeDialog, Dialog } from '../../ui/dialog.tsx';
import { TextField } from '../../ui/inputs.tsx';
import { FailureNotice } from '../../ui/states.tsx';

export function NamespaceDialog({ connection }: { connection: string }): ReactNode {
  const existing = useConnections((state) => state.connections.find(({ name }) => name === connection));
  const [namespace, setNamespace] = useState('');
  const { busy, failure, submit } = useSubmit(namespace);
  const add = async (): Promise<void> => {
    if (!existing) return;
    const { saved, ...profile } = existing;
    const namespaces = [...new Set([...profile.namespaces, namespace.trim()])];
    await storeConnection({ profile: { ...profile, namespaces }, replaces: connection, basedOn: profile }, { saved });
    closeDialog();
  };
  const footer = (
    <Button look="primary" type="submit" disabled={busy || namespace.trim() === ''}>
      Add
    </Button>
  );
  return (
    <Dialog title="Add a namespace" footer={footer} onSubmit={() => submit(add)}>
      <TextField
        mono
        label="Namespace"
        placeholder="tenant/namespace"
        hint="For a role that may read a namespace but not list it. It is kept with the connection; nothing is created."
        value={namespace}
        onChange={setNamespace}
      />
      {failure && <FailureNotice failure={failure} />}
    </Dialog>
  );
}
