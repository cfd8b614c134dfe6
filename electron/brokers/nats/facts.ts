import type { Upstream } from '../health.ts';
import type { StreamInfo } from './client/stream.ts';
import { originFacts } from './origins.ts';
import { replicaFacts } from './replicas.ts';

const UNITS = [
  ['d', 86_400e9],
  ['h', 3600e9],
  ['min', 60e9],
  ['s', 1e9],
] as const;

const RETENTIONS = {
  limits: 'limits: kept until a limit is reached',
  interest: 'interest: removed once every consumer has acknowledged',
  workqueue: 'work queue: removed once acknowledged',
};

/** In the largest unit that gives a whole number. */
export function describeDuration(nanoseconds: number): string {
  const [unit, size] = UNITS.find(([, each]) => nanoseconds % each === 0) ?? ['ms', 1e6];
  return `${(nanoseconds / size).toLocaleString('en')} ${unit}`;
}

export function factsOf(info: StreamInfo, upstreams: Upstream[]): [string, string][] {
  const { config, domain } = info;
  const limit = (value: number, unit: string): string | false => value > 0 && `${value.toLocaleString('en')} ${unit}`;
  const limits = [
    config.max_age > 0 && describeDuration(config.max_age),
    limit(config.max_msgs, 'messages'),
    limit(config.max_bytes, 'bytes'),
    limit(config.max_msgs_per_subject, 'per subject'),
  ];
  const transform = config.subject_transform;
  const facts = {
    Subjects: config.subjects?.join(', '),
    'Subject transform': transform && `${transform.src || '>'} is stored as ${transform.dest}`,
    ...Object.fromEntries(originFacts(config, upstreams)),
    Retention: RETENTIONS[config.retention],
    Limits: limits.filter(Boolean).join(', ') || 'none',
    Storage: `${config.storage}, ${config.num_replicas} ${config.num_replicas === 1 ? 'replica' : 'replicas'}`,
    'Duplicate window': config.duplicate_window && describeDuration(config.duplicate_window),
    'Atomic batches': config.allow_atomic ? 'allowed' : 'off',
    'Direct gets': config.allow_direct ? 'allowed' : 'off, so long reads are slower',
    Domain: domain,
    ...Object.fromEntries(replicaFacts(info)),
  };
  return Object.entries(facts).flatMap(([label, value]): [string, string][] => (value ? [[label, value]] : []));
}
