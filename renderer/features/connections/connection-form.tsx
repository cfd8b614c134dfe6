import { useEffect, useRef, useState } from 'react';
import type { ReactNode } from 'react';
import { CONNECTION_COLOURS } from '../../../shared/model/connection.ts';
import type { ConnectionSummary, TestStep } from '../../../shared/model/connection.ts';
import { engine } from '../../app/engine.ts';
import { useCall, useSubmit } from '../../app/tasks.ts';
import { Button } from '../../ui/button.tsx';
import { closeDialog, Dialog } from '../../ui/dialog.tsx';
import { capitalise } from '../../ui/format.ts';
import { Checkbox, Field, Select, TextField } from '../../ui/inputs.tsx';
import { FailureNotice, Spinner } from '../../ui/states.tsx';
import { onlyUseful, toDraft, toFields, usefulFields } from './draft.ts';
import type { Fields } from './draft.ts';
import { askToRemove, openConnection, storeConnection } from './store.ts';
import { TestSteps } from './test-steps.tsx';

const TOKEN_KINDS = [
  ['none', 'None'],
  ['held', 'Token'],
  ['env', 'Token from an environment variable'],
  ['file', 'Token from a file'],
  ['command', 'Token from a command'],
] as const;
const COLOURS = (['none', ...CONNECTION_COLOURS] as const).map((colour) => [colour, capitalise(colour)] as const);
const PASSWORD_KINDS = [
  ['env', 'An environment variable'],
  ['file', 'A file'],
  ['command', 'A command'],
] as const;
const PASSWORD_LABELS = { env: 'Variable name', file: 'Password file', command: 'Command' };
const TOKEN_LABELS = { held: 'Token', env: 'Variable name', file: 'Token file', command: 'Command' };

interface FieldsProps {
  fields: Fields;
  change: (changes: Partial<Fields>) => void;
}

function Authentication({ fields, change, holdsToken }: FieldsProps & { holdsToken: boolean }): ReactNode {
  const { tokenKind } = fields;
  const isHeld = tokenKind === 'held';
  const keychain = useCall('secrets.keychain', isHeld ? {} : null).value;
  const kept = keychain?.available
    ? 'Kept in the system keychain.'
    : 'There is no keychain here, so it lasts until Weir exits.';
  return (
    <div className="field-pair">
      <Field label="Authentication">
        <Select
          label="Authentication"
          value={tokenKind}
          options={TOKEN_KINDS}
          onChange={(kind) => change({ tokenKind: kind, token: '' })}
        />
      </Field>
      {tokenKind !== 'none' && (
        <TextField
          mono
          label={TOKEN_LABELS[tokenKind]}
          type={isHeld ? 'password' : 'text'}
          placeholder={isHeld && holdsToken ? 'Unchanged' : undefined}
          hint={keychain && kept}
          value={fields.token}
          onChange={(token) => change({ token })}
        />
      )}
    </div>
  );
}

function SchemaRegistry({ fields, change }: FieldsProps): ReactNode {
  const { registryUrl, registryUser, passwordKind, password } = fields;
  return (
    <>
      <div className="field-pair">
        <TextField
          mono
          label="Schema registry URL"
          placeholder="None"
          value={registryUrl}
          onChange={(url) => change({ registryUrl: url })}
        />
        <TextField
          label="Registry user"
          placeholder="None"
          value={registryUser}
          onChange={(user) => change({ registryUser: user })}
        />
      </div>
      {registryUser.trim() !== '' && (
        <div className="field-pair">
          <Field label="Registry password from">
            <Select
              label="Registry password from"
              value={passwordKind}
              options={PASSWORD_KINDS}
              onChange={(kind) => change({ passwordKind: kind, password: '' })}
            />
          </Field>
          <TextField
            mono
            label={PASSWORD_LABELS[passwordKind]}
            value={password}
            onChange={(source) => change({ password: source })}
          />
        </div>
      )}
    </>
  );
}

