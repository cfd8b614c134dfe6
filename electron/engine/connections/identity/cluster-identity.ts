import type { ClusterReport } from '../../../../shared/model/cluster.ts';
import type { Profile } from '../../../../shared/model/connection.ts';
import { hasCode, WeirError } from '../../../../shared/model/errors.ts';
import type { Adapter, Broker } from '../../../brokers/adapter.ts';
import { Log } from '../../../log/log.ts';
import { abortable } from '../../../net/abort.ts';
import type { ClusterRecord, ClusterTable } from '../../store/tables/clusters.ts';
import { clusterAddress } from './address.ts';
import { ClusterMatch } from './cluster-match.ts';
import type { RelatedRecord } from './cluster-match.ts';
import type { ClusterEvidence } from './evidence.ts';
import { isAmbiguous, legacyUseOf } from './legacy.ts';
import { firstProof, recordId, unrecorded } from './recording.ts';
import {
  groupRecords,
  isAtAddress,
  isOfScheme,
  isProved,
  mayShareTopic,
  relateByAddress,
  relateUnproved,
} from './relate.ts';
import type { LiveCluster } from './relate.ts';
import { ServerLink } from './server-link.ts';

/** After this long, what needs only the store goes on without the broker. */
const OFFLINE_AFTER_MS = 3000;

const log = new Log('identity');

/** For a caller that has no signal of its own. */
function unhurried(): AbortSignal {
  return AbortSignal.timeout(60_000);
}

/** Finds out which cluster a connection reaches, and which of the store's records are that cluster. */
export class ClusterIdentity {
  /** Where the connection leads. It is shown to people, and proves nothing. */
  readonly address: string;
  readonly #table: ClusterTable;
  readonly #broker: Broker;
  readonly #adapter: Adapter;
  readonly #profile: Profile;
  #link: ServerLink | undefined;

  constructor(table: ClusterTable, broker: Broker, adapter: Adapter, profile: Profile) {
    this.address = clusterAddress(broker, profile);
    this.#table = table;
    this.#broker = broker;
    this.#adapter = adapter;
    this.#profile = profile;
  }

