import { asSentence, hasCode, messageOf } from '../../../../shared/model/errors.ts';
import type { Policy } from '../../../../shared/model/management.ts';
import { sampleScope } from '../../../async/sample.ts';
import type { Admin } from '../../../pulsar-client/core/admin.ts';
import { classicPath, namespacePath } from '../../../pulsar-client/core/admin-paths.ts';
import { parseTopicName } from '../../../pulsar-client/core/topic-name.ts';

interface RetentionSetting {
  retentionTimeInMinutes: number;
  retentionSizeInMB: number;
}

export type Quotas = Record<string, { limitSize: number; limitTime: number; policy: string } | undefined>;
type Defaults = Record<string, string>;

const AT_QUOTA: Record<string, string> = {
  producer_request_hold: 'producers are held',
  producer_exception: 'producers are refused',
  consumer_backlog_eviction: 'the oldest backlog is dropped',
};

function inLargestUnit(amount: number, units: [size: number, name: string][]): string {
  const [size, name] = units.find(([each]) => amount % each === 0) ?? units.at(-1)!;
  return `${(amount / size).toLocaleString('en')} ${name}`;
}

function duration(seconds: number): string {
  const text = inLargestUnit(seconds, [
    [86_400, 'days'],
    [3600, 'hours'],
    [60, 'minutes'],
    [1, 'seconds'],
  ]);
  return text.replace(/^(1 \w+)s$/, '$1');
}

function size(bytes: number): string {
  return inLargestUnit(bytes, [
    [2 ** 30, 'GiB'],
    [2 ** 20, 'MiB'],
    [2 ** 10, 'KiB'],
    [1, 'bytes'],
  ]);
}

function describeRetention({
  retentionTimeInMinutes: minutes,
  retentionSizeInMB: megabytes,
}: RetentionSetting): string {
  if (minutes === 0 || megabytes === 0) return 'None: a message goes once every subscription has acknowledged it';
  const limits = [minutes > 0 && duration(minutes * 60), megabytes > 0 && size(megabytes * 2 ** 20)].filter(Boolean);
  return limits.length === 0 ? 'For ever' : `Up to ${limits.join(' and ')}`;
}

function describeTtl(seconds: number): string {
  return seconds > 0 ? `Unacknowledged messages expire after ${duration(seconds)}` : 'None';
}

function describeQuotas({ destination_storage: bySize, message_age: byAge }: Quotas): string {
  const then = (policy: string): string => `, then ${AT_QUOTA[policy] ?? policy}`;
  const limits = [
    bySize && bySize.limitSize > 0 && size(bySize.limitSize) + then(bySize.policy),
    byAge && byAge.limitTime > 0 && duration(byAge.limitTime) + then(byAge.policy),
  ];
  return limits.filter(Boolean).join('; ') || 'None';
}

interface PolicySource<T> {
  route: string;
  fallback(of: Defaults): T;
}

const RETENTION: PolicySource<RetentionSetting> = {
  route: 'retention',
  fallback: (of) => ({
    retentionTimeInMinutes: Number(of.defaultRetentionTimeInMinutes),
    retentionSizeInMB: Number(of.defaultRetentionSizeInMB),
  }),
};
const TTL: PolicySource<number> = { route: 'messageTTL', fallback: (of) => Number(of.ttlDurationDefaultInSeconds) };
const QUOTAS: PolicySource<Quotas> = {
  route: 'backlogQuotaMap',
  fallback(of) {
    const gigabytes = Number(of.backlogQuotaDefaultLimitGB);
    const quota = {
      limitSize: gigabytes > 0 ? Math.floor(gigabytes * 2 ** 30) : Number(of.backlogQuotaDefaultLimitBytes),
      limitTime: Number(of.backlogQuotaDefaultLimitSecond),
      policy: of.backlogQuotaDefaultRetentionPolicy ?? '',
    };
    return { destination_storage: quota, message_age: quota };
  },
};

interface InForce<T> {
  value: T;
  note: string | null;
}

const BROKERS_DEFAULT = "The broker's default";

/** A classic topic's routes give what is in force. A scalable topic has none, and follows its namespace. */
async function ownPolicy<T>(
  admin: Admin,
  topic: string,
  { route }: PolicySource<T>,
  signal: AbortSignal,
): Promise<InForce<T | undefined>> {
  const { domain, namespace } = parseTopicName(topic);
  const scalable = domain === 'topic';
  const path = `${scalable ? namespacePath(namespace) : classicPath(topic)}/${route}`;
  const value = await admin.request<T | undefined>('GET', path, { query: { applied: true }, signal });
  return { value, note: scalable ? 'From the namespace' : null };
}

async function defaultPolicy<T>(admin: Admin, source: PolicySource<T>, signal: AbortSignal): Promise<T> {
  return source.fallback(await admin.request<Defaults>('GET', '/admin/v2/brokers/configuration/runtime', { signal }));
}

async function inForce<T>(
  admin: Admin,
  topic: string,
  source: PolicySource<T>,
  signal: AbortSignal,
): Promise<InForce<T>> {
  const { value, note } = await ownPolicy(admin, topic, source, signal);
  return value === undefined
    ? { value: await defaultPolicy(admin, source, signal), note: BROKERS_DEFAULT }
    : { value, note };
}

/**
 * A map of quotas lacks each kind that is not set, and the broker's default holds for that kind. Only a superuser may
 * read the defaults: `unread` says why a kind is still lacking.
 */
export async function quotasOf(
  admin: Admin,
  topic: string,
  signal: AbortSignal,
): Promise<InForce<Quotas> & { unread?: string }> {
  const { value: own = {}, note } = await ownPolicy(admin, topic, QUOTAS, signal);
  if (own.destination_storage && own.message_age) return { value: own, note };
  const isUnset = !own.destination_storage && !own.message_age;
  try {
    return {
      value: { ...(await defaultPolicy(admin, QUOTAS, signal)), ...own },
      note: isUnset ? BROKERS_DEFAULT : note,
    };
  } catch (error) {
    if (isUnset || !hasCode(error, 'NOT_ALLOWED')) throw error;
    const unread = `The broker's default quota by ${own.message_age ? 'size' : 'age'} cannot be read. ${asSentence(error.message)}`;
    return { value: own, note: unread, unread };
  }
}

/** In seconds, and zero for none. */
export async function ttlOf(admin: Admin, topic: string, signal: AbortSignal): Promise<number> {
  return (await inForce(admin, topic, TTL, signal)).value;
}

export async function readPolicies(admin: Admin, topic: string, parent: AbortSignal): Promise<Policy[]> {
  using sampling = sampleScope(parent);
  async function read<T>(name: string, asking: Promise<InForce<T>>, describe: (value: T) => string): Promise<Policy> {
    try {
      const { value, note } = await asking;
      return { name, value: describe(value), note };
    } catch (error) {
      parent.throwIfAborted();
      return { name, value: null, note: messageOf(error) };
    }
  }
  return await Promise.all([
    read('Retention', inForce(admin, topic, RETENTION, sampling.signal), describeRetention),
    read('Time to live', inForce(admin, topic, TTL, sampling.signal), describeTtl),
    read('Backlog quota', quotasOf(admin, topic, sampling.signal), describeQuotas),
  ]);
}
