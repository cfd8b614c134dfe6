import { z } from 'zod';
import { WeirError } from '../../../shared/model/errors.ts';
import { headerText } from '../dead-letters.ts';
import type { Convention, DeadLetters, Retention, SourceNamer } from '../dead-letters.ts';
import type { Client } from './client/client.ts';
import { describeStreams } from './client/listing.ts';
import type { StreamConfig } from './client/stream.ts';
import { PART } from './context.ts';
import type { StreamContext } from './context.ts';
import { isControlHeader } from './control-headers.ts';
import { describeDuration } from './facts.ts';
import { publishedAs } from './outgoing.ts';
import { covers, overlap, subjectObjection } from './wire/subjects.ts';

export const ADVISORIES = {
  '$JS.EVENT.ADVISORY.CONSUMER.MAX_DELIVERIES': 'run out of deliveries',
  '$JS.EVENT.ADVISORY.CONSUMER.MSG_TERMINATED': 'are terminated',
};
const ADVISORY_TYPE = 'io.nats.jetstream.advisory.v1.';
const RETRY_COUNT = 'x-ruststream-retry-count';

const advisorySchema = z.object({
  type: z.enum([`${ADVISORY_TYPE}max_deliver`, `${ADVISORY_TYPE}terminated`]),
  stream: z.string(),
  consumer: z.string(),
  stream_seq: z.int().positive(),
  deliveries: z.int().optional(),
  reason: z.string().optional(),
  domain: z.string().optional(),
});

function parseAdvisory(value: Buffer | null): z.infer<typeof advisorySchema> | undefined {
  try {
    return value?.includes(ADVISORY_TYPE) ? advisorySchema.parse(JSON.parse(value.toString())) : undefined;
  } catch {
    // The failure is the answer: this message is not an advisory.
    return undefined;
  }
}

/**
 * Advisories cross leaf nodes, and streams of two domains can share a name. So one from another domain than the queue's
 * names its stream as `DOMAIN/STREAM`, which no stream here can be called.
 */
const advisoriesIn = (ownDomain: string): Convention => ({
  name: 'JetStream advisories',
  owns: () => false,
  read({ value }) {
    const advisory = parseAdvisory(value);
    if (!advisory) return undefined;
    const { type, stream, consumer, stream_seq: sequence, deliveries = null, reason, domain = '' } = advisory;
    const topic = domain === ownDomain ? stream : `${domain}/${stream}`;
    return {
      body: 'pointer',
      origin: { topic, part: PART, offset: String(sequence) },
      consumer,
      reason: type.endsWith('terminated') ? reason || 'Terminated by its consumer' : 'Ran out of deliveries',
      attempts: deliveries,
    };
  },
});

/** Its copies record neither where they came from nor why. */
const ruststream: Convention = {
  name: 'ruststream',
  owns: (header) => header === RETRY_COUNT,
  read(message) {
    const count = headerText(message, RETRY_COUNT);
    if (count === null) return undefined;
    const attempts = /^\d{1,15}$/.test(count) ? Number(count) : null;
    return { body: 'copy', origin: null, consumer: null, reason: null, attempts };
  },
};

function capturesAdvisories({ subjects = [] }: StreamConfig): boolean {
  return subjects.some((filter) => Object.keys(ADVISORIES).some((prefix) => overlap(filter, `${prefix}.*.*`)));
}

function retentionOf(config: StreamConfig): Retention {
  const risky = (keptMs: number, risk: string): Retention => ({ keptMs, risk, subscriptions: [] });
  if (config.retention === 'interest') return risky(0, 'An interest stream keeps only letters that a consumer needs.');
  if (config.retention === 'workqueue') return risky(0, 'A work queue removes a letter once it is acknowledged.');
  if (config.max_msgs_per_subject > 0) {
    return risky(0, `Only the last ${config.max_msgs_per_subject.toLocaleString('en')} of each subject are kept.`);
  }
  if (config.discard === 'old' && (config.max_msgs > 0 || config.max_bytes > 0)) {
    const [limit, unit] = config.max_msgs > 0 ? [config.max_msgs, 'messages'] : [config.max_bytes, 'bytes'];
    return risky(0, `The stream drops its oldest letters beyond ${limit.toLocaleString('en')} ${unit}.`);
  }
  if (config.max_age === 0) return { keptMs: Infinity, risk: null, subscriptions: [] };
  const age = describeDuration(config.max_age);
  return risky(config.max_age / 1e6, `Letters are deleted after ${age}, whether or not anyone has dealt with them.`);
}

/** A letter names a stream or a subject. Subjects often hold ids, so they are matched here and not by the server. */
async function sourceNamer(client: Client, signal: AbortSignal): Promise<SourceNamer> {
  const { streams, undescribed } = await describeStreams(client, signal);
  const silent = [...undescribed].filter(([, reason]) => reason === null).map(([name]) => name);
  if (silent.length > 0) {
    const cause = `No server answers for ${silent.join(', ')}, so Weir cannot tell which stream takes a letter's subject.`;
    throw new WeirError('BROKER_UNAVAILABLE', cause);
  }
  const configs = streams.map(({ config }) => config);
  const names = new Set([...configs.map(({ name }) => name), ...undescribed.keys()]);
  return (text) => {
    const takes = ({ subjects = [] }: StreamConfig): boolean => subjects.some((filter) => covers(filter, text));
    const stores = (config: StreamConfig): boolean => publishedAs(config, text) !== undefined;
    const taker = subjectObjection(text) ? undefined : (configs.find(takes) ?? configs.find(stores))?.name;
    if (names.has(text) && taker !== text) return [{ topic: text }];
    return taker === undefined ? [] : [{ topic: taker, subject: text }];
  };
}

export function natsDeadLetters({ stream, config, domain = '' }: StreamContext): DeadLetters {
  const advisories = advisoriesIn(domain);
  return {
    conventions: [advisories, ruststream],
    ...(capturesAdvisories(config) && { setUpFor: advisories }),
    sourceNamer: (signal) => sourceNamer(stream.client, signal),
    isControlHeader,
    isUnrelated: ({ key, value }) => key?.indexOf('$JS.EVENT.') === 0 && !parseAdvisory(value),
    retention: async (signal) => retentionOf((await stream.info(signal)).config),
    writtenBetween: (from, to) => Number(to) - Math.max(1, Number(from)),
    async floor(_, signal) {
      // Most ways of losing a message leave a gap within the stream, so the gaps are counted too.
      const { created, state } = await stream.info(signal);
      return `${created} ${state.last_seq - state.messages}`;
    },
  };
}
