import type { ReactNode } from 'react';
import { removeConnection } from '../../state/connections.ts';
import { useSubmit } from '../../state/tasks.ts';
import { Button } from '../../ui/button.tsx';
import { closeAllDialogs, closeDialog, Dialog } from '../../ui/dialog.tsx';
import { FailureNotice } from '../../ui/states.tsx';

export function RemoveDialog({ name }: { name: string }): ReactNode {
  const { busy, failure, submit } = useSubmit();
  const footer = (
    <>
      <Button onClick={closeDialog}>Cancel</Button>
      <Button look="danger" type="submit" disabled={busy}>
        Remove
      </Button>
    </>
  );
  return (
    <Dialog
      title={`Remove ${name}?`}
      footer={footer}
      onSubmit={() => submit(() => removeConnection(name).then(closeAllDialogs))}
    >
      <p>Weir forgets this connection and any token that it holds for it. Nothing changes on the broker.</p>
      {failure && <FailureNotice failure={failure} />}
    </Dialog>
  );
}
