import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import { type Address, type Dialer, formatAddress } from '../../net/dialer.ts';

const TLS_ALERT = 0x15;
const TLS_HANDSHAKE = 0x16;

function tlsPort(address: Address): WeirError {
  return new WeirError('WRONG_PROTOCOL', `${formatAddress(address)} is a TLS port`, {
    hint: 'Use pulsar+ssl:// for it, or give the plain port, usually 6650.',
  });
}

/** Recognises other protocols by the first bytes that they answer with. */
export function foreignProtocol(address: Address, greeting: Buffer): WeirError | undefined {
  const name = formatAddress(address);
  const hint = `Give the broker's binary port, usually ${address.tls ? 6651 : 6650}.`;
  // Every frame starts with its size, and no greeting of a broker reaches 16 MiB.
  if (greeting.length === 0 || greeting[0] === 0) return undefined;
  if (greeting[0] === TLS_ALERT || greeting[0] === TLS_HANDSHAKE) return tlsPort(address);
  return greeting.toString('latin1', 0, 4) === 'HTTP'
    ? new WeirError('WRONG_PROTOCOL', `${name} is an HTTP port, not a Pulsar broker's`, {
        hint: `${hint} The HTTP port belongs in the admin URL.`,
      })
    : new WeirError('WRONG_PROTOCOL', `${name} does not speak Pulsar's protocol`, { hint });
}

/** A TLS port hangs up on plain text without a word, as a stopping broker does. Only trying TLS tells them apart. */
export async function explainHangUp(address: Address, dialer: Dialer, signal: AbortSignal): Promise<WeirError> {
  if (!address.tls) {
    try {
      (await dialer.dial({ ...address, tls: true }, AbortSignal.any([signal, AbortSignal.timeout(2000)]))).destroy();
      return tlsPort(address);
    } catch (error) {
      // Any other failure only shows that TLS is not the cause. The dialer has logged it.
      if (hasCode(error, 'TLS_FAILED')) return tlsPort(address);
    }
  }
  return new WeirError('CONNECT_FAILED', `${formatAddress(address)} closed the connection without answering`, {
    hint: "Check that this is a broker's binary port, and whether it needs a client certificate.",
  });
}
