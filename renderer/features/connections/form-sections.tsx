import type { ReactNode } from 'react';
import { MECHANISMS } from '../../../shared/model/connection.ts';
import type { BrokerKind } from '../../../shared/model/connection.ts';
import { loginFor, takesExtensions, TUNNEL_PORTS } from './draft.ts';
import { Choice, Folded, Pair, Secret, Text } from './form-fields.tsx';
import type { ConnectionFormState } from './form-fields.tsx';

const LOGINS = {
  none: 'None',
  token: 'Token',
  oauth2: 'OAuth2 client credentials',
  password: 'User and password',
  nkey: 'NKey',
  creds: 'Creds file',
  'aws-iam': 'AWS IAM',
};
const MECHANISM_OPTIONS = MECHANISMS.map((mechanism) => [mechanism, mechanism.toUpperCase()] as const);
const ISSUER_KINDS = [
  ['issuerUrl', 'By asking the issuer'],
  ['tokenUrl', 'At a URL that I give'],
] as const;
const AWS_SOURCES = [
  ['environment', 'The environment'],
  ['profile', 'A profile'],
  ['key', 'An access key'],
] as const;
const TUNNELS = [
  ['none', 'No tunnel'],
  ['ssh', 'An SSH server'],
  ['socks5', 'A SOCKS5 proxy'],
] as const;
const SSH_LOGINS = [
  ['agent', 'The SSH agent'],
  ['key', 'A key file'],
  ['password', 'A password'],
] as const;

function OAuth2({ form }: { form: ConnectionFormState }): ReactNode {
  const label = form.fields.issuerKind === 'issuerUrl' ? 'Issuer URL' : 'Token endpoint URL';
  return (
    <>
      <Text form={form} name="issuer" label={label} placeholder="https://login.example.com" />
      <Pair>
        <Text form={form} name="clientId" label="Client id" />
        <Secret form={form} slot="clientSecret" label="Client secret" />
      </Pair>
      <Pair>
        <Text form={form} name="audience" label="Audience" placeholder="None" />
        <Text form={form} name="scope" label="Scope" placeholder="None" />
      </Pair>
    </>
  );
}

function AwsIam({ form }: { form: ConnectionFormState }): ReactNode {
  const { awsSource, awsRole } = form.fields;
  return (
    <>
      <Pair>
        <Text form={form} name="awsRegion" label="AWS region" placeholder="As in the brokers' names" />
        {awsSource === 'profile' && <Text form={form} name="awsProfile" label="AWS profile" />}
        {awsSource === 'key' && <Text form={form} name="awsAccessKeyId" label="Access key id" />}
      </Pair>
      {awsSource === 'key' && (
        <Pair>
          <Secret form={form} slot="awsSecretKey" label="Secret access key" />
          <Secret form={form} slot="awsSessionToken" label="Session token" optional />
        </Pair>
      )}
      <Text form={form} name="awsRole" label="Role to assume" placeholder="None, or its ARN" />
      {awsRole.trim() !== '' && (
        <Pair>
          <Text form={form} name="awsRoleSession" label="Session name" placeholder="weir" />
          <Text form={form} name="awsExternalId" label="External id" placeholder="None" />
        </Pair>
      )}
    </>
  );
}

export function SignIn({ form: given, kind }: { form: ConnectionFormState; kind: BrokerKind }): ReactNode {
  const login = loginFor(given.fields, kind);
  const form = { ...given, fields: { ...given.fields, login } };
  const options = (['none', ...kind.logins] as const).map((name) => [name, LOGINS[name]] as const);
  return (
    <>
      <Pair>
        <Choice form={form} name="login" label="Authentication" options={options} />
        {login === 'token' && <Secret form={form} slot="token" label="Token" />}
        {login === 'nkey' && <Secret form={form} slot="seed" label="Seed" />}
        {login === 'creds' && <Secret form={form} slot="creds" label="Creds" />}
        {login === 'oauth2' && (
          <Choice form={form} name="issuerKind" label="Find the token endpoint" options={ISSUER_KINDS} />
        )}
        {login === 'aws-iam' && <Choice form={form} name="awsSource" label="Credentials from" options={AWS_SOURCES} />}
        {login === 'password' && kind.fields.includes('mechanism') && (
          <Choice form={form} name="mechanism" label="Mechanism" options={MECHANISM_OPTIONS} />
        )}
      </Pair>
      {login === 'password' && (
        <Pair>
          <Text form={form} name="username" label="User" />
          <Secret form={form} slot="password" label="Password" />
        </Pair>
      )}
      {login === 'oauth2' && <OAuth2 form={form} />}
      {login === 'aws-iam' && <AwsIam form={form} />}
      {takesExtensions(form.fields, kind) && (
        <Text
          form={form}
          name="saslExtensions"
          label="SASL extensions"
          placeholder="None"
          hint="For Confluent Cloud: logicalCluster=lkc-…, identityPoolId=pool-…"
        />
      )}
    </>
  );
}

