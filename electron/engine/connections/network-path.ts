import type { Profile } from '../../../shared/model/connection.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { sourcesOf } from '../../../shared/model/secrets.ts';
import type { SecretSlot } from '../../../shared/model/secrets.ts';
import type { ConnectionCheck, Network } from '../../brokers/adapter.ts';
import { readSecret } from '../../net/credentials.ts';
import type { Login, TokenProvider } from '../../net/credentials.ts';
import { createDialer, formatAddress } from '../../net/dialer.ts';
import type { DialerOptions, Tunnel } from '../../net/dialer.ts';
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
  const options: DialerOptions = {
    tls: { ...profile.tls, keyPassphrase: secret('keyPassphrase') },
    tunnel,
    readTlsFile,
  };
  const { login } = profile;
  // A cluster with a private authority often has a public issuer.
  const issuerDialer = createDialer({ ...options, alsoTrustSystem: true });
  const issued =
    login?.kind === 'oauth2' &&
    oauth2Tokens({ ...login, clientSecret: secret('clientSecret')! }, issuerDialer, closing.signal);

  const checks: ConnectionCheck[] = [];
  if (tunnel) {
    const found = `${formatAddress(profile.tunnel!)} ${profile.tunnel?.kind === 'ssh' ? 'is verified, and let Weir in' : 'answers'}.`;
    checks.push({ name: 'Open the tunnel', run: (signal) => tunnel.ready(signal).then(() => found) });
  }
  if (issued) checks.push({ name: 'Ask the issuer', run: () => issued().then(() => 'It gave a token.') });
  return {
    network: {
      dialer: createDialer(options),
      token: issued || secret('token'),
      login: loginOf(profile, secret),
      registryPassword: secret('registryPassword'),
    },
    checks,
    close() {
      closing.abort(new WeirError('CLOSED', 'The connection was closed'));
      tunnel?.close();
    },
  };
}
