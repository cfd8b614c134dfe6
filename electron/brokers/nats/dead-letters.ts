import { z } from 'zod';
import { WeirError } from '../../../shared/model/errors.ts';
import { headerText } from '../dead-letters.ts';
import type { Convention, DeadLetters, LetterCapture, Retention } from '../dead-letters.ts';
import type { Client } from './client/client.ts';
import { listStreams } from './client/stream.ts';
import type { StreamConfig } from './client/stream.ts';
import { PART } from './context.ts';
import type { StreamContext } from './context.ts';
import { isControlHeader } from './control-headers.ts';
import { describeDuration } from './facts.ts';
import { covers, isName } from './wire/subjects.ts';

const ADVISORIES = {
  '$JS.EVENT.ADVISORY.CONSUMER.MAX_DELIVERIES': 'run out of deliveries',
  '$JS.EVENT.ADVISORY.CONSUMER.MSG_TERMINATED': 'are terminated',
};
const ADVISORY_TYPE = 'io.nats.jetstream.advisory.v1.';
const RETRY_COUNT = 'x-ruststream-retry-count';
const CAPTURE = { name: 'DEAD_LETTERS', bytes: 256 * 1024 * 1024 };

const advisorySchema = z.object({
  type: z.enum([`${ADVISORY_TYPE}max_deliver`, `${ADVISORY_TYPE}terminated`]),
  stream: z.string(),
  consumer: z.string(),
  stream_seq: z.int().positive(),
  deliveries: z.int().optional(),
  reason: z.string().optional(),
});

function parseAdvisory(value: Buffer | null): z.infer<typeof advisorySchema> | undefined {
  try {
    return value?.includes(ADVISORY_TYPE) ? advisorySchema.parse(JSON.parse(value.toString())) : undefined;
  } catch {
    // The failure is the answer: this message is not an advisory.
    return undefined;
  }
}

const advisories: Convention = {
  name: 'JetStream advisories',
  owns: () => false,
  read({ value }) {
    const advisory = parseAdvisory(value);
    if (!advisory) return undefined;
    const { type, stream, consumer, stream_seq: sequence, deliveries = null, reason } = advisory;
    return {
      body: 'pointer',
      origin: { topic: stream, part: PART, offset: String(sequence) },
      consumer,
      reason: type.endsWith('terminated') ? reason || 'Terminated by its consumer' : 'Ran out of deliveries',
      attempts: deliveries,
    };
  },
};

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

export const CONVENTIONS = [advisories, ruststream];

function capturesAdvisories({ subjects = [] }: StreamConfig): boolean {
  const captures = (filter: string, prefix: string): boolean =>
    covers(filter, `${prefix}.*.*`) || filter.startsWith(`${prefix}.`);
  return subjects.some((filter) => Object.keys(ADVISORIES).some((prefix) => captures(filter, prefix)));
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

export function natsDeadLetters({ stream, config }: StreamContext): DeadLetters {
  return {
    conventions: CONVENTIONS,
    ...(capturesAdvisories(config) && { setUpFor: advisories }),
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

export function natsCapture(client: Client): LetterCapture {
  const listAdvisoryStreams = (signal: AbortSignal): Promise<{ subject: string; what: string; streams: string[] }[]> =>
    Promise.all(
      Object.entries(ADVISORIES).map(async ([prefix, what]) => {
        return { subject: `${prefix}.>`, what, streams: await listStreams(client, `${prefix}.>`, signal) };
      }),
    );
  return {
    async state(signal) {
      const kinds = await listAdvisoryStreams(signal);
      const missed = kinds.filter(({ streams }) => streams.length === 0).map(({ what }) => what);
      return {
        queues: [...new Set(kinds.flatMap(({ streams }) => streams))],
        gap:
          missed.length === 0
            ? null
            : `No stream captures JetStream's advisories about messages that ${missed.join(' or ')}, so those leave no trace.`,
      };
    },
    async prepare(name = CAPTURE.name, signal) {
      if (!isName(name)) {
        throw new WeirError('INVALID_INPUT', "A stream's name has no white space, dot, slash or wildcard.");
      }
      const kinds = await listAdvisoryStreams(signal);
      const subjects = kinds.filter(({ streams }) => streams.length === 0).map(({ subject }) => subject);
      if (subjects.length === 0) {
        throw new WeirError('ALREADY_EXISTS', `${kinds[0]?.streams.join(', ')} captures the advisories already.`);
      }
      if ((await listStreams(client, undefined, signal)).includes(name)) {
        throw new WeirError('ALREADY_EXISTS', `A stream named ${name} exists.`, { hint: 'Choose another name.' });
      }
      const config = { name, subjects, storage: 'file', max_bytes: CAPTURE.bytes, allow_direct: true };
      return {
        name,
        facts: [
          ['Stream', name],
          ...subjects.map((subject): [string, string] => ['Captures', subject]),
          ['Keeps', `the newest ${CAPTURE.bytes / 2 ** 20} MiB, in files, with 1 replica`],
        ],
        warnings: ['It starts empty: messages that failed before now cannot be found.'],
        apply: (applying) => client.call(`STREAM.CREATE.${name}`, config, applying),
      };
    },
  };
}