function Ssh({ form }: { form: ConnectionFormState }): ReactNode {
  const { sshLogin } = form.fields;
  return (
    <>
      <Pair>
        <Text form={form} name="tunnelUser" label="SSH user" placeholder="Yours" />
        <Choice form={form} name="sshLogin" label="Sign in with" options={SSH_LOGINS} />
      </Pair>
      {sshLogin === 'key' && (
        <Pair>
          <Text file form={form} name="sshKeyFile" label="SSH key" placeholder="~/.ssh/id_ed25519" />
          <Secret form={form} slot="sshPassphrase" label="SSH key passphrase" optional />
        </Pair>
      )}
      {sshLogin === 'password' && <Secret form={form} slot="tunnelPassword" label="SSH password" />}
      <Text
        file
        form={form}
        name="hostKey"
        label="Host key"
        placeholder="As in ~/.ssh/known_hosts"
        hint="Another known_hosts file, or the one SHA256: fingerprint to accept."
      />
    </>
  );
}

export function Tunnel({ form }: { form: ConnectionFormState }): ReactNode {
  const { tunnel, tunnelHost } = form.fields;
  const summary = tunnel === 'none' ? 'None' : `${tunnel.toUpperCase()} ${tunnelHost}`;
  return (
    <Folded title="Tunnel" summary={summary}>
      <Pair>
        <Choice form={form} name="tunnel" label="Connect through" options={TUNNELS} />
        {tunnel !== 'none' && (
          <div className="field-pair address">
            <Text form={form} name="tunnelHost" label="Tunnel host" />
            <Text form={form} name="tunnelPort" label="Port" placeholder={String(TUNNEL_PORTS[tunnel])} />
          </div>
        )}
      </Pair>
      {tunnel === 'ssh' && <Ssh form={form} />}
      {tunnel === 'socks5' && (
        <Pair>
          <Text form={form} name="tunnelUser" label="Proxy user" placeholder="None" />
          <Secret form={form} slot="tunnelPassword" label="Proxy password" optional />
        </Pair>
      )}
    </Folded>
  );
}

export function Listener({ form }: { form: ConnectionFormState }): ReactNode {
  return (
    <Folded title="Listener" summary={form.fields.listenerName.trim() || 'Default'}>
      <Text
        form={form}
        name="listenerName"
        label="Listener name"
        placeholder="external"
        hint="For brokers that advertise other addresses to this network. Give that listener's admin URL too."
      />
    </Folded>
  );
}

export function Limits({ form, kind }: { form: ConnectionFormState; kind: BrokerKind | undefined }): ReactNode {
  const { namespaces, readRate } = form.fields;
  const hasNamespaces = kind?.fields.includes('namespaces') ?? false;
  const summary = [hasNamespaces && namespaces.trim(), readRate.trim() && `${readRate} messages a second`].filter(
    Boolean,
  );
  return (
    <Folded title="Limits" summary={summary.join('; ') || 'None'}>
      <Pair>
        {hasNamespaces && (
          <Text
            form={form}
            name="namespaces"
            label="Namespaces"
            placeholder="tenant/namespace, …"
            hint="For a role that may not list them."
          />
        )}
        <Text
          plain
          form={form}
          name="readRate"
          label="Read rate cap"
          placeholder="No cap"
          hint="Messages a second, for each scan."
        />
      </Pair>
    </Folded>
  );
}
