import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import type { Distribution } from '../../electron/sandbox/pulsar-install.ts';
import { startStandalone, type BrokerSettings, type Standalone } from '../../electron/sandbox/standalone.ts';
import { makeCertificates, signToken } from './credentials.ts';

export interface PulsarServer {
  serviceUrl: string;
  adminUrl: string;
  /** Of a secured server: its ports without TLS, and the token with which fixtures and witnesses use them. */
  plain?: { serviceUrl: string; adminUrl: string };
  adminToken?: string;
}

/** `kill()` keeps the data, `start()` brings it back on the same ports, and `stop()` removes everything. */
export interface PrivatePulsar extends PulsarServer, Standalone {
  restart(): Promise<void>;
}

/** Its `serviceUrl` and `adminUrl` use TLS. */
export interface SecurePulsar extends PrivatePulsar {
  plain: { serviceUrl: string; adminUrl: string };
  caFile: string;
  adminToken: string;
  /** For the role `viewer`, which may only consume, in public/default and in every `freshNamespace`. */
  viewerToken: string;
  /** Of its HS256 tokens. */
  signingKey: Buffer;
  tokenFor(role: string, expiresAt?: Date): string;
}

const VIEWER_ROLE = 'viewer';

export function sharedPulsar(): PulsarServer {
  const [serviceUrl, adminUrl] = (process.env.WEIR_TEST_PULSAR ?? '').trim().split(/\s+/);
  if (!serviceUrl || !adminUrl) {
    throw new Error('WEIR_TEST_PULSAR must hold a service URL and an admin URL. The test runners set it.');
  }
  return { serviceUrl, adminUrl };
}

/** Starts the server of `sharedPulsar` unless WEIR_TEST_PULSAR names one, and gives the function that undoes it. */
export async function provideSharedPulsar(): Promise<() => Promise<void>> {
  if (process.env.WEIR_TEST_PULSAR) {
    await rest('GET', '/admin/v2/clusters');
    return () => Promise.resolve();
  }
  const server = await startStandalone({ onProgress: (text) => console.error(text) });
  process.env.WEIR_TEST_PULSAR = `${server.serviceUrl} ${server.adminUrl}`;
  return () => {
    delete process.env.WEIR_TEST_PULSAR;
    return server.stop();
  };
}

function withRestart(server: Standalone): PrivatePulsar {
  return { ...server, restart: () => server.kill('SIGTERM').then(() => server.start()) };
}

async function startSecurePulsar(settings: BrokerSettings, release?: Distribution): Promise<SecurePulsar> {
  const secret = randomBytes(32);
  const adminToken = signToken(secret, 'admin');
  const [brokerServicePortTls, webServicePortTls] = await Promise.all([freePort(), freePort()]);
  let caFile = '';
  const server = await startStandalone({
    adminToken,
    ...(release && { release }),
    settings: async (folder) => {
      const files = await makeCertificates(folder);
      caFile = files.caFile;
      return {
        brokerServicePortTls,
        webServicePortTls,
        tlsCertificateFilePath: files.certificateFile,
        tlsKeyFilePath: files.keyFile,
        tlsTrustCertsFilePath: caFile,
        authenticationEnabled: true,
        authenticationProviders: 'org.apache.pulsar.broker.authentication.AuthenticationProviderToken',
        tokenSecretKey: `data:;base64,${secret.toString('base64')}`,
        authorizationEnabled: true,
        superUserRoles: 'admin',
        brokerClientAuthenticationPlugin: 'org.apache.pulsar.client.impl.auth.AuthenticationToken',
        brokerClientAuthenticationParameters: `token:${adminToken}`,
        brokerClientTrustCertsFilePath: caFile,
        ...settings,
      };
    },
  });
  const secure: SecurePulsar = {
    ...withRestart(server),
    serviceUrl: `pulsar+ssl://${LOOPBACK}:${brokerServicePortTls}`,
    adminUrl: `https://${LOOPBACK}:${webServicePortTls}`,
    plain: { serviceUrl: server.serviceUrl, adminUrl: server.adminUrl },
    caFile,
    adminToken,
    viewerToken: signToken(secret, VIEWER_ROLE),
    signingKey: secret,
    tokenFor: (role, expiresAt) => signToken(secret, role, expiresAt),
  };
  await admitViewer('public/default', secure);
  return secure;
}

