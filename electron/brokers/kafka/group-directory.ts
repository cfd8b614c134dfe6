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

  /** Never older than the call. */
  async on(topic: string, signal: AbortSignal): Promise<Group[]> {
    if (!this.#next) {
      this.#next = this.#running.then(() => {
        this.#next = undefined;
        return loadGroups(this.#cluster, this.#cluster.signal);
      });
      this.#running = this.#next.catch(() => undefined);
    }
    return (await abortable(this.#next, signal)).filter((group) => topicsOf(group).has(topic));
  }
}