  /** Asks the server now. A topic, by its full name, is further evidence, and on some brokers the only one. */
  async observe(topic: string | null, signal: AbortSignal): Promise<ClusterEvidence> {
    return (await this.#connect(signal)).evidence(topic, signal, true);
  }

  /** What the server has said already, if the connection has not dropped since. */
  async evidence(topic: string | null, signal = unhurried()): Promise<ClusterEvidence> {
    return (await this.#connect(signal)).evidence(topic, signal, false);
  }

  /** Whether the connection is still the one over which the evidence came. */
  hasStayedConnected({ link }: ClusterEvidence): boolean {
    return link === this.#link;
  }

  /** For reading the store. */
  async match(evidence: ClusterEvidence, signal = unhurried()): Promise<ClusterMatch> {
    const match = await this.#relate(evidence, signal);
    const isAdopted = ({ record, relation }: RelatedRecord): boolean =>
      relation === 'same' && record.isLegacy && !match.related.some((each) => each.record.same.includes(record.id));
    if (match.related.some(isAdopted) && firstProof(evidence) !== undefined) {
      // Once it is linked, the next cluster to appear at the address cannot claim it too.
      await this.#save(match, evidence).catch(log.drop('Could not record a cluster'));
    }
    return match;
  }

  /** For writing to the store: it records the evidence, by which the cluster is known the next time. */
  async register(evidence: ClusterEvidence, signal = unhurried()): Promise<ClusterMatch> {
    const match = await this.#relate(evidence, signal);
    await this.#save(match, evidence);
    return match;
  }

  /** For the audit log, mutes and notes. While the broker does not answer, they are those last seen at this address. */
  async probable(topic: string | null, signal = unhurried()): Promise<string[]> {
    return (await this.#matchOrRecall(topic, signal)).match.probable;
  }

  async report(signal: AbortSignal): Promise<ClusterReport> {
    const { match, traits } = await this.#matchOrRecall(null, signal);
    const records = match.related.map(({ record, relation }) => ({
      id: record.id,
      relation,
      isAtAddress: isAtAddress(record, this.address),
      addresses: record.address,
      connections: record.connection,
    }));
    return { traits, records: records.filter((record) => record.relation !== 'other' || record.isAtAddress) };
  }

  /** Records the operator's word that a record is this cluster, or is not. A later answer replaces it. */
  async answer(id: string, relation: 'same' | 'other', topic: string | null, signal: AbortSignal): Promise<void> {
    const record = (await this.#table.list(topic)).find((each) => each.id === id && isOfScheme(each, this.address));
    if (!record) {
      throw new WeirError('NOT_FOUND', `The store has no record "${id}" of a cluster of this kind.`, {
        remedy: { kind: 'list', what: 'clusters' },
      });
    }
    // The answer must be tied to something that the server will say again, and on some brokers only a topic is.
    let evidence = await this.observe(topic, signal);
    for (const each of record.topics)
      if (firstProof(evidence) === undefined) evidence = await this.observe(each.topic, signal);
    const match = await this.register(evidence, signal);
    const isItself = match.id === id || evidence.link.proved.has(id);
    if (isItself && relation === 'other') {
      throw new WeirError('INVALID_INPUT', `The broker's own answers show that ${id} is this cluster.`);
    }
    if (!isItself)
      await this.#table.relate(
        id,
        match.certain.filter((each) => each !== id),
        relation,
      );
  }

  /** After Weir deletes a topic, so that a new one of its name is not taken for the sign of another cluster. */
  async forgetTopic(topic: string): Promise<void> {
    this.#link?.topics.delete(topic);
    await this.#table.removeTopic([...(this.#link?.proved ?? [])], topic);
  }

  async #connect(signal: AbortSignal): Promise<ServerLink> {
    if (this.#link) return this.#link;
    const { lost } = await this.#adapter.connect(signal);
    const link = (this.#link ??= new ServerLink(this.#adapter.identification));
    void lost.then(() => {
      if (this.#link === link) this.#link = undefined;
    });
    return link;
  }

  async #matchOrRecall(
    topic: string | null,
    signal: AbortSignal,
  ): Promise<Pick<ClusterReport, 'traits'> & { match: ClusterMatch }> {
    const soon = AbortSignal.any([signal, AbortSignal.timeout(OFFLINE_AFTER_MS)]);
    try {
      await abortable(this.evidence(null, soon), soon);
    } catch (error) {
      signal.throwIfAborted();
      log.dropped('The broker did not say which cluster it is, so its address stands in', error);
      const related = relateByAddress(await this.#table.list(null), this.address, this.#profile.name);
      return { traits: null, match: new ClusterMatch(recordId({}, this.address), related) };
    }
    const evidence = await this.evidence(topic, signal);
    return { traits: evidence.traits, match: await this.match(evidence, signal) };
  }

  async #relate(evidence: ClusterEvidence, signal: AbortSignal): Promise<ClusterMatch> {
    const { link } = evidence;
    const records = (await this.#table.list(evidence.topic)).filter((record) => isOfScheme(record, this.address));
    const saved = records.some(({ isLegacy }) => isLegacy) ? await this.#legacyProfiles() : [];
    const live: LiveCluster = {
      address: this.address,
      connection: this.#profile.name,
      evidence,
      topics: link.topics,
      proved: link.proved,
      isAmbiguous: (address) =>
        isAmbiguous(legacyUseOf(address, records, saved), this.#profile, evidence.dependsOnSignIn === true),
    };
    const groups = groupRecords(records);
    const isOwn = (group: ClusterRecord[]): boolean => group.some((record) => isProved(record, live));

    // The topics of a record from another address are asked about only while nothing has been proved.
    const isAnyProved = groups.some(isOwn);
    const open = groups.filter((group) => !isOwn(group) && relateUnproved(group, [], live) !== 'other').flat();
    const asked = open.filter((record) => isAtAddress(record, this.address) || !(isAnyProved || record.isLegacy));
    const topics = new Set(asked.flatMap((record) => record.topics.map(({ topic }) => topic)));
    await Promise.all([...topics].map((topic) => link.fingerprint(topic, signal)));

    const proved = records.filter((record) => isProved(record, live));
    for (const record of proved) link.proved.add(record.id);
    const id = proved[0]?.id ?? recordId(evidence.traits, firstProof(evidence) ?? this.address);
    const ownGroups = groups.filter((group) => isOwn(group) || group.some((record) => record.id === id));
    const related = groups.flatMap((group) => {
      const relation = ownGroups.includes(group) ? 'same' : relateUnproved(group, ownGroups.flat(), live);
      return group.map((record): RelatedRecord => ({
        record,
        relation,
        mayShareTopic: mayShareTopic(group, evidence),
      }));
    });
    return new ClusterMatch(id, related);
  }

  async #save(match: ClusterMatch, evidence: ClusterEvidence): Promise<void> {
    const { proved } = evidence.link;
    const hasProof = proved.has(match.id) || firstProof(evidence) !== undefined;
    const news = unrecorded(match, evidence, { address: this.address, connection: this.#profile.name, hasProof });
    if (news) await this.#table.add(match.id, news.facts, news.topics);
    if (hasProof) proved.add(match.id);
  }

  async #legacyProfiles(): Promise<{ profile: Profile; address: string }[]> {
    return (await this.#table.legacyProfiles()).flatMap((profile) => {
      try {
        return [{ profile, address: clusterAddress(this.#broker, profile) }];
      } catch (error) {
        // A broker refuses the URLs of the other kinds, which cannot be its cluster.
        if (hasCode(error, 'INVALID_INPUT')) return [];
        throw error;
      }
    });
  }
}
