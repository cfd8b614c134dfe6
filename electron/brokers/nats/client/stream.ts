import { hasCode, WeirError } from '../../../../shared/model/errors.ts';
import { statusOf } from '../wire/headers.ts';
import { answeringStream, fromDirectReply, fromGetReply } from '../wire/stored.ts';
import type { GetReply, StoredRecord } from '../wire/stored.ts';
import { isName } from '../wire/subjects.ts';
import type { Client } from './client.ts';

/** Durations are nanoseconds, and a limit of -1 or 0 is none. */
export interface StreamConfig {
  name: string;
  subjects?: string[];
  subject_transform?: object;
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
  mirror?: { name: string; filter_subject?: string; subject_transforms?: { src?: string }[] };
  sources?: { name: string }[];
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
  /** A single server gives its own id as the leader, and no name. */
  cluster?: { name?: string; leader?: string; replicas?: { name: string; current: boolean }[] };
}

/** The filter that takes every subject. */
export const ALL = '>';
const [END_OF_BATCH, NOT_FOUND] = [204, 404];

/** The stream and its mirrors take turns at random, so this many tries all but surely reach the stream. */
const DIRECT_TRIES = { batch: 4, single: 100 };

type Query = { seq: number; next_by_subj: string } | { last_by_subj: string };

export function listStreams(client: Client, subject: string | undefined, signal: AbortSignal): Promise<string[]> {
  type Page = { total: number; streams: string[] | null };
  return client.list('STREAM.NAMES', { subject }, ({ streams }: Page) => streams ?? [], signal);
}

/** Looks into one stream with gets, which no retention policy counts as consuming. */
export class JetStreamApi {
  readonly client: Client;
  readonly name: string;
  #mayAskLeader = true;
  #mayAskDirectly = true;

  constructor(client: Client, name: string) {
    this.client = client;
    this.name = name;
  }

  async info(
    signal: AbortSignal,
    details: { deleted_details?: boolean; subjects_filter?: string } | null = null,
  ): Promise<StreamInfo> {
    if (!isName(this.name)) throw this.#missing();
    try {
      return await this.client.call<StreamInfo>(`STREAM.INFO.${this.name}`, details, signal);
    } catch (error) {
      throw hasCode(error, 'TOPIC_NOT_FOUND') ? this.#missing() : error;
    }
  }

  /** The subjects that have messages, and how many, from the server's index. */
  subjects(filter: string, signal: AbortSignal): Promise<[subject: string, messages: number][]> {
    const itemsOf = ({ state }: StreamInfo & { total: number }): [string, number][] =>
      Object.entries(state.subjects ?? {});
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
          { subject: `$JS.API.DIRECT.GET.${this.name}`, body: JSON.stringify(query) },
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
    if (!this.#mayAskLeader) return this.#getDirectly(query, signal);
    try {
      return fromGetReply(await this.client.call<GetReply>(`STREAM.MSG.GET.${this.name}`, query, signal));
    } catch (error) {
      if (hasCode(error, 'MESSAGE_NOT_FOUND')) return null;
      if (!hasCode(error, 'NOT_ALLOWED')) throw hasCode(error, 'TOPIC_NOT_FOUND') ? this.#missing() : error;
      const found = await this.#getDirectly(query, signal).catch((second: unknown) => {
        throw hasCode(second, 'NOT_ALLOWED', 'BROKER_UNAVAILABLE') ? error : second;
      });
      this.#mayAskLeader = false;
      return found;
    }
  }

  /** A mirror answers for its origin too, with its own messages. Only a reply that names this stream counts. */
  async #getDirectly(query: Query, signal: AbortSignal): Promise<StoredRecord | null> {
    const request = { subject: `$JS.API.DIRECT.GET.${this.name}`, body: JSON.stringify(query) };
    for (let tries = 0; tries < DIRECT_TRIES.single; tries++) {
      const reply = await (
        await this.client.connection(signal)
      )
        .request(request, signal)
        .catch(async (error: unknown) => {
          if (!hasCode(error, 'NO_RESPONDERS')) throw error;
          // Throws if the stream has been deleted.
          await this.info(signal);
          throw new WeirError('BROKER_UNAVAILABLE', `No server answers direct gets of ${this.name}.`);
        });
      const status = statusOf(reply.headers);
      if (status && status.code !== NOT_FOUND) throw this.#refused(status);
      if (!status && answeringStream(reply) === this.name) return fromDirectReply(reply);
      if (status && (await this.#hasNone(query, signal))) return null;
    }
    throw new WeirError('BROKER_UNAVAILABLE', `Only mirrors answer direct gets of ${this.name}.`, {
      hint: `Allow this user to publish to $JS.API.STREAM.MSG.GET.${this.name}, which the stream itself answers.`,
    });
  }

  /** "Not found" does not say who found nothing, so it is checked against the stream's own index. */
  async #hasNone(query: Query, signal: AbortSignal): Promise<boolean> {
    if ('seq' in query) {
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

  #missing(): WeirError {
    return new WeirError('TOPIC_NOT_FOUND', `No stream or bucket is named "${this.name}".`, {
      remedy: { kind: 'list', what: 'streams' },
    });
  }
}
