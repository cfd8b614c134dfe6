// Which of the servers that a cluster advertises may be given this connection's credentials.

import { isIP } from 'node:net';
import { formatAddress } from '../../../net/dialer.ts';
import type { Address } from '../../../net/dialer.ts';
import type { NatsSocket } from './connection.ts';
import type { ServerAddress } from './greeting.ts';
import { parseServer } from './url.ts';

type Advertiser = Pick<NatsSocket, 'greeting' | 'secure' | 'laterUrls'>;

export function advertisedBy({ greeting, secure, laterUrls }: Advertiser): Address[] {
  return (laterUrls ?? greeting.connect_urls ?? []).flatMap((url) => parseServer(url, secure) ?? []);
}

/** The servers to fail over to, as told by the one that was reached at `dialed`. */
export function discover(socket: Advertiser, dialed: ServerAddress): ServerAddress[] {
  const { cluster, port } = socket.greeting;
  const advertised = advertisedBy(socket);
  const isListed = advertised.some((address) => formatAddress(address) === formatAddress(dialed));
  // Behind a forwarded port, the cluster's addresses are those of another network, and here may be anyone's.
  if (cluster === undefined || (port !== dialed.port && !isListed)) return [];
  const knownName = dialed.certifiedAs ?? dialed.host;
  return advertised.map((address) => {
    // Anyone on the way can write the greeting, which precedes TLS. And servers advertise IP addresses unless told
    // otherwise, which certificates seldom list.
    const isOwnName = socket.laterUrls !== undefined && (isIP(address.host) === 0 || isIP(knownName) !== 0);
    return { ...address, cluster, certifiedAs: isOwnName ? address.host : knownName };
  });
}
