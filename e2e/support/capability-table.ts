import { offered } from '../../electron/brokers/adapter.ts';
import type { ClusterCapabilities, Topic } from '../../electron/brokers/adapter.ts';
import type { ClusterCapabilityName } from '../../shared/model/cluster-capabilities.ts';
import type { CapabilityName } from '../../shared/model/topic.ts';

/** One kind of topic, opened on a real server. */
export interface Specimen {
  broker: string;
  kind: string;
  cluster: ClusterCapabilities;
  topic: Topic;
  /** Where dead letters are not kept in a topic of this kind. */
  queue?: Topic;
}

type RowName = CapabilityName | ClusterCapabilityName;

/** In the order of the table. Typed by capability, so that a new one cannot be added without its row. */
const LABELS: Record<RowName, string> = {
  stats: 'Rates and sizes',
  overview: 'Producers and settings',
  health: 'Health, for findings',
  subjects: 'Subject filters on the server',
  schemas: 'Schemas',
  heads: 'Heads of keys',
  keyRouting: 'Where a key lives',
  compaction: 'Compact now',
  positions: 'Consumer positions',
  reset: 'Reset a position',
  pause: 'Pause a consumer',
  checkpoints: 'Client checkpoints',
  subscriptionChanges: 'Create and delete subscriptions',
  deadLetters: 'Dead letters',
  publish: 'Produce and replay',
  transactionalPublish: 'Produce all or none',
  transactions: 'Open transactions',
  transactionAbort: 'Abort a transaction',
  uncommitted: 'Uncommitted messages',
  layoutWatch: 'Layout changes as they happen',
  layoutChanges: 'Split and merge',
  autoScale: 'Auto-scaling',
  readLimits: 'Reads kept below a split',
  migration: 'Migrate to a scalable topic',
  deletion: 'Delete a topic',
  creation: 'Create a topic',
  topicChanges: 'New topics as they appear',
  scratchTopics: 'Probe with a round trip',
  consuming: 'Probe each type of consumer',
  queueNames: 'Dead-letter queues found by name',
  separateQueues: 'Dead letters kept outside topics',
  letterCapture: 'Capture notices of failed messages',
  requests: 'Request and reply',
  advertisedEndpoints: "The cluster's other addresses",
};

function capabilityOf(
  { topic, cluster }: Specimen,
  name: RowName,
): (Topic['capabilities'] & ClusterCapabilities)[RowName] {
  return { ...topic.capabilities, ...cluster }[name];
}

function verdict(capability: { unsupported?: string } | object | undefined): string {
  if (!capability || 'absent' in capability) return '–';
  return 'unsupported' in capability ? 'opt-in' : 'yes';
}

const EXTRAS: Record<string, (specimen: Specimen) => object | undefined> = {
  "Heads from the broker's own index": ({ topic }) => offered(topic, 'heads')?.index,
  'Redrive in place': ({ topic, queue = topic }) => offered(queue, 'deadLetters')?.redrive,
};

function table(headings: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [headings, headings.map(() => '---'), ...rows].map(line).join('\n');
}

/** One row for each reason, with all that it explains. */
function reasonsOf(specimens: Specimen[], names: RowName[]): string[][] {
  const absences = names.flatMap((name) =>
    specimens.flatMap((specimen) => {
      const { kind } = specimen;
      const capability = capabilityOf(specimen, name);
      return 'absent' in capability ? [{ label: LABELS[name], kind, reason: capability.absent }] : [];
    }),
  );
  return [...Map.groupBy(absences, ({ reason }) => reason)].map(([reason, explained]) => {
    const labels = [...Map.groupBy(explained, ({ label }) => label)].map(([label, where]) =>
      where.length === specimens.length ? label : `${label} (${where.map(({ kind }) => kind).join(', ')})`,
    );
    return [labels.join('; '), reason];
  });
}

/** The whole of docs/reference/capabilities.md. */
export function capabilityPage(specimens: Specimen[]): string {
  const names = Object.keys(LABELS) as RowName[];
  const byBroker = Map.groupBy(specimens, ({ broker }) => broker);
  const heading = ({ broker, kind }: Specimen): string =>
    byBroker.get(broker)!.length > 1 ? `${broker} ${kind}` : broker;
  const rows = [
    ...names.map((name) => [LABELS[name], ...specimens.map((specimen) => verdict(capabilityOf(specimen, name)))]),
    ...Object.entries(EXTRAS).map(([label, find]) => [label, ...specimens.map((specimen) => verdict(find(specimen)))]),
  ];
  const sections = [
    '# Capabilities by broker',
    'Every broker can be listed, browsed, searched, tailed and exported. This page has the rest, as the adapters report it for a\n' +
      "new topic on a real server. A topic's settings and the server's version can change it. `opt-in` marks a write that the\n" +
      "broker's makers do not support, which a connection must allow apart from other writes.",
    table(['', ...specimens.map(heading)], rows),
    'The page is generated, and a test fails when it differs from what the adapters say. To write it again:',
    '```sh\nnpx vitest run e2e/capabilities.test.ts --update\n```',
    ...[...byBroker].flatMap(([broker, own]) => [
      `## Absent on ${broker}`,
      table(['What', 'Why'], reasonsOf(own, names)),
    ]),
  ];
  return `${sections.join('\n\n')}\n`;
}
