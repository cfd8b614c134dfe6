import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import type { LetterCapture } from '../dead-letters.ts';
import type { Client } from './client/client.ts';
import { describeStreams, listStreams } from './client/listing.ts';
import { JetStreamApi } from './client/stream.ts';
import { ADVISORIES } from './dead-letters.ts';
import { openingInfo } from './opening.ts';
import { covers, isName, overlap } from './wire/subjects.ts';

const CAPTURE = { name: 'DEAD_LETTERS', bytes: 256 * 1024 * 1024 };
const NAMES_SHOWN = 5;

/** Of one kind of advisory, whose subjects end in a stream's name and a consumer's. */
interface AdvisoryCapture {
  what: string;
  /** The streams that capture some of it. */
  queues: string[];
  /** The subjects that none of them captures. */
  missed: string[];
  /** The streams and consumers that those are of. Null where nothing is captured. */
  missedOf: string[] | null;
}

function listConsumerNames(client: Client, stream: string, signal: AbortSignal): Promise<string[]> {
  type Page = { total: number; consumers: string[] | null };
  return client.list(`CONSUMER.NAMES.${stream}`, {}, ({ consumers }: Page) => consumers ?? [], signal);
}

/** The server lets no two streams' subjects overlap, so around a partial capture each stream or consumer needs its own. */
async function captureOf(client: Client, prefix: string, what: string, signal: AbortSignal): Promise<AdvisoryCapture> {
  const queues = await listStreams(client, `${prefix}.>`, signal);
  if (queues.length === 0) return { what, queues, missed: [`${prefix}.>`], missedOf: null };
  const infos = await Promise.all(queues.map((queue) => openingInfo(new JetStreamApi(client, queue), signal)));
  const filters = infos.flatMap(({ config }) => config.subjects ?? []);
  const isCovered = (subject: string): boolean => filters.some((filter) => covers(filter, subject));
  const found = { what, queues, missed: [] as string[], missedOf: [] as string[] };
  if (isCovered(`${prefix}.*.*`)) return found;
  for (const stream of await listStreams(client, undefined, signal)) {
    const ofStream = `${prefix}.${stream}`;
    if (queues.includes(stream) || isCovered(`${ofStream}.*`)) continue;
    if (!filters.some((filter) => overlap(filter, `${ofStream}.*`))) {
      found.missed.push(`${ofStream}.*`);
      found.missedOf.push(stream);
      continue;
    }
    const consumers = (await listConsumerNames(client, stream, signal)).filter(
      (one) => !isCovered(`${ofStream}.${one}`),
    );
    found.missed.push(...consumers.map((consumer) => `${ofStream}.${consumer}`));
    found.missedOf.push(...consumers.map((consumer) => `${stream} (consumer ${consumer})`));
  }
  return found;
}

function describeGap(kinds: AdvisoryCapture[]): string | null {
  const scopeOf = ({ missedOf }: AdvisoryCapture): string => {
    if (missedOf === null) return '';
    const more = missedOf.length > NAMES_SHOWN ? ` and ${missedOf.length - NAMES_SHOWN} more` : '';
    return ` in ${missedOf.slice(0, NAMES_SHOWN).join(', ')}${more}`;
  };
  const lacking = kinds.filter(({ missed }) => missed.length > 0);
  const clauses = [...Map.groupBy(lacking, scopeOf)].map(
    ([scope, alike]) => `messages${scope} that ${alike.map(({ what }) => what).join(' or ')}`,
  );
  if (clauses.length === 0) return null;
  return `No stream captures JetStream's advisories about ${clauses.join(', or about ')}, so those leave no trace.`;
}

/** Letters should outlast whatever the streams that they come from do. */
async function replicasToKeep(client: Client, signal: AbortSignal): Promise<number> {
  try {
    const { streams } = await describeStreams(client, signal);
    return streams.reduce((most, { config }) => Math.max(most, config.num_replicas), 1);
  } catch (error) {
    // The plan shows the number, so a user who may not list the settings sees that it is one.
    if (hasCode(error, 'NOT_ALLOWED')) return 1;
    throw error;
  }
}

export function natsCapture(client: Client): LetterCapture {
  const captures = (signal: AbortSignal): Promise<AdvisoryCapture[]> =>
    Promise.all(Object.entries(ADVISORIES).map(([prefix, what]) => captureOf(client, prefix, what, signal)));
  const queuesOf = (kinds: AdvisoryCapture[]): string[] => [...new Set(kinds.flatMap(({ queues }) => queues))];
  return {
    async state(signal) {
      const kinds = await captures(signal);
      return { queues: queuesOf(kinds), gap: describeGap(kinds) };
    },
    async prepare(name = CAPTURE.name, signal) {
      if (!isName(name)) {
        throw new WeirError('INVALID_INPUT', "A stream's name has no white space, dot, slash or wildcard.");
      }
      const kinds = await captures(signal);
      const subjects = kinds.flatMap(({ missed }) => missed);
      if (subjects.length === 0) {
        throw new WeirError('ALREADY_EXISTS', `The advisories are captured already, by ${queuesOf(kinds).join(', ')}.`);
      }
      if ((await listStreams(client, undefined, signal)).includes(name)) {
        throw new WeirError('ALREADY_EXISTS', `A stream named ${name} exists.`, { hint: 'Choose another name.' });
      }
      const replicas = await replicasToKeep(client, signal);
      const config = {
        name,
        subjects,
        storage: 'file',
        num_replicas: replicas,
        max_bytes: CAPTURE.bytes,
        allow_direct: true,
      };
      const partial = queuesOf(kinds.filter(({ missed, missedOf }) => missed.length > 0 && missedOf !== null));
      const narrowed = `Some of these advisories go to ${partial.join(', ')}, and streams cannot share subjects. So it captures the rest only for the streams and consumers that exist now.`;
      return {
        name,
        facts: [
          ['Stream', name],
          ...subjects.map((subject): [string, string] => ['Captures', subject]),
          [
            'Keeps',
            `the newest ${CAPTURE.bytes / 2 ** 20} MiB, in files, with ${replicas} ${replicas === 1 ? 'replica' : 'replicas'}`,
          ],
        ],
        warnings: [
          'It starts empty: messages that failed before now cannot be found.',
          ...(partial.length > 0 ? [narrowed] : []),
        ],
        apply: (applying) => client.call(`STREAM.CREATE.${name}`, config, applying),
      };
    },
  };
}
