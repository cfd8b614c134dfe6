import type { Profile, ServerInfo } from '../../../shared/model/connection.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { TopicSummary } from '../../../shared/model/topic.ts';
import { formatAddress } from '../../net/dialer.ts';
import type { Address } from '../../net/dialer.ts';
import type { Adapter, Broker, ConnectionCheck, Network } from '../adapter.ts';
import { reachChecks } from '../reach-checks.ts';
import { Cluster } from './client/cluster.ts';
import type { KafkaConnection } from './client/connection.ts';
import { KafkaFetcher } from './client/fetcher.ts';
import { saslOf } from './client/sasl.ts';
import { parseBootstrapUrl } from './client/url.ts';
import { kafkaClusterCapabilities } from './cluster-capabilities.ts';
import type { ClusterContext } from './context.ts';
import { GroupDirectory } from './group-directory.ts';
import { kafkaIdentification } from './identity.ts';
import { checkRegistryUrl, RegistryClient } from './registry/client.ts';
import { openTopic, summarise } from './topic.ts';
import { ApiVersions } from './wire/log-apis.ts';

const TOPICS_AT_ONCE = 250;

/** A broker does not tell its release. These requests came with the one beside them: key, version, release. */
const LANDMARKS = [
  [90, 1, '4.2'],
  [77, 1, '4.1'],
  [2, 10, '4.0'],
  [1, 16, '3.7'],
  [66, 0, '3.0'],
] as const;

function serverOf(connection: KafkaConnection): ServerInfo {
  const reached = LANDMARKS.find(
    ([key, version]) => connection.versionOf({ key, versions: [version, version] }) !== undefined,
  );
  return { product: 'Kafka', version: reached ? `${reached[2]} or later` : 'before 3.0' };
}

function addressesOf({ url, adminUrl, schemaRegistry }: Profile): Address[] {
  if (adminUrl !== undefined) throw new WeirError('INVALID_INPUT', 'A Kafka connection has no admin URL.');
  if (schemaRegistry) checkRegistryUrl(schemaRegistry);
  return parseBootstrapUrl(url);
}

/** Leaves out the brokers' own, which still open by name. */
async function listTopics(cluster: Cluster, signal: AbortSignal): Promise<TopicSummary[]> {
  const { topics } = await cluster.metadata(null, signal);
  const listed = topics.filter(({ internal }) => !internal).map(summarise);
  return listed.sort((one, other) => (one.name < other.name ? -1 : 1));
}

function checksOf({ cluster, registry }: ClusterContext, network: Network): ConnectionCheck[] {
  const mechanism = saslOf(network)?.mechanism;
  const signedIn = mechanism ? `, by ${mechanism}` : '';
  const checks: ConnectionCheck[] = [
    ...reachChecks(cluster.bootstrap, network.dialer),
    {
      name: mechanism ? 'Sign in' : 'Agree on versions',
      run: async (signal) => `Kafka ${serverOf(await cluster.entry(signal)).version}${signedIn}.`,
    },
    { name: 'List topics', run: async (signal) => `${(await listTopics(cluster, signal)).length} found.` },
    {
      name: 'Reach every broker',
      withoutIt: 'The partitions that it leads cannot be read.',
      async run(signal) {
        const { brokers } = await cluster.metadata([], signal);
        await Promise.all(brokers.map((node) => cluster.sender(node, signal)(ApiVersions, {})));
        return `${brokers.map(formatAddress).join(', ')}.`;
      },
    },
  ];
  if (!registry) return checks;
  const run = async (signal: AbortSignal): Promise<string> => `${(await registry.subjects(signal)).length} subjects.`;
  return [...checks, { name: 'Reach the schema registry', withoutIt: 'Messages show as bytes.', run }];
}

export const broker: Broker = {
  addressOf(profile) {
    const addresses = addressesOf(profile).map((address) => formatAddress(address).toLowerCase());
    return `kafka://${addresses.sort().join(',')}`;
  },

  endpointsOf: addressesOf,

  open(profile, network): Adapter {
    const cluster = new Cluster(addressesOf(profile), network.dialer, saslOf(network));
    const registry =
      profile.schemaRegistry &&
      new RegistryClient(profile.schemaRegistry, { ...network, dialer: network.registryDialer ?? network.dialer });
    const context = {
      cluster,
      registry,
      fetcher: new KafkaFetcher(cluster),
      groups: new GroupDirectory(cluster),
      publishers: network.publishers,
      readings: new Map(),
    };
    const capabilities = kafkaClusterCapabilities(context);
    return {
      wellKnownNamespaces: [''],
      topicsAtOnce: TOPICS_AT_ONCE,
      async connect(signal) {
        const connection = await cluster.entry(signal);
        // A listener that requires SASL agrees on versions with anybody.
        if (!connection.isAdmitted) await cluster.metadata([], signal);
        return { server: serverOf(connection), lost: connection.closed };
      },
      identification: kafkaIdentification(cluster),
      checks: () => checksOf(context, network),
      listNamespaces: () => Promise.resolve(['']),
      async listTopics(namespace, signal) {
        if (namespace === '') return listTopics(cluster, signal);
        throw new WeirError('NAMESPACE_NOT_FOUND', 'Kafka has no namespaces.');
      },
      capabilities: () => Promise.resolve(capabilities),
      isFullName: () => true,
      openTopic: (name, signal) => openTopic(context, name, signal),
      close() {
        registry?.close();
        return cluster.close();
      },
    };
  },
};
