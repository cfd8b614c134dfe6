import type { Client } from 'pg';
import { WeirError } from '../../../../shared/model/errors.ts';
import { formatAddress } from '../../../net/dialer.ts';
import type { DatabaseAddress } from './url.ts';

export interface BindingDemand {
  /** Throws unless the password would go into an exchange that is bound. */
  beforePassword(): void;
  /** Throws unless the server has proved itself in that exchange. */
  afterSignIn(): void;
}

/** The driver binds where the server offers it, and cannot insist. Call this before connecting. */
export function demandBinding(client: Client, target: DatabaseAddress, isSecured: boolean): BindingDemand {
  let [isOffered, isProved] = [false, false];
  client.connection
    .on('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) => {
      isOffered = isSecured && mechanisms.includes('SCRAM-SHA-256-PLUS');
    })
    .on('authenticationSASLFinal', () => (isProved = isOffered));
  const demand = (isMet: boolean): void => {
    if (isMet || target.channelBinding !== 'require') return;
    const lack = isSecured ? 'does not sign this user in with SCRAM-SHA-256-PLUS' : 'is reached without TLS';
    throw new WeirError(
      'AUTHENTICATION_FAILED',
      `The URL requires channel binding, and ${formatAddress(target)} ${lack}.`,
      {
        hint: 'That takes TLS and scram-sha-256 in pg_hba.conf, and a pooler may not offer it. channel_binding=prefer goes on without.',
      },
    );
  };
  return { beforePassword: () => demand(isOffered), afterSignIn: () => demand(isProved) };
}
