import { WeirError } from '../../../../shared/model/errors.ts';
import type { TopicKind } from '../../../../shared/model/management.ts';
import { scalablePath } from '../../../pulsar-client/core/admin-paths.ts';
import type { PulsarSession } from '../../../pulsar-client/core/session.ts';
import { formatTopicName, parsePartition, parseTopicName } from '../../../pulsar-client/core/topic-name.ts';
import type { NewTopic, TopicCreation } from '../../management.ts';
import { listTopics } from '../catalog.ts';

const MAX_PARTS = 1024;

const KINDS: TopicKind[] = [
  { kind: 'scalable', partNoun: 'segment', description: 'Its segments split and merge with the load.' },
  { kind: 'partitioned', partNoun: 'partition', description: 'A classic topic with a fixed number of partitions.' },
  { kind: 'plain', partNoun: null, description: 'A classic topic that is one log.' },
];

function invalid(message: string, hint?: string): WeirError {
  return new WeirError('INVALID_INPUT', message, { hint });
}

function resolve(wanted: Parameters<TopicCreation['prepare']>[0], kinds: TopicKind[]): NewTopic {
  const { parts = 1 } = wanted;
  const classicKind = wanted.parts === undefined ? 'plain' : 'partitioned';
  const isClassic = wanted.name.startsWith('persistent://') || kinds[0]?.kind !== 'scalable';
  const kind = wanted.kind ?? (isClassic && !wanted.name.startsWith('topic://') ? classicKind : 'scalable');
  if (!kinds.some((known) => known.kind === kind)) {
    throw invalid(`This broker has no ${kind} topics.`, `It has ${kinds.map((known) => known.kind).join(', ')}.`);
  }
  const domain = kind === 'scalable' ? 'topic' : 'persistent';
  const parsed = parseTopicName(wanted.name, domain);
  if (parsed.domain !== domain) throw invalid(`The name of a ${kind} topic starts with ${domain}://.`);
  if (/[/\p{Cc}]|^\s|\s$/u.test(parsed.local)) {
    throw invalid(`"${parsed.local}" has a slash, a control character, or a space at one end.`);
  }
  if (parsePartition(parsed.local)) throw invalid(`"${parsed.local}" is how Pulsar names a partition.`);
  if (kind === 'plain' && parts > 1) throw invalid('A plain topic has one part.', 'Make it partitioned.');
  if (parts > MAX_PARTS) throw invalid(`Weir creates at most ${MAX_PARTS.toLocaleString('en')} parts at once.`);
  const name = formatTopicName(parsed);
  // Throws for a name that the broker would create and then be unable to manage or delete.
  if (kind === 'scalable') scalablePath(name);
  return { name, kind, parts };
}

export function topicCreation(session: PulsarSession): TopicCreation {
  const kinds = async (signal: AbortSignal): Promise<TopicKind[]> =>
    (await session.connect(signal)).supportsScalableTopics ? KINDS : KINDS.slice(1);
  return {
    kinds,
    async prepare(wanted, signal) {
      // It refuses with the reason that the cluster has none.
      if (wanted.kind === 'scalable' || wanted.name.startsWith('topic://')) await session.scalableConnection(signal);
      const topic = resolve(wanted, await kinds(signal));
      const { namespace, local } = parseTopicName(topic.name);
      if (
        // A role may create topics without the right to list namespaces. Listing the topics below meets any other fault.
        !(await session.admin.namespaces(namespace.split('/')[0]!, signal).catch(() => [namespace])).includes(namespace)
      ) {
        throw new WeirError('NAMESPACE_NOT_FOUND', `The namespace ${namespace} does not exist.`);
      }
      // The broker would let a scalable and a classic topic share a name, and with it their schemas and clients.
      const rival = (await listTopics(session, namespace, signal)).find(({ shortName }) => shortName === local);
      if (rival) throw new WeirError('ALREADY_EXISTS', `The topic ${rival.name} exists already.`);
      return topic;
    },
    create: ({ name, kind, parts }, signal) =>
      kind === 'scalable'
        ? session.admin.createScalableTopic(name, { segments: parts, signal })
        : session.admin.createClassicTopic(name, { partitions: kind === 'partitioned' ? parts : 0, signal }),
  };
}
