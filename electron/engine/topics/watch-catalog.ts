import { isTransient, toFailure } from '../../../shared/model/errors.ts';
import type { CatalogEvent } from '../../../shared/model/topic.ts';
import { Notifier, mapLimited, scope, sleep } from '../../async/flow.ts';
import { offeredByCluster } from '../../brokers/adapter.ts';
import type { TopicChanges } from '../../brokers/cluster-capabilities.ts';
import { Log } from '../../log/log.ts';
import type { Connection } from '../connections/connection.ts';
import { findNamespaces, LISTINGS_AT_ONCE } from '../connections/catalog.ts';

const log = new Log('topics');

const POLL_MS = 4000;
/** Polling takes at most about a tenth of the time, however large the cluster. */
const REST_PER_WORK = 10;
const RETRY_MS = 1000;
const GATHER_CHANGES_MS = 100;
const MAX_WATCHED_NAMESPACES = 200;

/** Namespaces and their topics, then whatever changes: at once where the broker pushes, and by polling for the rest. */
export async function* watchCatalog(connection: Connection, signal: AbortSignal): AsyncGenerator<CatalogEvent> {
  using running = scope(signal);
  const { adapter } = connection;
  const wake = new Notifier();
  const changed = new Set<string>();
  const watchers = new Map<string, { abort(): void }>();
  const lastSent = new Map<string, string>([['stale', JSON.stringify({ stale: null })]]);
  let known: string[] = [];
  let listedFor = connection.profile;
  let pollAt = 0;

  function* ifNew(subject: string, event: CatalogEvent): Generator<CatalogEvent> {
    const text = JSON.stringify(event);
    if (lastSent.get(subject) !== text) yield event;
    lastSent.set(subject, text);
  }

  function watch(topicChanges: TopicChanges, namespace: string): void {
    if (watchers.has(namespace) || watchers.size >= MAX_WATCHED_NAMESPACES) return;
    const watcher = scope(running.signal);
    const changes = topicChanges.watch(namespace, watcher.signal);
    watchers.set(namespace, watcher);
    const listen = async (): Promise<void> => {
      for await (const _ of changes) {
        changed.add(namespace);
        wake.notify();
      }
    };
    // A watch that fails leaves the namespace to polling, which reports the cause.
    listen().catch((error: unknown) => {
      log.dropped('Could not watch a namespace, so it is polled', error);
      watchers.delete(namespace);
    });
  }

  async function list(namespace: string): Promise<CatalogEvent & { namespace: string }> {
    try {
      const topics = await adapter.listTopics(namespace, running.signal);
      const topicChanges = await offeredByCluster(adapter, 'topicChanges', running.signal);
      if (topicChanges) watch(topicChanges, namespace);
      return { namespace, topics, failure: null };
    } catch (error) {
      if (isTransient(error) || signal.aborted) throw error;
      return { namespace, topics: null, failure: toFailure(error) };
    }
  }

  async function* refresh(namespaces: string[]): AsyncGenerator<CatalogEvent> {
    for (let index = 0; index < namespaces.length; index += LISTINGS_AT_ONCE) {
      const some = namespaces.slice(index, index + LISTINGS_AT_ONCE);
      for (const event of await mapLimited(some, LISTINGS_AT_ONCE, list)) yield* ifNew(`in ${event.namespace}`, event);
    }
  }

  async function* poll(): AsyncGenerator<CatalogEvent> {
    const began = Date.now();
    listedFor = connection.profile;
    const found = await findNamespaces(connection, running.signal);
    const present = new Set(found.namespaces);
    for (const gone of known.filter((namespace) => !present.has(namespace))) {
      watchers.get(gone)?.abort();
      watchers.delete(gone);
      lastSent.delete(`in ${gone}`);
    }
    known = found.namespaces;
    yield* ifNew('namespaces', found);
    yield* refresh(known);
    pollAt = Date.now() + Math.max(POLL_MS, (Date.now() - began) * REST_PER_WORK);
  }

  for (;;) {
    try {
      const due = Date.now() >= pollAt || listedFor !== connection.profile;
      const pushed = known.filter((namespace) => changed.has(namespace));
      changed.clear();
      yield* due ? poll() : refresh(pushed);
      yield* ifNew('stale', { stale: null });
    } catch (error) {
      if (!isTransient(error)) throw error;
      yield* ifNew('stale', { stale: toFailure(error) });
      pollAt = Date.now() + RETRY_MS;
    }
    if (changed.size === 0 && listedFor === connection.profile) {
      using waiting = scope(signal);
      await Promise.race([wake.waitAtMost(Math.max(0, pollAt - Date.now()), waiting.signal), connection.edited.wait()]);
    }
    await sleep(GATHER_CHANGES_MS, signal);
  }
}
