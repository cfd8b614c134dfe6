import { useState } from 'react';
import type { ReactNode } from 'react';
import { kindOfUrl } from '../../../shared/model/broker-kind.ts';
import { CONNECTION_COLOURS } from '../../../shared/model/connection.ts';
import type { ConnectionSummary, ImportedConnection, TestStep } from '../../../shared/model/connection.ts';
import { hasCode, toFailure, WeirError } from '../../../shared/model/errors.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import { openConnection, storeConnection } from '../../state/connections.ts';
import { engine } from '../../state/engine.ts';
import { useStateFor } from '../../state/input.ts';
import { startTask, useCall, useSubmit } from '../../state/tasks.ts';
import { Button } from '../../ui/button.tsx';
import { closeAllDialogs, closeDialog, Dialog } from '../../ui/dialog.tsx';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Checkbox, TextField } from '../../ui/inputs.tsx';
import { Pinned } from '../../ui/pinned.tsx';
import { FailureNotice, Notice, Spinner } from '../../ui/states.tsx';
import { askToRemove } from './commands.ts';
import { toDraft, toFields, withTypedFields } from './draft.ts';
import { Choice, Pair, Text } from './form-fields.tsx';
import type { ConnectionFormState } from './form-fields.tsx';
import { Limits, Listener, SignIn, Tunnel } from './form-sections.tsx';
import { JetStreamSection } from './jetstream-section.tsx';
import { SchemaRegistry } from './registry-section.tsx';
import { TestSteps } from './test-steps.tsx';
import { Tls } from './tls-section.tsx';

const COLOURS = (['none', ...CONNECTION_COLOURS] as const).map((colour) => [colour, capitalised(colour)] as const);

interface TestState {
  running?: boolean;
  steps?: TestStep[];
  failure?: Failure;
}

interface Props {
  existing?: ConnectionSummary | undefined;
  /** Fills in a new connection. */
  imported?: ImportedConnection;
}

export function ConnectionForm({ existing: opened, imported }: Props): ReactNode {
  // What a save replaces. It moves on only when a refused save has shown the operator what changed.
  const [existing, setExisting] = useState(opened);
  const [fields, setFields] = useState(() => toFields(existing ?? imported?.profile));
  const [tested, setTested] = useStateFor<TestState>(fields, {});
  const { busy, failure, submit } = useSubmit(fields);
  const kinds = useCall('brokers.list', {}).value ?? [];
  const named = kindOfUrl(fields.url, kinds);
  const kind = named ?? kinds[0];

  const form: ConnectionFormState = {
    fields,
    change: (changes) => setFields((current) => ({ ...current, ...changes })),
  };
  const test = (): void => {
    setTested({ running: true });
    startTask(
      async () => setTested({ steps: await engine.call('connections.test', toDraft(fields, kind, existing?.name)) }),
      (cause) => setTested({ failure: cause }),
    );
  };
  /** Gives the refusal to show, with what Save would do next. */
  const catchUp = async (before: ConnectionSummary, refusal: Failure): Promise<WeirError> => {
    const now = (await engine.call('connections.list', {})).find(({ name }) => name === before.name);
    setExisting(now);
    if (!now) {
      return new WeirError(refusal.code, `The connection "${before.name}" was removed or renamed elsewhere.`, {
        hint: 'Nothing was saved. Save again to add it as a new connection.',
      });
    }
    setFields((typed) => withTypedFields(typed, before, now));
    return new WeirError(refusal.code, refusal.message, {
      hint: 'Nothing was saved. The form now has that edit as well as yours. Check it and save again.',
    });
  };
  const save = async (): Promise<void> => {
    const draft = { ...toDraft(fields, kind, existing?.name), basedOn: existing };
    const name = await storeConnection(draft, { saved: existing?.saved ?? true }).catch(async (error: unknown) => {
      const isStale = existing && hasCode(error, 'CONNECTION_CHANGED', 'CONNECTION_NOT_FOUND');
      throw isStale ? await catchUp(existing, toFailure(error)) : error;
    });
    // A dialog that waits for this one knows the connection by its old name.
    if (name === existing?.name) closeDialog();
    else closeAllDialogs();
    if (!existing) openConnection(name);
  };

  // Until the kinds are known, a draft would lose the fields that depend on them.
  const waiting = busy || !kind;
  const footer = (
    <>
      <Button disabled={waiting || tested.running} onClick={test}>
        Test
      </Button>
      <span className="grow row">{(busy || tested.running) && <Spinner />}</span>
      {existing && (
        <Button look="quiet" onClick={() => askToRemove(existing.name)}>
          Remove…
        </Button>
      )}
      <Button onClick={closeDialog}>Cancel</Button>
      <Button look="primary" type="submit" disabled={waiting}>
        Save
      </Button>
    </>
  );
  const problem = failure ?? tested.failure;
  const title = existing ? `Edit ${existing.name}` : imported ? 'Import a connection' : 'Add a connection';
  return (
    <Dialog title={title} footer={footer} onSubmit={() => submit(save)}>
      {imported && imported.notes.length > 0 && (
        <Notice tone="info">
          {imported.notes.map((note) => (
            <div key={note} className="import-note">
              {note}
            </div>
          ))}
        </Notice>
      )}
      <Pair>
        <Text plain form={form} name="name" label="Name" placeholder="staging-eu" />
        <Pair>
          <TextField
            label="Label"
            placeholder="production"
            maxLength={24}
            value={fields.label}
            onChange={(label) => form.change({ label })}
          />
          <Choice form={form} name="colour" label="Colour" options={COLOURS} />
        </Pair>
      </Pair>
      <Pair>
        <Text
          form={form}
          name="url"
          label="Broker URL"
          placeholder={kind?.exampleUrl}
          hint={(named?.schemes ?? kinds.map(({ schemes }) => schemes[0])).map((scheme) => `${scheme}://`).join(', ')}
        />
        {kind?.fields.includes('adminUrl') && (
          <Text
            form={form}
            name="adminUrl"
            label="Admin URL"
            placeholder="The same host, port 8080 or 8443"
            hint="One host, or several with commas."
          />
        )}
      </Pair>
      {kind && <SignIn form={form} kind={kind} />}
      {kind?.fields.includes('schemaRegistry') && <SchemaRegistry form={form} />}
      <div>
        <Tls form={form} owner="connection" />
        {kind?.fields.includes('schemaRegistry') && /^\s*https:/i.test(fields.registryUrl) && (
          <Tls form={form} owner="registry" />
        )}
        <Tunnel form={form} />
        {kind?.fields.includes('listenerName') && <Listener form={form} />}
        {kind?.fields.includes('jetStream') && <JetStreamSection form={form} />}
        <Limits form={form} kind={kind} />
      </div>
      <Checkbox label="Read-only" checked={fields.readOnly} onChange={(readOnly) => form.change({ readOnly })} />
      {kind?.fields.includes('allowUnsupportedWrites') && (
        <Checkbox
          label={`Allow writes that ${kind.title} does not support: produce and redrive`}
          checked={fields.allowUnsupportedWrites}
          onChange={(allowUnsupportedWrites) => form.change({ allowUnsupportedWrites })}
        />
      )}
      <Pinned>{tested.steps && <TestSteps steps={tested.steps} />}</Pinned>
      {problem && <FailureNotice failure={problem} />}
    </Dialog>
  );
}
