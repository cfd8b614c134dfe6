import { WeirError } from '../../../../shared/model/errors.ts';
import type { Network } from '../../adapter.ts';

const SEED = /\bSU[A-Z2-7]{56}\b/;
const JWT = /\beyJ[\w-]+\.[\w-]+\.[\w-]+/;

async function sign(text: string, source: string, nonce: string): Promise<{ nkey: string; sig: string }> {
  const { fromSeed } = await import('@nats-io/nkeys');
  try {
    const pair = fromSeed(Buffer.from(SEED.exec(text)?.[0] ?? ''));
    return { nkey: pair.getPublicKey(), sig: Buffer.from(pair.sign(Buffer.from(nonce))).toString('base64url') };
  } catch {
    throw new WeirError('SECRET_UNAVAILABLE', `${source} holds no valid seed of a user.`, {
      hint: 'A seed has 58 characters, and starts with SU.',
    });
  }
}

/** The fields of CONNECT that say who this is. Secrets are read anew each time, so that renewed ones are picked up. */
export async function signIn({ login, token }: Network, nonce = ''): Promise<Record<string, string>> {
  const bearer = token ? { auth_token: await token() } : undefined;
  if (!login) return { ...bearer };
  if (login.kind === 'password') return { ...bearer, user: login.username, pass: await login.password() };
  if (login.kind === 'nkey') return { ...bearer, ...(await sign(await login.seed(), 'The NKey', nonce)) };
  const contents = await login.contents();
  const jwt = JWT.exec(contents)?.[0];
  if (jwt === undefined) {
    throw new WeirError('SECRET_UNAVAILABLE', 'The credentials file holds no user JWT.', {
      hint: 'Give a .creds file, as `nsc generate creds` writes it.',
    });
  }
  return { ...bearer, jwt, sig: (await sign(contents, 'The credentials file', nonce)).sig };
}
