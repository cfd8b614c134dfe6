import { hasCode, WeirError } from '../../../../shared/model/errors.ts';
import { statusOf } from '../wire/headers.ts';
import { answeringStream, fromDirectReply, fromGetReply } from '../wire/stored.ts';
import type { GetReply, NatsDelivery, StoredRecord } from '../wire/stored.ts';
import { isLiteral, isName } from '../wire/subjects.ts';
import type { SubjectTransform } from '../wire/transform.ts';
import type { ApiError, Client } from './client.ts';
import { isLeaderless, isReplicated, staleReplicas } from './cluster-info.ts';
import type { RaftGroupInfo } from './cluster-info.ts';

/** The origin of a mirror, or one source. */
export interface SourceConfig {
  name: string;
  filter_subject?: string;
  subject_transforms?: Partial<SubjectTransform>[] | null;
  /** It is in another domain or account. */
  external?: { api?: string };
}

export interface SourceInfo extends SourceConfig {
  lag?: number;
  /** Nanoseconds since the origin was heard from, or -1 if it never was. */
  active?: number;
  error?: ApiError;
}

/** Durations are nanoseconds, and a limit of -1 or 0 is none. */
export interface StreamConfig {
  name: string;
  subjects?: string[];
  subject_transform?: SubjectTransform;
  retention: 'limits' | 'interest' | 'workqueue';
  storage: string;
  num_replicas: number;
  discard: 'old' | 'new';
  max_age: number;
  max_msgs: number;
  max_bytes: number;
  max_msgs_per_subject: number;
  max_msg_size?: number;
  duplicate_window?: number;
  allow_direct?: boolean;
  allow_msg_ttl?: boolean;
  allow_atomic?: boolean;
  no_ack?: boolean;
  sealed?: boolean;
  mirror?: SourceConfig;
  sources?: SourceConfig[];
}

export interface StreamState {
  messages: number;
  bytes: number;
  first_seq: number;
  last_seq: number;
  first_ts: string;
  last_ts: string;
  num_subjects?: number;
  /** The gaps between its ends, where they were asked for. */
  deleted?: number[];
  subjects?: Record<string, number>;
}

export interface StreamInfo {
  config: StreamConfig;
  created: string;
  state: StreamState;
  cluster?: RaftGroupInfo;
  domain?: string;
  mirror?: SourceInfo;
  sources?: SourceInfo[];
  /** The server's time. */
  ts?: string;
}

/** The filter that takes every subject. */
export const ALL = '>';
const [END_OF_BATCH, NOT_FOUND] = [204, 404];

/** The stream and its mirrors take turns at random, so this many tries all but surely reach the stream. */
const DIRECT_TRIES = { batch: 4, single: 100 };

type InfoDetails = { deleted_details?: boolean; subjects_filter?: string };
type Query = { seq: number; next_by_subj: string } | { last_by_subj: string };

/** The server's codes for a stream whose servers are all down, and for one that they cannot run. */
const OFFLINE_CODES = ['10118', '10194'];

export function isOffline(error: unknown): error is WeirError {
  return error instanceof WeirError && OFFLINE_CODES.includes(error.brokerCode ?? '');
}

/** Looks into one stream with gets, which no retention policy counts as consuming. */
export class JetStreamApi {
  readonly client: Client;
  readonly name: string;
  #mayAskLeader = true;
  #mayAskDirectly = true;
  /** As it was last told. */
  #cluster: RaftGroupInfo | undefined;

  constructor(client: Client, name: string) {
    this.client = client;
    this.name = name;
  }

  /** Whether single gets go to any replica, since the user may not ask the leader. */
  get readsFromReplicas(): boolean {
    return !this.#mayAskLeader && isReplicated(this.#cluster);
  }

  get leaderAdvice(): string {
    return `Allow this user to publish to ${this.client.apiPrefix}.STREAM.MSG.GET.${this.name}, which the stream's leader answers.`;
  }

