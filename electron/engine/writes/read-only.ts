import type { Profile } from '../../../shared/model/connection.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { offeredByCluster } from '../../brokers/adapter.ts';
import { sourcesOf } from '../../../shared/model/secrets.ts';
import type { Endpoint } from '../../brokers/adapter.ts';
import { Log } from '../../log/log.ts';
import { abortable } from '../../net/abort.ts';
import { formatAddress } from '../../net/dialer.ts';
import type { Connection } from '../connections/connection.ts';
import type { Connections } from '../connections/connections.ts';
import { schemeOf } from '../connections/identity/address.ts';
import { provesSameCluster, traitsDiffer } from '../connections/identity/evidence.ts';
import { sharedEndpoint } from './same-cluster.ts';

const ASK_CLUSTER_MS = 2000;

const log = new Log('writes');

function refusal(name: string, message = `The connection "${name}" is read-only.`): WeirError {
  return new WeirError('READ_ONLY', message, { remedy: { kind: 'allowWrites', connection: name } });
}

/** Why a write that the broker's makers do not support may not go through a connection, or null. */
export async function unsupportedRefusal(connections: Connections, { profile }: Connection): Promise<WeirError | null> {
  const saved = connections.isTemporary(profile.name) ? [] : await connections.savedProfiles();
  if ((saved.find(({ name }) => name === profile.name) ?? profile).allowUnsupportedWrites) return null;
  return new WeirError('NOT_ALLOWED', `The connection "${profile.name}" does not allow unsupported writes.`, {
    remedy: { kind: 'allowUnsupportedWrites' },
  });
}

/** A cluster behind a tunnel or a mapped port names addresses that mean something else here, so those are left out. */
async function withAdvertised({ adapter }: Connection, own: Endpoint[], signal: AbortSignal): Promise<Endpoint[]> {
  const soon = AbortSignal.any([signal, AbortSignal.timeout(ASK_CLUSTER_MS)]);
  const advertised = await offeredByCluster(adapter, 'advertisedEndpoints', soon)
    .then((endpoints) => endpoints?.list(soon) ?? [])
    // A cluster that refuses or is slow to answer is known by the profile's own addresses alone.
    .catch(log.fallBack('Could not ask the cluster for its addresses', []));
  return (await sharedEndpoint(own, advertised)) ? [...own, ...advertised] : own;
}

/** What the brokers say. Asking through a saved connection must not run its commands or open its tunnel. */
async function compareClusters(
  connections: Connections,
  { identity }: Connection,
  other: Profile,
  topic: string | null,
  signal: AbortSignal,
): Promise<'same' | 'different' | 'unknown'> {
  const runsCommand = sourcesOf(other)
    .values()
    .some(({ kind }) => kind === 'command');
  if (runsCommand || other.tunnel || connections.isTemporary(other.name)) return 'unknown';
  const soon = AbortSignal.any([signal, AbortSignal.timeout(ASK_CLUSTER_MS)]);
  try {
    const guarded = (await connections.open(other.name)).identity;
    if (schemeOf(guarded.address) !== schemeOf(identity.address)) return 'unknown';
    const [ours, theirs] = await abortable(
      Promise.all([identity.observe(topic, soon), guarded.observe(topic, soon)]),
      soon,
    );
    if (provesSameCluster(ours, theirs)) return 'same';
    return traitsDiffer(ours.traits, theirs.traits) ? 'different' : 'unknown';
  } catch (error) {
    signal.throwIfAborted();
    log.dropped('Could not ask a read-only connection for its cluster', error);
    return 'unknown';
  }
}

/**
 * Why nothing may be written through a connection, or null. The store is read afresh, since another process may have
 * edited it. A URL or a temporary connection is refused if a saved read-only connection reaches the same cluster. A
 * saved writable connection is not, since the operator chose that.
 * Where the brokers do not settle whether two connections reach one cluster, a shared address does.
 */
export async function writeRefusal(
  connections: Connections,
  connection: Connection,
  signal: AbortSignal,
  topic: string | null = null,
): Promise<WeirError | null> {
  const { name, url, adminUrl, readOnly } = connection.profile;
  const saved = await connections.savedProfiles();
  const itself = saved.find((other) => other.name === name && other.url === url && other.adminUrl === adminUrl);
  const isTemporary = connections.isTemporary(name);
  if (itself?.readOnly || (readOnly && (isTemporary || !itself))) return refusal(name);
  const guarded = saved.filter((other) => other.readOnly);
  if (itself || guarded.length === 0) return null;

  const ours = await withAdvertised(connection, await connections.endpointsOf(connection.profile), signal);
  const refusals = await Promise.all(
    guarded.map(async (other) => {
      const [endpoint, comparison] = await Promise.all([
        connections.endpointsOf(other).then((theirs) => sharedEndpoint(ours, theirs)),
        compareClusters(connections, connection, other, topic, signal),
      ]);
      if (comparison === 'different' || (comparison === 'unknown' && !endpoint)) return null;
      const what = endpoint ? formatAddress(endpoint) : 'This cluster';
      return refusal(other.name, `${what} belongs to the saved connection "${other.name}", which is read-only.`);
    }),
  );
  return refusals.find((found) => found !== null) ?? null;
}
