import type { Profile, ServerInfo } from '../../../shared/model/connection.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { formatAddress } from '../../net/dialer.ts';
import { parseHttpServers } from '../../net/http.ts';
import { parseServiceUrl } from '../../pulsar-client/core/service-url.ts';
import { PulsarSession, type ServerHandle } from '../../pulsar-client/core/session.ts';
import type { Adapter, Broker, ConnectionCheck, Network } from '../adapter.ts';
import { reachChecks } from '../reach-checks.ts';
import { findTopics, listNamespaces, listTopics } from './catalog.ts';
import { pulsarClusterCapabilities } from './cluster-capabilities.ts';
import { CreationTimeReader } from './creation-times.ts';
import { endpointsIn } from './endpoints.ts';
import { pulsarIdentification } from './identity.ts';
import { Readers } from './readers.ts';
import { openTopic } from './topic.ts';
import { TransactionCounter } from './transaction-counts.ts';

const DEFAULT_NAMESPACE = 'public/default';

function adminUrlOf({ url, adminUrl }: Profile): string {
  if (adminUrl === undefined) {
    const [{ host, tls }] = parseServiceUrl(url);
    return `${tls ? 'https' : 'http'}://${formatAddress({ host, port: tls ? 8443 : 8080 })}`;
  }
  // Credentials are ruled out first, since the parser's error quotes the URL.
  if (/^https?:\/\/[^@]+$/i.test(adminUrl) && parseHttpServers(adminUrl).length > 0) return adminUrl;
  throw new WeirError('INVALID_INPUT', 'The admin URL is not a plain HTTP address.', {
    hint: 'Write it as http://host:8080 or https://host:8443, without a user name or password.',
  });
}

function toServerInfo({ serverVersion, isProxy }: ServerHandle): ServerInfo {
  return { product: isProxy ? 'Pulsar proxy' : 'Pulsar', version: serverVersion.replace(/^Pulsar Server\s*/, '') };
}

function checksOf(profile: Profile, { dialer, token }: Network, session: PulsarSession): ConnectionCheck[] {
  const addresses = parseServiceUrl(profile.url);
  const namespace = profile.namespaces[0] ?? DEFAULT_NAMESPACE;
  const checks: (ConnectionCheck | false | undefined)[] = [
    profile.token && token && { name: 'Read the token', run: () => token().then(() => 'Found.') },
    ...reachChecks(addresses, dialer),
    {
      name: 'Sign in',
      async run(signal) {
        const server = await session.connect(signal);
        const { product, version } = toServerInfo(server);
        return `${product} ${version}, ${server.supportsScalableTopics ? 'with' : 'without'} scalable topics.`;
      },
    },
    {
      name: 'List namespaces',
      withoutIt: 'Type the namespaces that you need. Rates and backlogs also come from the admin API.',
      run: async (signal) => `${(await listNamespaces(session, signal)).length} at ${adminUrlOf(profile)}.`,
    },
    {
      name: 'List topics',
      withoutIt: 'Topics in other namespaces may still open.',
      run: async (signal) => `${(await listTopics(session, namespace, signal)).length} in ${namespace}.`,
    },
  ];
  return checks.filter((check) => typeof check === 'object');
}

export const broker: Broker = {
  addressOf(profile) {
    adminUrlOf(profile);
    const addresses = parseServiceUrl(profile.url).map((address) => formatAddress(address).toLowerCase());
    return `pulsar://${addresses.sort().join(',')}`;
  },

  endpointsOf: (profile) => [
    ...parseServiceUrl(profile.url),
    ...parseHttpServers(adminUrlOf(profile)).flatMap(({ origin }) => endpointsIn(origin)),
  ],

  open(profile, network): Adapter {
    const certificateAuthentication = (profile.tls?.certFile ?? profile.tls?.keyFile) !== undefined;
    const session = new PulsarSession({
      serviceUrl: profile.url,
      adminUrl: adminUrlOf(profile),
      listenerName: profile.listenerName,
      ...network,
      certificateAuthentication,
    });
    const context = {
      session,
      creationTimes: new CreationTimeReader(session.admin),
      readers: new Readers(session, network.onCost),
      transactionCounter: new TransactionCounter(session),
    };
    // Connecting tells what the cluster offers, on which a topic's capabilities depend.
    const open: Adapter['openTopic'] = (name, signal) =>
      session.connect(signal).then(() => openTopic(context, name, signal));
    return {
      wellKnownNamespaces: [DEFAULT_NAMESPACE],
      async connect(signal) {
        const server = await session.connect(signal);
        return { server: toServerInfo(server), lost: server.closed };
      },
      identification: pulsarIdentification(context, open),
      checks: () => checksOf(profile, network, session),
      listNamespaces: (signal) => listNamespaces(session, signal),
      listTopics: (namespace, signal) => listTopics(session, namespace, signal),
      findTopics: (namespace, shortName, signal) => findTopics(session, open, `${namespace}/${shortName}`, signal),
      capabilities: (signal) => pulsarClusterCapabilities(session, open, signal),
      isFullName: (name) => /^[a-z-]+:\/\//.test(name),
      openTopic: open,
      close: () => session.close(),
    };
  },
};
