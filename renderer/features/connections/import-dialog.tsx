import { useState } from 'react';
import type { ReactNode } from 'react';
import type { ImportedConnection } from '../../../shared/model/connection.ts';
import type { GrantedFile } from '../../../shared/model/granted-file.ts';
import { heldSlots } from '../../../shared/model/secrets.ts';
import { refreshConnections, useConnections } from '../../state/connections.ts';
import { engine } from '../../state/engine.ts';
import { useCall, useSubmit } from '../../state/tasks.ts';
import { Button } from '../../ui/button.tsx';
import { closeDialog, Dialog } from '../../ui/dialog.tsx';
import { Checkbox } from '../../ui/inputs.tsx';
import { FailureNotice } from '../../ui/states.tsx';
import { ConnectionForm } from './connection-form.tsx';

function ChooseConnections({ found }: { found: ImportedConnection[] }): ReactNode {
  const existing = useConnections((state) => state.connections);
  const isTaken = (name: string): boolean => existing.some((connection) => connection.name === name);
  const [skipped, setSkipped] = useState<string[]>([]);
  const { busy, failure, submit } = useSubmit(skipped);
  const profiles = found.map(({ profile }) => profile).filter(({ name }) => !isTaken(name) && !skipped.includes(name));
  const save = async (): Promise<void> => {
    await engine.call('connections.import', { profiles });
    closeDialog();
    await refreshConnections();
  };
  const footer = (
    <>
      <Button onClick={closeDialog}>Cancel</Button>
      <Button look="primary" type="submit" disabled={busy || profiles.length === 0}>
        Import {profiles.length}
      </Button>
    </>
  );
  return (
    <Dialog title="Import connections" footer={footer} onSubmit={() => submit(save)}>
      <ul className="card">
        {found.map(({ profile: { name, url }, notes }) => (
          <li key={name} className="importable">
            <fieldset disabled={isTaken(name)}>
              <Checkbox
                label={name}
                checked={profiles.some((profile) => profile.name === name)}
                onChange={(checked) =>
                  setSkipped(checked ? skipped.filter((other) => other !== name) : [...skipped, name])
                }
              />
            </fieldset>
            <div className="mono muted ellipsis">{url}</div>
            {(isTaken(name) ? ['A connection of this name exists already.'] : notes).map((note) => (
              <div key={note} className="muted import-note">
                {note}
              </div>
            ))}
          </li>
        ))}
      </ul>
      {failure && <FailureNotice failure={failure} />}
    </Dialog>
  );
}

/** One whole connection opens in the form, where it can be tested first. Nothing is saved until that is asked for. */
export function ImportDialog({ file }: { file: GrantedFile }): ReactNode {
  const { value: found, failure } = useCall('connections.read', { file });
  if (failure) {
    return (
      <Dialog title="Import a connection" footer={<Button onClick={closeDialog}>OK</Button>}>
        <FailureNotice failure={failure} />
      </Dialog>
    );
  }
  if (!found) return null;
  const only = found.length === 1 && heldSlots(found[0]!.profile).length === 0 ? found[0] : undefined;
  return only ? <ConnectionForm imported={only} /> : <ChooseConnections found={found} />;
}
