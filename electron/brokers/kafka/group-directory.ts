import { sharedInSample } from '../../async/sample.ts';
import { abortable } from '../../net/abort.ts';
import type { Cluster } from './client/cluster.ts';
import { loadGroups, topicsOf } from './client/groups.ts';
import type { Group, GroupListing } from './client/groups.ts';

const LABELS: Record<string, string> = { consumer: 'consumer (KIP-848)' };

export function groupLabel({ type }: GroupListing): string {
  return LABELS[type] ?? type;
}

/** No request names the groups of a topic, so every group is asked. Callers at the same moment share one round. */
export class GroupDirectory {
  readonly #cluster: Cluster;
  #running: Promise<unknown> = Promise.resolve();
  #next: Promise<Group[]> | undefined;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** Never older than the call, or than the sample that it belongs to. */
  async on(topic: string, signal: AbortSignal): Promise<Group[]> {
    return (await sharedInSample(signal, this, 'groups', () => this.#byTopic(signal))).get(topic) ?? [];
  }

  async #byTopic(signal: AbortSignal): Promise<Map<string, Group[]>> {
    if (!this.#next) {
      this.#next = this.#running.then(() => {
        this.#next = undefined;
        return loadGroups(this.#cluster, this.#cluster.signal);
      });
      this.#running = this.#next.catch(() => undefined);
    }
    const byTopic = new Map<string, Group[]>();
    for (const group of await abortable(this.#next, signal)) {
      for (const topic of topicsOf(group)) byTopic.set(topic, [...(byTopic.get(topic) ?? []), group]);
    }
    return byTopic;
  }
}
