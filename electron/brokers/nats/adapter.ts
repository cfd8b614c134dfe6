import type { Profile } from '../../../shared/model/connection.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { formatAddress } from '../../net/dialer.ts';
import type { Adapter, Broker, ClusterCapabilities, ConnectionCheck, Network } from '../adapter.ts';
import { RateMeter } from '../rate-meter.ts';
import { reachChecks } from '../reach-checks.ts';
import { natsCapture } from './capture.ts';
import { Client } from './client/client.ts';
import { advertisedBy } from './client/discovery.ts';
import { listStreams } from './client/listing.ts';
import { DEFAULT_API_PREFIX, describePrefix, parseNatsUrl } from './client/url.ts';
import type { NatsTarget } from './client/url.ts';
import { natsIdentification } from './identity.ts';
import { natsRequests } from './requests.ts';
import { natsScratchTopics } from './scratch.ts';
import { openTopic, summarise } from './topic.ts';

/** As with the official clients, naming a TLS file insists on TLS. */
function targetOf({ url, adminUrl, schemaRegistry, tls }: Profile): NatsTarget {
  if (adminUrl !== undefined) throw new WeirError('INVALID_INPUT', 'A NATS connection has no admin URL.');
  if (schemaRegistry) throw new WeirError('INVALID_INPUT', 'A NATS connection has no schema registry.');
  const hasFiles = Boolean(tls?.caFile ?? tls?.certFile ?? tls?.keyFile);
  const target = parseNatsUrl(url);
  return { ...target, addresses: target.addresses.map((address) => ({ ...address, tls: address.tls || hasFiles })) };
}

function checksOf(client: Client, { dialer }: Network): ConnectionCheck[] {
  // TLS begins after the server's greeting, so it is a part of signing in.
  const plain = client.addresses.map((address) => ({ ...address, tls: false }));
  return [
    ...reachChecks(plain, dialer),
    {
      name: 'Sign in',
      async run(signal) {
        const { greeting, secure } = await client.connection(signal);
        const others = client.discovered.map(formatAddress).join(', ');
        const failover = others && ` If it is lost, Weir also tries ${others}.`;
        return `NATS ${greeting.version}, ${secure ? 'over TLS' : 'without TLS'}.${failover}`;
      },
    },
    {
      name: 'List streams',
      withoutIt: 'Requests still work, and so may a stream that is opened by its name.',
      async run(signal) {
        const { length } = await listStreams(client, undefined, signal);
        return `${length} found${client.hasOwnPrefix ? ` ${describePrefix(client.apiPrefix)}` : ''}.`;
      },
    },
  ];
}

function capabilitiesOf(client: Client): ClusterCapabilities {
  return {
    creation: {
      absent:
        'A stream needs subjects, limits and storage that Weir does not ask for. Create it with the nats command line, or from your service.',
    },
    scratchTopics: natsScratchTopics(client),
    consuming: { absent: 'A probe reads its scratch stream as Weir reads any other, and tries no durable consumer.' },
    topicChanges: { absent: "Weir does not subscribe to JetStream's advisories about streams, and polls for them." },
    advertisedEndpoints: { list: async (signal) => advertisedBy(await client.connection(signal)) },
    queueNames: { absent: "A stream's subjects and messages tell whether it holds dead letters. Its name does not." },
    separateQueues: { absent: 'On NATS dead letters are kept in an ordinary stream.' },
    letterCapture: natsCapture(client),
    requests: natsRequests(client),
  };
}

export const broker: Broker = {
  addressOf(profile) {
    const { addresses, apiPrefix } = targetOf(profile);
    // One server leads to many JetStreams, so the prefix is a part of each seed.
    const path = apiPrefix === DEFAULT_API_PREFIX ? '' : `/${encodeURIComponent(apiPrefix)}`;
    const seeds = addresses.map((address) => formatAddress(address).toLowerCase() + path);
    return `nats://${seeds.sort().join(',')}`;
  },

  endpointsOf: (profile) => targetOf(profile).addresses,

  open(profile, network): Adapter {
    const client = new Client(targetOf(profile), network);
    const rates = new RateMeter();
    const capabilities = capabilitiesOf(client);
    return {
      wellKnownNamespaces: [''],
      async connect(signal) {
        const { greeting, closed } = await client.connection(signal);
        return { server: { product: 'NATS', version: greeting.version }, lost: closed };
      },
      identification: natsIdentification(
        client,
        Boolean(network.login ?? network.token ?? profile.tls?.certFile ?? profile.tls?.keyFile),
      ),
      checks: () => checksOf(client, network),
      listNamespaces: () => Promise.resolve(['']),
      async listTopics(namespace, signal) {
        if (namespace !== '') throw new WeirError('NAMESPACE_NOT_FOUND', 'NATS has no namespaces.');
        return (await listStreams(client, undefined, signal)).map(summarise);
      },
      capabilities: () => Promise.resolve(capabilities),
      isFullName: () => true,
      openTopic: (name, signal) => openTopic(client, rates, name, signal),
      close: () => client.close(),
    };
  },
};
