import { hasCode } from '../../../shared/model/errors.ts';
import type { TopicSummary } from '../../../shared/model/topic.ts';
import { mapLimited, scope } from '../../async/flow.ts';
import { Log } from '../../log/log.ts';
import type { PulsarSession } from '../../pulsar-client/core/session.ts';
import { checkNamespace, parsePartition } from '../../pulsar-client/core/topic-name.ts';
import { fetchLayout, watchNamespace } from '../../pulsar-client/core/watches.ts';
import type { Adapter } from '../adapter.ts';
import { summarise } from './topic.ts';

const log = new Log('pulsar');

const BROKERS_OWN = /\/__(change_events|transaction_\w+)(-partition-\d+)?$|__transaction_pending_ack$/;
/** Tenants are cheap to list, so a port that takes longer is silent, and that should be told soon. */
const FIRST_ANSWER_MS = 8000;
/** For a question that a list can do without. */
const ASIDE_MS = 2000;

export async function listNamespaces(session: PulsarSession, signal: AbortSignal): Promise<string[]> {
  const tenants = await session.admin.request<string[]>('GET', '/admin/v2/tenants', {
    signal,
    timeoutMs: FIRST_ANSWER_MS,
  });
  return (await mapLimited(tenants, 8, (tenant) => session.admin.namespaces(tenant, signal))).flat();
}

/** Yields a namespace's scalable topics, now and on each change. Brokers before Pulsar 5 have none. */
export async function* scalableTopics(
  session: PulsarSession,
  namespace: string,
  signal: AbortSignal,
): AsyncGenerator<string[]> {
  if (!(await session.connect(signal)).supportsScalableTopics) return;
  using watching = scope(signal);
  for await (const event of watchNamespace(session, namespace, watching.signal)) {
    if ('topics' in event) yield event.topics;
  }
}

async function currentScalableTopics(
  session: PulsarSession,
  namespace: string,
  signal: AbortSignal,
): Promise<string[]> {
  for await (const topics of scalableTopics(session, namespace, signal)) return topics;
  signal.throwIfAborted();
  return (await session.connect(signal)).isProxy ? behindOldProxy(session, namespace, signal) : [];
}

/** The proxy cannot carry these, but a list without them would say that they do not exist. Opening one says why it fails. */
async function behindOldProxy(session: PulsarSession, namespace: string, signal: AbortSignal): Promise<string[]> {
  const names = await session.admin
    .request<string[]>('GET', `/admin/v2/scalable/${checkNamespace(namespace)}`, { signal, timeoutMs: ASIDE_MS })
    .catch(log.drop('The brokers behind a proxy listed no scalable topics'));
  signal.throwIfAborted();
  return names ?? [];
}

/** The broker goes on listing the classic topics that a migration has made into segments. */
async function migratedNames(
  session: PulsarSession,
  scalable: string[],
  classic: string[],
  signal: AbortSignal,
): Promise<Set<string>> {
  if (scalable.length === 0 || session.withoutScalableTopics) return new Set();
  const namesakes = new Set(
    classic.map((name) => (parsePartition(name)?.topic ?? name).replace(/^persistent/, 'topic')),
  );
  const candidates = scalable.filter((name) => namesakes.has(name));
  const layouts = await mapLimited(candidates, 8, (name) =>
    fetchLayout(session, name, signal).catch(
      log.drop('Could not fetch a layout, so its backing topics stay in the list', { topic: name }),
    ),
  );
  return new Set(layouts.flatMap((layout) => layout?.segments.map(({ topic }) => topic) ?? []));
}

/** `path` is `tenant/namespace/topic`. A grant is for one kind of topic, so the broker refuses to speak of the other. */
export async function findTopics(
  session: PulsarSession,
  open: Adapter['openTopic'],
  path: string,
  signal: AbortSignal,
): Promise<TopicSummary[]> {
  const find = (domain: string): Promise<TopicSummary | undefined> =>
    open(`${domain}://${path}`, signal).then(
      ({ summary }) => summary,
      (error: unknown) => {
        if (hasCode(error, 'NOT_ALLOWED', 'TOPIC_NOT_FOUND')) return undefined;
        throw error;
      },
    );
  const { supportsScalableTopics } = await session.connect(signal);
  const [scalable, classic] = await Promise.all([
    supportsScalableTopics ? find('topic') : undefined,
    find('persistent'),
  ]);
  // A classic topic also answers to the scalable name that it would have after a migration.
  const found = scalable?.kind === 'scalable' ? [scalable, classic] : [classic];
  const topics = found.filter((summary) => summary !== undefined);
  if (topics.length < 2) return topics;
  const absorbed = await migratedNames(session, [scalable!.name], [classic!.name], signal);
  const isMigrated = [...absorbed].some((name) => (parsePartition(name)?.topic ?? name) === classic!.name);
  return isMigrated ? [scalable!] : topics;
}

/** Over the binary protocol alone, so that it works without the admin port. */
export async function listTopics(
  session: PulsarSession,
  namespace: string,
  signal: AbortSignal,
): Promise<TopicSummary[]> {
  const [scalable, classic] = await Promise.all([
    currentScalableTopics(session, namespace, signal),
    session.classicTopics(namespace, signal),
  ]);
  const topics = new Map(scalable.map((name) => [name, summarise(name, 'scalable')]));
  const absorbed = await migratedNames(session, scalable, classic, signal);
  for (const name of classic) {
    if (BROKERS_OWN.test(name) || absorbed.has(name)) continue;
    const whole = parsePartition(name)?.topic;
    topics.set(whole ?? name, summarise(whole ?? name, whole === undefined ? 'plain' : 'partitioned'));
  }
  const isBefore = (one: TopicSummary, other: TopicSummary): boolean =>
    one.shortName === other.shortName ? one.name < other.name : one.shortName < other.shortName;
  return [...topics.values()].sort((one, other) => (isBefore(one, other) ? -1 : 1));
}
