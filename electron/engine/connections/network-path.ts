import type { Profile } from '../../../shared/model/connection.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { sourcesOf, tlsSecrets } from '../../../shared/model/secrets.ts';
import type { SecretSlot, TlsOwner } from '../../../shared/model/secrets.ts';
import type { ConnectionCheck, Network } from '../../brokers/adapter.ts';
import { readSecret } from '../../net/credentials.ts';
import type { Login, TokenProvider } from '../../net/credentials.ts';
import { createDialer, formatAddress } from '../../net/dialer.ts';
import type { Dialer, Tunnel } from '../../net/dialer.ts';
import { oauth2Tokens } from '../../net/oauth2.ts';
import { importedSecret, readTlsFile } from './import/imported.ts';

/** The way to one cluster: its tunnel, its TLS and its credentials. */
export interface NetworkPath {
  network: Network;
  /** What "test connection" tries before the broker's own checks. */
  checks: ConnectionCheck[];
  close(): void;
}

type SecretOf = (slot: SecretSlot) => TokenProvider | undefined;

function loginOf({ login }: Profile, secret: SecretOf): Login | undefined {
  if (login?.kind === 'nkey') return { kind: 'nkey', seed: secret('seed')! };
  if (login?.kind === 'creds') return { kind: 'creds', contents: secret('creds')! };
  if (login?.kind !== 'password') return undefined;
  const { kind, username, mechanism } = login;
  const password = secret('password') ?? ((): Promise<string> => Promise.resolve(''));
  return { kind, username, password, ...(mechanism && { mechanism }) };
}

async function tunnelOf({ tunnel }: Profile, secret: SecretOf): Promise<Tunnel | undefined> {
  if (!tunnel) return undefined;
  const password = secret('tunnelPassword');
  if (tunnel.kind === 'socks5') return (await import('../../net/socks-tunnel.ts')).socksTunnel({ ...tunnel, password });
  const { sshTunnel } = await import('../../net/ssh-tunnel.ts');
  return sshTunnel({ ...tunnel, password, passphrase: secret('sshPassphrase') });
}

/** Tokens that Weir gets or signs itself, and the step of a test that tries that. */
async function issuerOf(
  { login, url }: Profile,
  secret: SecretOf,
  dialer: Dialer,
  signal: AbortSignal,
): Promise<{ token: TokenProvider; hint?: string; check: ConnectionCheck } | undefined> {
  if (login?.kind === 'oauth2') {
    const token = oauth2Tokens({ ...login, clientSecret: secret('clientSecret')! }, dialer, signal);
    return { token, check: { name: 'Ask the issuer', run: () => token().then(() => 'It gave a token.') } };
  }
  if (login?.kind !== 'aws-iam') return undefined;
  const { AWS_REFUSAL_HINT, awsIamTokens } = await import('../../net/aws-iam.ts');
  const keys = { secretAccessKey: secret('awsSecretKey'), sessionToken: secret('awsSessionToken') };
  const { token, describe } = awsIamTokens({ ...login, ...keys }, url);
  return { token, hint: AWS_REFUSAL_HINT, check: { name: 'Get AWS credentials', run: () => token().then(describe) } };
}

/** Opens no socket until it is used. */
export async function openNetworkPath(
  profile: Profile,
  held: (slot: SecretSlot) => Promise<string>,
): Promise<NetworkPath> {
  const sources = sourcesOf(profile);
  const secret: SecretOf = (slot) => {
    const source = sources.get(slot);
    if (source?.kind === 'held') return () => held(slot);
    if (source?.kind === 'imported') return () => importedSecret(source.path, slot);
    return source && (() => readSecret(source));
  };
  const closing = new AbortController();
  const tunnel = await tunnelOf(profile, secret);
  const dialerOf = (owner: TlsOwner, alsoTrustSystem = false): Dialer =>
    createDialer({
      tls: { ...(owner === 'registry' ? profile.schemaRegistry : profile)?.tls, ...tlsSecrets(owner, secret) },
      tunnel,
      readTlsFile: (file, role) => readTlsFile(file, owner, role),
      alsoTrustSystem,
    });
  // A cluster with a private authority often has a public issuer or registry.
  const serviceDialer = dialerOf('connection', true);
  const issuer = await issuerOf(profile, secret, serviceDialer, closing.signal);
  const token = issuer?.token ?? secret('token');
  const bearer = profile.schemaRegistry?.bearer;
  const registryToken =
    bearer?.kind === 'oauth2'
      ? oauth2Tokens({ ...bearer, clientSecret: secret('registryClientSecret')! }, serviceDialer, closing.signal)
      : bearer?.kind === 'shared'
        ? token
        : secret('registryToken');

  const checks: ConnectionCheck[] = [];
  if (tunnel) {
    const found = `${formatAddress(profile.tunnel!)} ${profile.tunnel?.kind === 'ssh' ? 'is verified, and let Weir in' : 'answers'}.`;
    checks.push({ name: 'Open the tunnel', run: (signal) => tunnel.ready(signal).then(() => found) });
  }
  if (issuer) checks.push(issuer.check);
  return {
    network: {
      dialer: dialerOf('connection'),
      token,
      tokenHint: issuer?.hint,
      saslExtensions: profile.saslExtensions,
      registryDialer: profile.schemaRegistry?.tls ? dialerOf('registry') : serviceDialer,
      login: loginOf(profile, secret),
      registryPassword: secret('registryPassword'),
      registryToken,
    },
    checks,
    close() {
      closing.abort(new WeirError('CLOSED', 'The connection was closed'));
      tunnel?.close();
    },
  };
}