export function startPrivatePulsar(options: {
  secure: true;
  settings?: BrokerSettings;
  release?: Distribution;
}): Promise<SecurePulsar>;
export function startPrivatePulsar(options?: { secure?: boolean; settings?: BrokerSettings }): Promise<PrivatePulsar>;
export async function startPrivatePulsar({
  secure = false,
  settings = {},
  release,
}: { secure?: boolean; settings?: BrokerSettings; release?: Distribution } = {}): Promise<PrivatePulsar> {
  return secure
    ? startSecurePulsar(settings, release)
    : withRestart(await startStandalone({ settings, ...(release && { release }) }));
}

/** An admin call that owes nothing to Weir's client. `path` starts with /admin/. A refusal throws. */
export async function rest<T = unknown>(
  method: 'GET' | 'PUT' | 'POST' | 'DELETE',
  path: string,
  body?: unknown,
  server: PulsarServer = sharedPulsar(),
): Promise<T> {
  const response = await fetch((server.plain ?? server).adminUrl + path, {
    method,
    headers: {
      'content-type': 'application/json',
      // A kept connection would be dead after a restart.
      connection: 'close',
      ...(server.adminToken ? { authorization: `Bearer ${server.adminToken}` } : {}),
    },
    ...(body === undefined ? {} : { body: JSON.stringify(body) }),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${text.slice(0, 500)}`);
  return (text && response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : text) as T;
}

async function admitViewer(namespace: string, server: PulsarServer): Promise<void> {
  await rest('POST', `/admin/v2/namespaces/${namespace}/permissions/${VIEWER_ROLE}`, ['consume'], server);
}

/** Auto-scaling is off unless asked for, since an idle topic would merge its segments in the middle of a test. */
export async function freshNamespace(server = sharedPulsar(), { autoScale = false } = {}): Promise<string> {
  const namespace = `public/t-${randomBytes(4).toString('hex')}`;
  const path = `/admin/v2/namespaces/${namespace}`;
  await rest('PUT', path, { bundles: { numBundles: 1 } }, server);
  if (!autoScale) await rest('POST', `${path}/scalableTopicAutoScalePolicy`, { enabled: false }, server);
  if (server.adminToken) await admitViewer(namespace, server);
  return namespace;
}

/** By topic, then by subscription: a classic cursor's acknowledged position, or a scalable one's backlog. */
export type BrokerInventory = Record<string, Record<string, unknown>>;

interface ScalableStats {
  subscriptions?: Record<string, { msgBacklog: number }>;
}

interface InternalStats {
  cursors?: Record<string, { markDeletePosition: string; individuallyDeletedMessages: string }>;
}

/** Everything that looking must leave alone. An attached reader shows too, so poll for it after closing one. */
export async function brokerInventory(namespace: string, server = sharedPulsar()): Promise<BrokerInventory> {
  // A deleted topic stays listed for a moment, in which its stats fail.
  for (let tries = 1; ; tries++) {
    try {
      return await takeInventory(namespace, server);
    } catch (error) {
      if (tries === 20) throw error;
      await sleep(100);
    }
  }
}

async function takeInventory(namespace: string, server: PulsarServer): Promise<BrokerInventory> {
  const get = <T>(path: string): Promise<T> => rest<T>('GET', `/admin/v2/${path}`, undefined, server);
  const localName = (topic: string): string => topic.slice(topic.indexOf(namespace) + namespace.length + 1);
  const inventory: BrokerInventory = {};
  const scalable = await get<string[]>(`scalable/${namespace}`).catch((error: unknown) => {
    // Before Pulsar 5 there is no such route. A missing namespace fails the next request.
    if (String(error).includes('answered 404')) return [];
    throw error;
  });
  for (const topic of scalable) {
    // This route takes the name unescaped, and the classic one below takes it escaped.
    const { subscriptions = {} } = await get<ScalableStats>(`scalable/${namespace}/${localName(topic)}/stats`);
    const backlogs = Object.entries(subscriptions).map(([name, { msgBacklog }]) => [name, { msgBacklog }] as const);
    inventory[topic] = Object.fromEntries(backlogs);
  }
  for (const topic of await get<string[]>(`persistent/${namespace}/partitioned`)) inventory[topic] = {};
  for (const topic of await get<string[]>(`persistent/${namespace}`)) {
    // The broker creates its own system topics when it sees fit.
    if (localName(topic).startsWith('__')) continue;
    const path = `persistent/${namespace}/${encodeURIComponent(localName(topic))}/internalStats`;
    const cursors = Object.entries((await get<InternalStats>(path)).cursors ?? {});
    inventory[topic] = Object.fromEntries(
      cursors.map(([name, cursor]) => [name, [cursor.markDeletePosition, cursor.individuallyDeletedMessages]]),
    );
  }
  return inventory;
}
