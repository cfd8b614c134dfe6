import { WeirError } from '../../../../shared/model/errors.ts';
import { hostOf } from '../../../net/dialer.ts';
import type { Address } from '../../../net/dialer.ts';

const DEFAULT_PORT = 4222;

/** `nats://a,b:4223`, or as the official clients take it, with the scheme before each host. */
export function parseServersUrl(url: string): Address[] {
  const schemes = [...url.matchAll(/(?:^|,)\s*([a-z+]+):\/\//gi)].map(([, scheme]) => scheme!.toLowerCase());
  const tls = schemes.some((scheme) => scheme !== 'nats');
  return url.split(',').map((item) => {
    const parsed = URL.parse(`nats://${item.trim().replace(/^(nats|nats\+tls|tls):\/\//i, '')}`);
    const extras = parsed && parsed.username + parsed.password + parsed.search + parsed.hash;
    if (!parsed?.hostname || extras || parsed.pathname.length > 1 || parsed.port === '0') {
      throw new WeirError('INVALID_INPUT', 'That is not the URL of a NATS server.', {
        hint: 'Write nats://HOST:PORT, or tls://HOST:PORT to insist on TLS. Separate several hosts with commas.',
      });
    }
    return { host: hostOf(parsed), port: Number(parsed.port || DEFAULT_PORT), tls };
  });
}
