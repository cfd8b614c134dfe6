import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { TokenProvider } from '../../net/credentials.ts';
import type { Notices } from '../wire/commands.ts';

/** One object for each connection, so a `WeakMap` can keep the state of an exchange under it. */
export interface AuthenticationContext {
  readonly brokerHost: string;
}

type AuthenticationData = string | Uint8Array | Promise<string | Uint8Array>;

/** A way to sign in, for one of the broker's authentication providers. */
export interface Authentication {
  /** The provider's name for itself, such as `basic`, `athenz` or `sasl`. */
  method: string;
  /** Called for each connection, and again when the broker finds that the credentials have expired. */
  data(context: AuthenticationContext): AuthenticationData;
  /** For methods that take several rounds. */
  respond?(challenge: Buffer, context: AuthenticationContext): AuthenticationData;
  /** Called for each request to the admin API. */
  httpHeaders?(): Record<string, string> | Promise<Record<string, string>>;
}

export interface SignIn {
  token?: TokenProvider | undefined;
  authentication?: Authentication | undefined;
  /** Authenticates by the dialer's client certificate when there is nothing else. */
  certificateAuthentication?: boolean | undefined;
}

/** The challenge with which a broker asks for fresh credentials. */
const REFRESH = Buffer.from('PulsarAuthRefresh');

/** A `WeirError` is kept, so that a method can say that its failure will pass. */
function failureOf({ method }: Authentication, error: unknown): WeirError {
  if (error instanceof WeirError) return error;
  const text = `The authentication method ${method} failed: ${messageOf(error)}`;
  return new WeirError('AUTHENTICATION_FAILED', text, { cause: error });
}

/** What to send with the greeting, or in answer to a challenge. */
export async function credentialsFor(
  { token, authentication, certificateAuthentication }: SignIn,
  context: AuthenticationContext,
  challenge: Uint8Array = REFRESH,
): Promise<Notices['authResponse']['response']> {
  if (token) return { authMethodName: 'token', authData: Buffer.from(await token()) };
  if (!authentication) return { authMethodName: certificateAuthentication ? 'tls' : 'none', authData: Buffer.alloc(0) };
  try {
    const data = REFRESH.equals(challenge)
      ? authentication.data(context)
      : authentication.respond?.(Buffer.from(challenge), context);
    if (data === undefined) throw new Error('it gave no answer to the broker');
    return { authMethodName: authentication.method, authData: Buffer.from(await data) };
  } catch (error) {
    throw failureOf(authentication, error);
  }
}

export function httpCredentials(
  authentication: Authentication | undefined,
): (() => Promise<Record<string, string>>) | undefined {
  if (!authentication?.httpHeaders) return undefined;
  return async () => {
    try {
      return await authentication.httpHeaders!();
    } catch (error) {
      throw failureOf(authentication, error);
    }
  };
}