  get #directSubject(): string {
    return `${this.client.apiPrefix}.DIRECT.GET.${this.name}`;
  }

  /** From the leader, so its state is never behind. */
  async info(signal: AbortSignal, details: InfoDetails | null = null): Promise<StreamInfo> {
    return this.#fromLeader(await this.infoFromAnyReplica(signal, details));
  }

  /** Also answers while the stream has no leader, and then its state may be behind. */
  async infoFromAnyReplica(signal: AbortSignal, details: InfoDetails | null = null): Promise<StreamInfo> {
    if (!isName(this.name)) throw this.#missing();
    try {
      const info = await this.client.call<StreamInfo>(`STREAM.INFO.${this.name}`, details, signal);
      this.#cluster = info.cluster;
      return info;
    } catch (error) {
      throw this.#explain(error);
    }
  }

  /** The subjects that have messages, and how many, from the server's index. */
  subjects(filter: string, signal: AbortSignal): Promise<[subject: string, messages: number][]> {
    const itemsOf = (page: StreamInfo & { total: number }): [string, number][] =>
      Object.entries(this.#fromLeader(page).state.subjects ?? {});
    return this.client.list(`STREAM.INFO.${this.name}`, { subjects_filter: filter }, itemsOf, signal);
  }

  /** The first message at or after a sequence. */
  next(sequence: number, filter: string, signal: AbortSignal): Promise<StoredRecord | null> {
    return this.#get({ seq: Math.max(1, sequence), next_by_subj: filter }, signal);
  }

  last(filter: string, signal: AbortSignal): Promise<StoredRecord | null> {
    return this.#get({ last_by_subj: filter }, signal);
  }

  /**
   * Many messages in one direct get, and how many more match. Null where that cannot be had: the stream lacks
   * `allow_direct`, the server is older than 2.11, the user may not, or the stream itself gave none. A replica that lags may answer it.
   */
  async batch(
    config: StreamConfig,
    query: object,
    signal: AbortSignal,
  ): Promise<{ messages: StoredRecord[]; pending: number } | null> {
    if (!config.allow_direct || !this.#mayAskDirectly || !(await this.client.isAtLeast(2, 11, signal))) return null;
    const connection = await this.client.connection(signal);
    try {
      for (let tries = 0; tries < DIRECT_TRIES.batch; tries++) {
        const messages: StoredRecord[] = [];
        const answer = await connection.exchange(
          { subject: this.#directSubject, body: JSON.stringify(query) },
          (delivery) => {
            const status = statusOf(delivery.headers);
            if (!status) {
              // One stream gives the whole batch.
              if (messages.length === 0 && answeringStream(delivery) !== this.name) return null;
              return void messages.push(fromDirectReply(delivery));
            }
            if (status.code !== END_OF_BATCH && status.code !== NOT_FOUND) throw this.#refused(status);
            return { messages, pending: Number(/Nats-Num-Pending: (\d+)/.exec(delivery.headers.toString())?.[1] ?? 0) };
          },
          signal,
        );
        // A mirror that has nothing gives no name.
        if (answer) return answer.messages.length > 0 ? answer : null;
      }
      return null;
    } catch (error) {
      if (!hasCode(error, 'NOT_ALLOWED', 'NO_RESPONDERS')) throw error;
      if (error.code === 'NOT_ALLOWED') this.#mayAskDirectly = false;
      return null;
    }
  }

  /** The leader's answer is never behind. A user who may only get directly has to do with any replica's. */
  async #get(query: Query, signal: AbortSignal): Promise<StoredRecord | null> {
    if (!this.#mayAskLeader) {
      return this.#getDirectly(query, signal).catch((error: unknown) => {
        throw hasCode(error, 'NO_RESPONDERS') ? new WeirError('BROKER_UNAVAILABLE', error.message) : error;
      });
    }
    try {
      return fromGetReply(await this.client.call<GetReply>(`STREAM.MSG.GET.${this.name}`, query, signal));
    } catch (error) {
      if (hasCode(error, 'MESSAGE_NOT_FOUND')) return null;
      if (!hasCode(error, 'NOT_ALLOWED')) throw this.#explain(error);
      const found = await this.#getDirectly(query, signal).catch((second: unknown) => {
        throw hasCode(second, 'NOT_ALLOWED', 'NO_RESPONDERS') ? error : second;
      });
      this.#mayAskLeader = false;
      return found;
    }
  }

  /** A mirror answers for its origin too, with its own messages. Only a reply that names this stream counts. */
  async #getDirectly(query: Query, signal: AbortSignal): Promise<StoredRecord | null> {
    if (staleReplicas(this.#cluster).length > 0) await this.#checkReplicas(signal);
    for (let tries = 0; tries < DIRECT_TRIES.single; tries++) {
      const reply = await this.#requestDirectly(query, signal).catch(async (error: unknown) => {
        if (!hasCode(error, 'NO_RESPONDERS')) throw error;
        // Throws if the stream has been deleted.
        await this.info(signal);
        throw new WeirError('NO_RESPONDERS', `No server answers direct gets of ${this.name}.`);
      });
      const status = statusOf(reply.headers);
      if (status && status.code !== NOT_FOUND) throw this.#refused(status);
      if (!status && answeringStream(reply) === this.name) return fromDirectReply(reply);
      if (status && (await this.#hasNone(query, signal))) return null;
    }
    throw new WeirError(
      'BROKER_UNAVAILABLE',
      `Only mirrors, or replicas that are behind, answer direct gets of ${this.name}.`,
      {
        hint: this.leaderAdvice,
      },
    );
  }

  /** The official clients get a key by a subject that ends in it, so a user may be allowed only that form. */
  async #requestDirectly(query: Query, signal: AbortSignal): Promise<NatsDelivery> {
    const connection = await this.client.connection(signal);
    const key = 'last_by_subj' in query && isLiteral(query.last_by_subj) ? query.last_by_subj : undefined;
    if (this.#mayAskDirectly || key === undefined) {
      try {
        return await connection.request({ subject: this.#directSubject, body: JSON.stringify(query) }, signal);
      } catch (error) {
        if (key === undefined || !hasCode(error, 'NOT_ALLOWED')) throw error;
        this.#mayAskDirectly = false;
      }
    }
    return connection.request({ subject: `${this.#directSubject}.${key}`, body: '' }, signal);
  }

  async #checkReplicas(signal: AbortSignal): Promise<void> {
    const [stale] = staleReplicas((await this.info(signal)).cluster);
    if (!stale) return;
    const cause = `The replica of ${this.name} on ${stale.name} is behind, and may answer this user's gets.`;
    throw new WeirError('BROKER_UNAVAILABLE', cause, { hint: this.leaderAdvice });
  }

  /** "Not found" does not say who found nothing, so it is checked against the stream's own index. */
  async #hasNone(query: Query, signal: AbortSignal): Promise<boolean> {
    if ('seq' in query) {
      if (query.next_by_subj === ALL) {
        const { messages, first_seq: first, last_seq: last } = (await this.info(signal)).state;
        if (messages === 0 || messages === last - first + 1) return messages === 0 || last < query.seq;
      }
      const last = await this.#getDirectly({ last_by_subj: query.next_by_subj }, signal);
      return last === null || last.sequence < query.seq;
    }
    if (query.last_by_subj === ALL) return (await this.info(signal)).state.messages === 0;
    return (await this.subjects(query.last_by_subj, signal)).length === 0;
  }

  #refused({ code, text }: { code: number; text: string }): WeirError {
    const busy = code === 429;
    return new WeirError(
      busy ? 'BROKER_UNAVAILABLE' : 'BROKER_REFUSED',
      `NATS refused a get of ${this.name}: ${text}.`,
      {
        brokerCode: String(code),
      },
    );
  }

  #fromLeader<Info extends StreamInfo>(info: Info): Info {
    if (!isLeaderless(info.cluster)) return info;
    throw new WeirError('BROKER_UNAVAILABLE', `The stream ${this.name} has no leader.`, {
      hint: 'An election takes a few seconds, and needs most of its replicas to be up.',
    });
  }

  #explain(error: unknown): unknown {
    if (hasCode(error, 'TOPIC_NOT_FOUND')) return this.#missing();
    if (hasCode(error, 'TIMEOUT') && this.client.mayBeClustered) {
      // The cluster takes minutes to call a killed server offline, and until then stays silent for its streams.
      return new WeirError('TIMEOUT', `No server answers for the stream ${this.name}. ${error.message}`, {
        hint: 'It may be electing a leader, or its servers may be down.',
      });
    }
    if (!isOffline(error)) return error;
    const [, reason = 'all of its servers are down'] = /offline: (.*)\.$/s.exec(error.message) ?? [];
    return new WeirError('BROKER_UNAVAILABLE', `The stream ${this.name} is offline: ${reason}.`, {
      brokerCode: error.brokerCode,
    });
  }

  #missing(): WeirError {
    return new WeirError('TOPIC_NOT_FOUND', `No stream or bucket is named "${this.name}".`, {
      remedy: { kind: 'list', what: 'streams' },
    });
  }
}
