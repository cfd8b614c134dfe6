import { WeirError } from '../../../shared/model/errors.ts';

const DOMAINS = ['topic', 'persistent', 'non-persistent', 'segment'] as const;
export type TopicDomain = (typeof DOMAINS)[number];

export interface TopicName {
  domain: TopicDomain;
  /** `tenant/namespace`. */
  namespace: string;
  /** For a segment, `topic/descriptor`. */
  local: string;
}

const NAMESPACE = /^(?!\.\.?\/)[-=:.\w]+\/(?!\.\.?$)[-=:.\w]+$/;
const PARTITION = /^(.+)-partition-(0|[1-9]\d*)$/;

export function checkNamespace(namespace: string): string {
  if (NAMESPACE.test(namespace)) return namespace;
  throw new WeirError('INVALID_INPUT', `"${namespace}" is not a namespace`, {
    hint: 'Write it as tenant/namespace, in letters, digits and - _ = : .',
  });
}

/** Accepts `orders`, `tenant/namespace/orders` and full names. The short forms take `defaultDomain`. */
export function parseTopicName(name: string, defaultDomain: TopicDomain = 'topic'): TopicName {
  const match = /^([a-z-]+):\/\/(.*)$/s.exec(name);
  const domain = match ? DOMAINS.find((known) => known === match[1]) : defaultDomain;
  const path = match?.[2] ?? (name.includes('/') ? name : `public/default/${name}`);
  const [tenant, namespace, ...rest] = path.split('/');
  const local = rest.join('/');
  if (!domain || !local.trim() || !NAMESPACE.test(`${tenant}/${namespace}`)) {
    throw new WeirError('INVALID_INPUT', `"${name}" is not a topic name`, {
      hint: 'Write it as topic://tenant/namespace/name, or persistent://tenant/namespace/name for a classic topic.',
    });
  }
  return { domain, namespace: `${tenant}/${namespace}`, local };
}

export function formatTopicName({ domain, namespace, local }: TopicName): string {
  return `${domain}://${namespace}/${local}`;
}

export function isClassic(topic: string): boolean {
  return parseTopicName(topic).domain.endsWith('persistent');
}

/** The broker stores nothing of such a topic: every id is 0:0, and nothing is acknowledged or delivered again. */
export function isNonPersistent(topic: string): boolean {
  return topic.startsWith('non-persistent://');
}

export function partitionName(topic: string, index: number): string {
  return `${topic}-partition-${index}`;
}

/** The partitioned topic and the index, if this is a partition's name. */
export function parsePartition(topic: string): { topic: string; index: number } | undefined {
  const match = PARTITION.exec(topic);
  return match ? { topic: match[1]!, index: Number(match[2]) } : undefined;
}

export function segmentName(topic: string, id: number, range: { start: number; end: number }): string {
  const { namespace, local } = parseTopicName(topic);
  const [start, end] = [range.start, range.end].map((hash) => hash.toString(16).padStart(4, '0'));
  return `segment://${namespace}/${local}/${start}-${end}-${id}`;
}

export function isSegment(topic: string): boolean {
  return topic.startsWith('segment://');
}

/** The inverse of `segmentName`. */
export function parseSegment(segment: string): { topic: string; id: number } {
  const topic = segment.slice(0, segment.lastIndexOf('/')).replace('segment://', 'topic://');
  return { topic, id: Number(segment.slice(segment.lastIndexOf('-') + 1)) };
}
