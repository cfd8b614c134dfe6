import { parsePartition } from '../../pulsar-client/core/topic-name.ts';
import { headerText } from '../dead-letters.ts';
import type { Convention, LetterFacts, SourceName } from '../dead-letters.ts';
import { parseMessageId } from './offsets.ts';

type StoredLetter = Parameters<Convention['read']>[0];

const V5_HEADERS = new Set(['REAL_TOPIC', 'REAL_SUBSCRIPTION', 'ORIGIN_MESSAGE_ID']);
/** The last is a misspelling of ORIGIN_MESSAGE_ID, which Java's client still writes beside it. */
const CLASSIC_HEADERS = new Set([
  ...V5_HEADERS,
  'RECONSUMETIMES',
  'DELAY_TIME',
  'RETRY_TOPIC',
  'ORIGIN_MESSAGE_IDY_TIME',
]);

/** No Pulsar client records why a message failed. */
function factsOf(message: StoredLetter, topic: string, part: string | undefined, partitioned: boolean): LetterFacts {
  const text = headerText(message, 'ORIGIN_MESSAGE_ID') ?? headerText(message, 'ORIGIN_MESSAGE_IDY_TIME');
  const id = text === null ? undefined : parseMessageId(text, partitioned);
  const attempts = headerText(message, 'RECONSUMETIMES');
  return {
    body: 'copy',
    origin: { topic, part: part ?? id?.part ?? null, offset: id?.offset ?? null },
    consumer: headerText(message, 'REAL_SUBSCRIPTION'),
    reason: null,
    attempts: attempts !== null && /^\d{1,9}$/.test(attempts) ? Number(attempts) : null,
  };
}

/** One queue for all the subscriptions of a topic. The id names no segment, but a ledger belongs to only one. */
const v5: Convention = {
  name: 'Pulsar V5',
  recognise(topic) {
    const source = /^topic:\/\/(.+\/.+)-DLQ$/s.exec(topic)?.[1];
    return source === undefined
      ? undefined
      : { role: 'dead', sources: [`topic://${source}`, `persistent://${source}`] };
  },
  read(message) {
    const topic = headerText(message, 'REAL_TOPIC');
    return topic?.startsWith('topic://') ? factsOf(message, topic, undefined, false) : undefined;
  },
  owns: (header) => V5_HEADERS.has(header),
};

/** `<topic>-<subscription>-DLQ`, where both names can hold hyphens, and the topic can be one partition. */
const classic: Convention = {
  name: 'Pulsar classic',
  recognise(topic) {
    const [, namespace, local, suffix] = /^(persistent:\/\/[^/]+\/[^/]+\/)(.+)-(DLQ|RETRY)$/s.exec(topic) ?? [];
    if (local === undefined) return undefined;
    const words = local.split('-');
    const sources = words.map((_, index) => namespace + words.slice(0, index + 1).join('-')).reverse();
    return { role: suffix === 'DLQ' ? 'dead' : 'retry', sources: [...sources.slice(1), ...sources.slice(0, 1)] };
  },
  read(message) {
    const topic = headerText(message, 'REAL_TOPIC');
    if (!topic) return undefined;
    const partition = parsePartition(topic);
    return factsOf(message, partition?.topic ?? topic, partition && String(partition.index), true);
  },
  owns: (header) => CLASSIC_HEADERS.has(header),
};

/**
 * A client gives a message's topic as its partition or its segment. A service that writes the name by hand may leave
 * out the namespace, and then means the queue's own, or else the one that clients assume.
 */
export function sourceNamesOf(text: string, namespace: string): SourceName[] {
  const [, scalable, segment] = /^segment:\/\/(.+)\/[\da-f]{4}-[\da-f]{4}-(\d+)$/s.exec(text) ?? [];
  if (scalable) return [{ topic: `topic://${scalable}`, part: segment }];
  const paths = text.includes('/')
    ? [text]
    : [...new Set([namespace, 'public/default'])].map((one) => `${one}/${text}`);
  const names = text.includes('://') ? [text] : paths.flatMap((path) => [`persistent://${path}`, `topic://${path}`]);
  return names.flatMap((topic) => {
    const partition = parsePartition(topic);
    return partition ? [{ topic: partition.topic, part: String(partition.index) }, { topic }] : [{ topic }];
  });
}

export const letterConventions: readonly Convention[] = [v5, classic];
