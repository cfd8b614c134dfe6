import type { ReactNode } from 'react';
import { TLS_SLOTS } from '../../../shared/model/secrets.ts';
import type { TlsOwner } from '../../../shared/model/secrets.ts';
import { TLS_FIELDS } from './draft.ts';
import { Choice, Folded, Pair, Secret, Text } from './form-fields.tsx';
import type { ConnectionFormState } from './form-fields.tsx';

const VERIFICATIONS = [
  ['full', 'Its authority and its name'],
  ['ca', 'Its authority only'],
  ['none', 'Nothing (unsafe)'],
] as const;

export function Tls({ form, owner }: { form: ConnectionFormState; owner: TlsOwner }): ReactNode {
  const [names, slots] = [TLS_FIELDS[owner], TLS_SLOTS[owner]];
  const { fields } = form;
  const verify = fields[names.verify];
  const hasAuthority = fields[names.caFile].trim() !== '';
  const hasIdentity = (fields[names.certFile] + fields[names.keyFile]).trim() !== '';
  const trust =
    verify === 'none'
      ? 'Any certificate is accepted'
      : hasAuthority
        ? 'Trusts a private authority'
        : "Trusts the system's authorities";
  const own = [trust, verify === 'ca' && 'any host name', hasIdentity && 'shows a client certificate'].filter(Boolean);
  const isInherited = owner === 'registry' && !hasAuthority && !hasIdentity && verify === 'full';
  // Both sections can be in one form, where each field needs a name of its own.
  const label = (text: string): string => (owner === 'registry' ? `${text} (registry)` : text);
  return (
    <Folded
      title={owner === 'registry' ? 'Registry' : 'TLS'}
      summary={isInherited ? 'TLS as for the brokers' : own.join(', ')}
    >
      <Pair>
        <Text
          file
          form={form}
          name={names.caFile}
          label={label('Certificate authority')}
          placeholder="PEM, or a Java trust store"
        />
        <Secret form={form} slot={slots.trustStorePassword} label={label('Trust store password')} optional />
      </Pair>
      <Pair>
        <Text
          file
          form={form}
          name={names.keyFile}
          label={label('Client key')}
          placeholder="PEM, or a Java key store"
        />
        <Text
          file
          form={form}
          name={names.certFile}
          label={label('Client certificate')}
          placeholder={hasIdentity ? "In the key's file" : 'None'}
        />
      </Pair>
      {hasIdentity && (
        <Pair>
          <Secret form={form} slot={slots.keyStorePassword} label={label('Key store password')} optional />
          <Secret form={form} slot={slots.keyPassphrase} label={label('Key passphrase')} optional />
        </Pair>
      )}
      <Pair>
        {hasIdentity && (
          <Text form={form} name={names.keyAlias} label={label('Key alias')} placeholder="The store's only key" />
        )}
        <Choice form={form} name={names.verify} label={label('Of the server, verify')} options={VERIFICATIONS} />
      </Pair>
    </Folded>
  );
}
