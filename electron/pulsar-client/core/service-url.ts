import { WeirError } from '../../../shared/model/errors.ts';
import { type Address, hostOf } from '../../net/dialer.ts';

const PLAIN_PORT = 6650;
const TLS_PORT = 6651;

/** The addresses of `pulsar://a:6650,b:6650` or `pulsar+ssl://a`. */
export function parseServiceUrl(serviceUrl: string): [Address, ...Address[]] {
  const invalid = (): WeirError =>
    new WeirError('INVALID_INPUT', `"${serviceUrl}" is not a Pulsar service URL`, {
      hint: 'Write it as pulsar://host:6650, or pulsar+ssl://host:6651 for TLS.',
    });
  const match = /^pulsar(\+ssl)?:\/\/([^/?#@]+)\/?$/i.exec(serviceUrl.trim());
  if (!match) throw invalid();
  const tls = match[1] !== undefined;
  const [first, ...others] = match[2]!.split(/[,;]/).map((authority): Address => {
    const url = URL.parse(`pulsar://${authority}`);
    if (!url?.hostname || url.port === '0') throw invalid();
    return { host: hostOf(url), port: Number(url.port) || (tls ? TLS_PORT : PLAIN_PORT), tls };
  });
  return [first!, ...others];
}
