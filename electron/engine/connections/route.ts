import type { Profile } from '../../../shared/model/connection.ts';
import { sourcesOf } from '../../../shared/model/secrets.ts';
import type { SecretSlot } from '../../../shared/model/secrets.ts';
import type { Network } from '../../brokers/adapter.ts';
import { readSecret } from '../../net/credentials.ts';
import type { Login, TokenProvider } from '../../net/credentials.ts';
import { createDialer } from '../../net/dialer.ts';

/** The way to one cluster: its tunnel, its TLS and its credentials. */
export interface Route {
  network: Network;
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

export function openRoute(profile: Profile, held: (slot: SecretSlot) => Promise<string>): Route {
  const sources = sourcesOf(profile);
  const secret: SecretOf = (slot) => {
    const source = sources.get(slot);
    return source && (() => (source.kind === 'held' || source.kind === 'imported' ? held(slot) : readSecret(source)));
  };
  const dialer = createDialer({ tls: { ...profile.tls, keyPassphrase: secret('keyPassphrase') } });
  return {
    network: {
      dialer,
      token: secret('token'),
      login: loginOf(profile, secret),
      registryPassword: secret('registryPassword'),
    },
    close: () => undefined,
  };
}
