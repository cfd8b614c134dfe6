import type { ReactNode } from 'react';
import { Choice, Pair, Secret, Text } from './form-fields.tsx';
import type { ConnectionFormState } from './form-fields.tsx';

const REGISTRY_LOGINS = [
  ['password', 'None, or user and password'],
  ['shared', "The connection's token"],
  ['token', 'A token of its own'],
  ['oauth2', 'OAuth2 client credentials'],
] as const;

function RegistrySignIn({ form }: { form: ConnectionFormState }): ReactNode {
  const { registryLogin: login } = form.fields;
  return (
    <>
      <Pair>
        <Choice form={form} name="registryLogin" label="Registry sign-in" options={REGISTRY_LOGINS} />
        {login === 'token' && <Secret form={form} slot="registryToken" label="Registry token" />}
        {login === 'oauth2' && <Text form={form} name="registryScope" label="Registry scope" placeholder="None" />}
      </Pair>
      {login === 'oauth2' && (
        <>
          <Text
            form={form}
            name="registryTokenUrl"
            label="Registry token endpoint"
            placeholder="https://login.example.com/token"
          />
          <Pair>
            <Text form={form} name="registryClientId" label="Registry client id" />
            <Secret form={form} slot="registryClientSecret" label="Registry client secret" />
          </Pair>
        </>
      )}
      {login === 'password' ? (
        <Pair>
          <Text form={form} name="registryUser" label="Registry user" placeholder="None" />
          <Secret form={form} slot="registryPassword" label="Registry password" optional />
        </Pair>
      ) : (
        <Pair>
          <Text
            form={form}
            name="registryCluster"
            label="Registry cluster"
            placeholder="None"
            hint="For Confluent Cloud: lsrc-…"
          />
          <Text
            form={form}
            name="registryPool"
            label="Registry identity pool"
            placeholder={login === 'shared' ? 'As in the SASL extensions' : 'None'}
            hint="For Confluent Cloud: pool-…"
          />
        </Pair>
      )}
    </>
  );
}

export function SchemaRegistry({ form }: { form: ConnectionFormState }): ReactNode {
  return (
    <>
      <Text form={form} name="registryUrl" label="Schema registry URL" placeholder="None" />
      {form.fields.registryUrl.trim() !== '' && <RegistrySignIn form={form} />}
    </>
  );
}
