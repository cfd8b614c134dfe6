import { formatAddress } from '../net/dialer.ts';
import type { Address, Dialer } from '../net/dialer.ts';
import type { ConnectionCheck } from './adapter.ts';

/** That any one of the addresses answers, and then that it completes TLS if it should. */
export function reachChecks(addresses: Address[], dialer: Dialer): ConnectionCheck[] {
  const reach = (tls: boolean) => async (signal: AbortSignal) => {
    const attempts = addresses.map(async (address) => {
      (await dialer.dial({ ...address, tls }, signal)).destroy();
      return formatAddress(address);
    });
    // When all fail, the first address's failure is thrown. The dialer has logged the others.
    const reached = await Promise.any(attempts).catch(() => attempts[0]);
    return tls ? `${reached} completed the handshake.` : `${reached} answers.`;
  };
  const secure = addresses[0]?.tls ? [{ name: 'Secure the connection', run: reach(true) }] : [];
  return [{ name: 'Reach the broker', run: reach(false) }, ...secure];
}
