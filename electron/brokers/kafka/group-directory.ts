import type { Hole } from '../../../shared/model/coverage.ts';
import { asSentence, hasCode, isTransient, WeirError } from '../../../shared/model/errors.ts';
import { sharedInSample } from '../../async/sample.ts';
import { abortable } from '../../net/abort.ts';
import { sampleHole } from '../figures.ts';
import type { Cluster } from './client/cluster.ts';
import { findGroupRights, offlineCoordinators } from './client/group-visibility.ts';
import type { GroupRights } from './client/group-visibility.ts';
import type { KafkaGroup, GroupListing } from './client/group.ts';
import { hasMembers, loadEveryGroup, topicsOf } from './client/groups.ts';

const LABELS: Record<string, string> = { consumer: 'consumer (KIP-848)' };
/** The broker logs each refusal, so rights are not tried with every sample. */
const RIGHTS_LIFE_MS = 60_000;
const UNLISTED =
  'Kafka lists only the groups that this user may describe, so there may be others. Describe on the cluster would tell.';

/** Why groups may be missing from every topic's list. */
interface DirectoryGap {
  reason: 'unreachable' | 'not-allowed' | 'assumed';
  message: string;
}

interface Directory {
  byTopic: Map<string, KafkaGroup[]>;
  gaps: DirectoryGap[];
}

export function groupLabel({ type }: GroupListing): string {
  return LABELS[type] ?? type;
}

/** One for each kind of failure, with a count and the first cause. */
function failureGaps(failures: WeirError[], describe: (groups: string) => string): DirectoryGap[] {
  const kinds = Map.groupBy(failures, (error) => (hasCode(error, 'NOT_ALLOWED') ? 'not-allowed' : 'unreachable'));
  return [...kinds].map(([reason, own]) => {
    const groups = `${own.length.toLocaleString('en')} ${own.length === 1 ? 'group' : 'groups'}`;
    return { reason, message: `${describe(groups)} ${asSentence(own[0]!.message)}` };
  });
}

function groupGaps(groups: KafkaGroup[]): DirectoryGap[] {
  const unread = groups.flatMap(({ positions }) => (positions instanceof WeirError ? [positions] : []));
  // A group whose members are hidden may read a topic on which it has yet to commit.
  const undescribed = groups
    .filter(hasMembers)
    .flatMap(({ positions, members }) =>
      members instanceof WeirError && !(positions instanceof WeirError) ? [members] : [],
    );
  return [
    ...failureGaps(unread, (count) => `${count} could not be seen.`),
    ...failureGaps(undescribed, (count) => `The members of ${count} could not be seen.`),
  ];
}

/** No request names the groups of a topic, so every group is asked. Callers at the same moment share one round. */
export class GroupDirectory {
  readonly #cluster: Cluster;
  #running: Promise<unknown> = Promise.resolve();
  #next: Promise<Directory> | undefined;
  #last: Directory['byTopic'] = new Map();
  #rights: { at: number; found: GroupRights } | undefined;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** Never older than the call, or than the sample that it belongs to. The holes tell why there may be more. */
  async on(topic: string, signal: AbortSignal): Promise<{ groups: KafkaGroup[]; holes: Hole[] }> {
    const { byTopic, gaps } = await sharedInSample(signal, this, 'groups', () => abortable(this.#round(), signal));
    const holes = gaps.map(({ reason, message }) => sampleHole(topic, null, reason, message));
    return { groups: byTopic.get(topic) ?? [], holes };
  }

  #round(): Promise<Directory> {
    if (!this.#next) {
      this.#next = this.#running.then(() => {
        this.#next = undefined;
        return this.#load();
      });
      // The callers get the failure through `#next`. The round after it runs either way.
      this.#running = this.#next.catch(() => undefined);
    }
    return this.#next;
  }

  async #load(): Promise<Directory> {
    const cluster = this.#cluster;
    const { signal } = cluster;
    const { groups, unanswered } = await loadEveryGroup(cluster, signal);
    const rights = await cluster.retrying(() => this.#findRights(), signal);
    const hasGroups = groups.length + this.#last.size > 0;
    const offline = await cluster.retrying(() => offlineCoordinators(cluster, rights, hasGroups, signal), signal);
    const outages = [...unanswered, ...(offline === undefined ? [] : [offline])];
    this.#last = this.#index(groups, outages[0]);
    const gaps: DirectoryGap[] = [
      ...outages.map((message): DirectoryGap => ({ reason: 'unreachable', message })),
      ...groupGaps(groups),
      ...(rights.listsAll ? [] : [{ reason: 'assumed' as const, message: UNLISTED }]),
    ];
    return { byTopic: this.#last, gaps };
  }

  async #findRights(): Promise<GroupRights> {
    if (!this.#rights || Date.now() - this.#rights.at > RIGHTS_LIFE_MS)
      this.#rights = { at: Date.now(), found: await findGroupRights(this.#cluster, this.#cluster.signal) };
    return this.#rights.found;
  }

  /** A group that cannot be reached stays, as unknown, on the topics where it was last seen. */
  #index(groups: KafkaGroup[], outage: string | undefined): Directory['byTopic'] {
    const byName = new Map(groups.map((group) => [group.name, group]));
    const pairs = groups.flatMap((group) => [...topicsOf(group)].map((topic) => ({ topic, group })));
    const lost = outage === undefined ? undefined : new WeirError('BROKER_UNAVAILABLE', outage);
    for (const [topic, earlier] of this.#last) {
      for (const { name, type } of earlier) {
        const group = byName.get(name) ?? (lost && { name, type, state: '', members: lost, positions: lost });
        if (group && isTransient(group.positions) && !topicsOf(group).has(topic)) pairs.push({ topic, group });
      }
    }
    pairs.sort((one, other) => (one.group.name < other.group.name ? -1 : 1));
    const byTopic = Map.groupBy(pairs, ({ topic }) => topic);
    return new Map([...byTopic].map(([topic, own]) => [topic, own.map(({ group }) => group)]));
  }
}
