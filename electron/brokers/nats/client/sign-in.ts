import {
  jwtAuthenticator,
  nkeyAuthenticator,
  nkeys,
  tokenAuthenticator,
  usernamePasswordAuthenticator,
} from '@nats-io/transport-node';
import type { Authenticator } from '@nats-io/transport-node';
import { WeirError } from '../../../../shared/model/errors.ts';
import type { Network } from '../../adapter.ts';

// The library's own reader of credentials files takes no line end but LF.
const SEED = /\bSU[A-Z2-7]{56}\b/;
const JWT = /\beyJ[\w-]+\.[\w-]+\.[\w-]+/;

function seedIn(text: string, source: string): Buffer {
  const seed = Buffer.from(SEED.exec(text)?.[0] ?? '');
  try {
    nkeys.fromSeed(seed);
    return seed;
  } catch {
    // The library's error is left out, so that no part of a secret can reach a log.
    throw new WeirError('SECRET_UNAVAILABLE', `${source} holds no valid seed of a user.`, {
      hint: 'A seed has 58 characters, and starts with SU.',
    });
  }
}

async function authenticatorOf(login: NonNullable<Network['login']>): Promise<Authenticator> {
  if (login.kind === 'password') return usernamePasswordAuthenticator(login.username, await login.password());
  if (login.kind === 'nkey') return nkeyAuthenticator(seedIn(await login.seed(), 'The NKey'));
  const contents = await login.contents();
  const jwt = JWT.exec(contents)?.[0];
  if (jwt === undefined) {
    throw new WeirError('SECRET_UNAVAILABLE', 'The credentials file holds no user JWT.', {
      hint: 'Give a .creds file, as `nsc generate creds` writes it.',
    });
  }
  return jwtAuthenticator(jwt, seedIn(contents, 'The credentials file'));
}

/** Secrets are read anew for each connection, so that renewed ones are picked up. */
export async function authenticatorsOf({ login, token }: Network): Promise<Authenticator[]> {
  const authenticators: Authenticator[] = [];
  if (token) authenticators.push(tokenAuthenticator(await token()));
  if (login) authenticators.push(await authenticatorOf(login));
  return authenticators;
}
