import type { Socket } from 'node:net';
import { hasCode, WeirError } from '../../shared/model/errors.ts';
import { type Address, createDialer, formatAddress } from './dialer.ts';

type TunnelEndpoint = Pick<Address, 'host' | 'port'>;

export const TUNNEL_TIMEOUT_MS = 8000;

export async function dialTunnelServer(
  noun: string,
  { host, port }: TunnelEndpoint,
  signal: AbortSignal,
): Promise<Socket> {
  try {
    return await createDialer().dial({ host, port, tls: false }, signal);
  } catch (error) {
    if (!hasCode(error, 'CONNECT_FAILED')) throw error;
    throw new WeirError(error.code, `The ${noun} is out of reach. ${error.message}`, {
      hint: error.hint,
      cause: error,
    });
  }
}

export function unreachableThrough(
  address: TunnelEndpoint,
  via: string,
  reason: string,
  code: 'CONNECT_FAILED' | 'NOT_ALLOWED' = 'CONNECT_FAILED',
): WeirError {
  return new WeirError(code, `Cannot connect to ${formatAddress(address)} through ${via}: ${reason || 'it failed'}`, {
    hint: 'The name is resolved there, so give the host and port as that computer sees them.',
  });
}