export function ConnectionForm({ existing }: { existing: ConnectionSummary | undefined }): ReactNode {
  const [fields, setFields] = useState(() => toFields(existing));
  const [steps, setSteps] = useState<TestStep[] | null>(null);
  const { busy, failure, submit } = useSubmit();
  const kinds = useCall('brokers.list', {}).value ?? [];
  const useful = usefulFields(fields.url, kinds);
  const outcome = useRef<HTMLDivElement>(null);
  useEffect(() => {
    outcome.current?.scrollIntoView({ block: 'nearest' });
  }, [steps, failure]);

  const change = (changes: Partial<Fields>): void => {
    setFields({ ...fields, ...changes });
    setSteps(null);
  };
  const bind = (
    name: 'name' | 'label' | 'url' | 'adminUrl' | 'caFile' | 'namespaces' | 'readRate',
  ): { value: string; onChange: (value: string) => void } => ({
    value: fields[name],
    onChange: (value) => change({ [name]: value }),
  });
  const test = async (): Promise<void> => {
    setSteps(null);
    setSteps(await engine.call('connections.test', toDraft(onlyUseful(fields, useful), existing)));
  };
  const save = async (): Promise<void> => {
    const name = await storeConnection(toDraft(onlyUseful(fields, useful), existing), {
      saved: existing?.saved ?? true,
    });
    closeDialog();
    if (!existing) openConnection(name);
  };

  const footer = (
    <>
      <Button disabled={busy} onClick={() => submit(test)}>
        Test
      </Button>
      <span className="grow row">{busy && <Spinner />}</span>
      {existing && (
        <Button look="quiet" onClick={() => askToRemove(existing.name)}>
          Remove…
        </Button>
      )}
      <Button onClick={closeDialog}>Cancel</Button>
      <Button look="primary" type="submit" disabled={busy}>
        Save
      </Button>
    </>
  );
  return (
    <Dialog
      title={existing ? `Edit ${existing.name}` : 'Add a connection'}
      footer={footer}
      onSubmit={() => submit(save)}
    >
      <div className="field-pair">
        <TextField label="Name" placeholder="staging-eu" {...bind('name')} />
        <div className="field-pair">
          <TextField label="Label" placeholder="production" maxLength={24} {...bind('label')} />
          <Field label="Colour">
            <Select label="Colour" value={fields.colour} options={COLOURS} onChange={(colour) => change({ colour })} />
          </Field>
        </div>
      </div>
      <div className="field-pair">
        <TextField
          mono
          label="Broker URL"
          placeholder={kinds[0]?.exampleUrl}
          hint={kinds.map(({ schemes }) => `${schemes[0]}://`).join(' or ')}
          {...bind('url')}
        />
        {useful.includes('adminUrl') && (
          <TextField mono label="Admin URL" placeholder="The same host, port 8080 or 8443" {...bind('adminUrl')} />
        )}
      </div>
      {useful.includes('adminUrl') && (
        <Authentication fields={fields} change={change} holdsToken={existing?.token?.kind === 'held'} />
      )}
      {useful.includes('schemaRegistry') && <SchemaRegistry fields={fields} change={change} />}
      <div className="field-pair">
        {useful.includes('namespaces') && (
          <TextField
            mono
            label="Namespaces"
            placeholder="tenant/namespace, …"
            hint="For a role that may not list them."
            {...bind('namespaces')}
          />
        )}
        <TextField
          label="Read rate cap"
          placeholder="No cap"
          inputMode="numeric"
          hint="Messages per second, for each scan."
          {...bind('readRate')}
        />
      </div>
      <TextField
        mono
        label="TLS certificate authority"
        placeholder="The path of a PEM file, if the system does not trust the broker"
        {...bind('caFile')}
      />
      <div className="field-pair">
        <Checkbox label="Read-only" checked={fields.readOnly} onChange={(readOnly) => change({ readOnly })} />
        <Checkbox
          label="Accept any certificate (unsafe)"
          checked={fields.allowInsecure}
          onChange={(allowInsecure) => change({ allowInsecure })}
        />
      </div>
      {(steps ?? failure) && (
        <div ref={outcome} className="stack">
          {steps && <TestSteps steps={steps} />}
          {failure && <FailureNotice failure={failure} />}
        </div>
      )}
    </Dialog>
  );
}
