import { Log } from '../../log/log.ts';
import { hostOf } from '../../net/dialer.ts';
import { portOf } from '../../net/http.ts';
import type { PulsarSession } from '../../pulsar-client/core/session.ts';
import type { Endpoint } from '../adapter.ts';

const log = new Log('pulsar');

const BINARY_PORTS: Record<string, number> = { 'pulsar:': 6650, 'pulsar+ssl:': 6651 };

/** Of a binary or an HTTP URL, which may list several hosts. */
export function endpointsIn(urls: string | undefined): Endpoint[] {
  const [, scheme, hosts = ''] = /^([\w+]+):\/\/([^/]*)/.exec(urls ?? '') ?? [];
  return hosts.split(/[,;]/).flatMap((host) => {
    const url = URL.parse(`${scheme}://${host}`);
    if (!url?.hostname) return [];
    return [{ host: hostOf(url), port: url.port ? Number(url.port) : (BINARY_PORTS[url.protocol] ?? portOf(url)) }];
  });
}

/** Every listener of the broker that answers, and every broker's HTTP address. Only a super-user may ask. */
export async function advertisedEndpoints({ admin }: PulsarSession, signal: AbortSignal): Promise<Endpoint[]> {
  type Report = Record<`${'web' | 'pulsar'}ServiceUrl${'' | 'Tls'}`, string | undefined> | undefined;
  const [brokers, report] = await Promise.all([
    admin.request<string[]>('GET', '/admin/v2/brokers', { signal }),
    admin
      .request<Report>('GET', '/admin/v2/broker-stats/load-report', { signal })
      .catch(log.drop("Could not read the broker's listeners")),
  ]);
  const listeners = [
    report?.webServiceUrl,
    report?.webServiceUrlTls,
    report?.pulsarServiceUrl,
    report?.pulsarServiceUrlTls,
  ];
  return [...brokers.map((broker) => `http://${broker}`), ...listeners].flatMap(endpointsIn);
}
