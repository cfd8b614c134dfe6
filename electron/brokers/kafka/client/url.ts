import { WeirError } from '../../../../shared/model/errors.ts';
import { hostOf } from '../../../net/dialer.ts';
import type { Address } from '../../../net/dialer.ts';

const DEFAULT_PORT = 9092;

/** `kafka://one:9092,two:9092`, or `kafka+ssl://` for TLS. */
export function parseBootstrapUrl(text: string): Address[] {
  const [, secure, hosts = ''] = /^kafka(\+ssl)?:\/\/([^/?#@]+)\/?$/i.exec(text) ?? [];
  return hosts.split(',').map((host) => {
    const url = URL.parse(`kafka://${host.trim()}`);
    if (url?.hostname && url.port !== '0') {
      return { host: hostOf(url), port: Number(url.port || DEFAULT_PORT), tls: secure !== undefined };
    }
    throw new WeirError('INVALID_INPUT', 'The URL is not a list of Kafka brokers.', {
      hint: 'Write it as kafka://host:9092, or kafka+ssl://one:9093,two:9093, without a user name or a path.',
    });
  });
}
