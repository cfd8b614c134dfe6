import { WeirError } from '../../../shared/model/errors.ts';
import { offeredByCluster } from '../../brokers/adapter.ts';
import type { Endpoint } from '../../brokers/adapter.ts';
import { formatAddress } from '../../net/dialer.ts';
import type { Connection } from '../connections/connection.ts';
import type { Connections } from '../connections/connections.ts';
import { sharedEndpoint } from './same-cluster.ts';

const ASK_CLUSTER_MS = 2000;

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
    .catch(() => []);
  return (await sharedEndpoint(own, advertised)) ? [...own, ...advertised] : own;
}

/**
 * Why nothing may be written through a connection, or null. The store is read afresh, since another process may have
 * edited it. A URL or a temporary connection is no way round a saved read-only one; a saved writable one is a choice.
 */
export async function writeRefusal(
  connections: Connections,
  connection: Connection,
  signal: AbortSignal,
): Promise<WeirError | null> {
  const { name, url, adminUrl, readOnly } = connection.profile;
  const saved = await connections.savedProfiles();
  const itself = saved.find((other) => other.name === name && other.url === url && other.adminUrl === adminUrl);
  const isTemporary = connections.isTemporary(name);
  if (itself?.readOnly || (readOnly && (isTemporary || !itself))) return refusal(name);
  const guarded = saved.filter((other) => other.readOnly);
  if (itself || guarded.length === 0) return null;

  const ours = await withAdvertised(connection, await connections.endpointsOf(connection.profile), signal);
  const shared = await Promise.all(
    guarded.map(async (other) => sharedEndpoint(ours, await connections.endpointsOf(other))),
  );
  for (const [index, other] of guarded.entries()) {
    const endpoint = shared[index];
    if (!endpoint) continue;
    const cause = `${formatAddress(endpoint)} belongs to the saved connection "${other.name}", which is read-only.`;
    return refusal(other.name, cause);
  }
  return null;
}
