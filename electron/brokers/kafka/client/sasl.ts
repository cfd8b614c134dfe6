import { WeirError } from '../../../../shared/model/errors.ts';
import type { Network } from '../../adapter.ts';
import { check, isError } from '../wire/errors.ts';
import { SaslAuthenticate, SaslHandshake } from '../wire/sasl-apis.ts';
import type { KafkaApi, RequestDraft } from '../wire/types.ts';
import { scram } from './scram.ts';

type SendSaslBytes = <Request, Response>(
  api: KafkaApi<Request, Response>,
  request: RequestDraft<Request>,
) => Promise<Response>;
type SaslExchange = (step: (message: string) => Promise<string>) => Promise<unknown>;

export interface Sasl {
  mechanism: string;
  /** Replaces the usual advice when the broker refuses. */
  hint?: string | undefined;
  /** Gets the secret first, since a broker does not wait long in the middle of an exchange. */
  prepare(): Promise<SaslExchange>;
}

function bearer(token: string, extensions: Record<string, string> = {}): SaslExchange {
  const pairs = Object.entries({ auth: `Bearer ${token}`, ...extensions }).map(
    ([name, value]) => `${name}=${value}\u0001`,
  );
  return async (step) => {
    const complaint = await step(`n,,\u0001${pairs.join('')}\u0001`);
    // The broker reports its refusal only once the complaint is acknowledged.
    if (complaint !== '') await step('\u0001');
  };
}

export function saslOf({
  token,
  login,
  tokenHint,
  saslExtensions,
}: Pick<Network, 'token' | 'login' | 'tokenHint' | 'saslExtensions'>): Sasl | undefined {
  if (token)
    return { mechanism: 'OAUTHBEARER', hint: tokenHint, prepare: async () => bearer(await token(), saslExtensions) };
  if (login?.kind !== 'password') return undefined;
  const { username, mechanism = 'plain' } = login;
  return {
    mechanism: mechanism.toUpperCase(),
    async prepare() {
      const password = await login.password();
      if (mechanism === 'plain') return (step) => step(`\0${username}\0${password}`);
      return (step) => scram({ hash: mechanism === 'scram-sha-256' ? 'sha256' : 'sha512', username, password }, step);
    },
  };
}

/** The mechanisms of a listener that requires SASL. The broker hangs up after telling them. */
export async function requiredMechanisms(send: SendSaslBytes): Promise<string[]> {
  const { error, mechanisms } = await send(SaslHandshake, { mechanism: '' });
  return isError(error, 'UNSUPPORTED_SASL_MECHANISM') ? mechanisms : [];
}

/** Gives how long the session lasts, in milliseconds, or 0 if it never ends. */
export async function signIn(sasl: Sasl, send: SendSaslBytes, server: string): Promise<number> {
  const { mechanism } = sasl;
  const exchange = await sasl.prepare();
  const action = `sign in to ${server} with ${mechanism}`;
  const { error, mechanisms } = await send(SaslHandshake, { mechanism });
  if (isError(error, 'UNSUPPORTED_SASL_MECHANISM')) {
    throw new WeirError('AUTHENTICATION_FAILED', `Cannot ${action}: it offers only ${mechanisms.join(', ')}.`, {
      hint: 'Choose one of those mechanisms, or another listener.',
    });
  }
  check({ error }, action);
  let lifetimeMs = 0;
  await exchange(async (message) => {
    const answer = await send(SaslAuthenticate, { data: Buffer.from(message) });
    if (sasl.hint && isError(answer.error, 'SASL_AUTHENTICATION_FAILED')) {
      throw new WeirError('AUTHENTICATION_FAILED', `Cannot ${action}: ${answer.message ?? 'it refused'}`, {
        hint: sasl.hint,
      });
    }
    check(answer, action);
    lifetimeMs = Number(answer.sessionLifetimeMs);
    return answer.data.toString();
  });
  return lifetimeMs;
}
