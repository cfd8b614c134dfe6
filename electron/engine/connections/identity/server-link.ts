import type { ClusterDescription } from '../../../../shared/model/cluster.ts';
import { hasCode } from '../../../../shared/model/errors.ts';
import type { Identification } from '../../../brokers/identity.ts';
import { Log } from '../../../log/log.ts';
import type { ClusterEvidence, ServerKnowledge, TopicEvidence } from './evidence.ts';

/** A topic that its broker cannot load must not hold up a change to it. */
const FINGERPRINT_MS = 5000;
/** A topic that gave no answer is not asked about again for this long, except afresh. */
const UNANSWERED_MS = 60_000;

const log = new Log('identity');

/** What one server has said. It is thrown away when the connection drops, since the next may reach another server. */
export class ServerLink implements ServerKnowledge {
  readonly topics = new Map<string, TopicEvidence>();
  readonly proved = new Set<string>();
  readonly #identification: Identification;
  readonly #unansweredAt = new Map<string, number>();
  #description: ClusterDescription | undefined;

  constructor(identification: Identification) {
    this.#identification = identification;
  }

  async evidence(topic: string | null, signal: AbortSignal, fresh: boolean): Promise<ClusterEvidence> {
    const [description, fingerprint] = await Promise.all([
      (fresh ? undefined : this.#description) ?? this.#identification.describe(signal),
      topic === null ? ('unknown' as const) : this.fingerprint(topic, signal, fresh),
    ]);
    this.#description = description;
    return { ...description, topic, fingerprint, link: this };
  }

  async fingerprint(topic: string, signal: AbortSignal, fresh = false): Promise<TopicEvidence> {
    const known = fresh ? undefined : this.topics.get(topic);
    if (known !== undefined) return known;
    if (!fresh && Date.now() - (this.#unansweredAt.get(topic) ?? 0) < UNANSWERED_MS) return 'unknown';
    const soon = AbortSignal.any([signal, AbortSignal.timeout(FINGERPRINT_MS)]);
    try {
      this.topics.set(topic, await this.#identification.fingerprint(topic, soon));
    } catch (error) {
      signal.throwIfAborted();
      if (!hasCode(error, 'TOPIC_NOT_FOUND')) {
        // The name is left out: for a request it is a NATS subject, which no log may hold.
        log.dropped('A topic gave no evidence of its cluster', error);
        this.#unansweredAt.set(topic, Date.now());
        return 'unknown';
      }
      this.topics.set(topic, 'missing');
    }
    return this.topics.get(topic)!;
  }
}
