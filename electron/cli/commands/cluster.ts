import type { Command } from 'commander';
import type { ClusterRelation } from '../../../shared/model/cluster.ts';
import type { Invocation } from '../invocation.ts';
import { note, printJson } from '../terminal.ts';

const RELATIONS: Record<ClusterRelation, string> = {
  same: 'yes',
  likely: 'probably',
  uncertain: 'not known',
  other: 'no',
};

const ANSWERS = [
  {
    verb: 'assign',
    relation: 'same',
    says: 'is this cluster, so that its journal, restore points, audit log, mutes and notes apply',
  },
  { verb: 'separate', relation: 'other', says: 'is another cluster, so that nothing of it applies here' },
] as const;

export function addClusterCommands(program: Command, run: Invocation): void {
  const { api, signal } = run;
  const cluster = program.command('cluster').description('see and settle which cluster a connection reaches');

  cluster
    .command('show', { isDefault: true })
    .description("print what the broker says it is, and the store's records that are or may be this cluster")
    .action(async () => {
      const report = await api.call('clusters.get', { connection: await run.connection() }, signal);
      if (run.options.json) return printJson([report]);
      if (report.traits === null) note('The broker does not answer, so the records are chosen by address.');
      for (const [label, value] of Object.entries(report.traits ?? {})) note(`${label}: ${value || 'none'}`);
      await run.list(
        report.records,
        {
          RECORD: ({ id }) => id,
          'THIS CLUSTER': ({ relation }) => RELATIONS[relation],
          CONNECTIONS: ({ connections }) => connections.join(', ') || '(not recorded)',
          ADDRESSES: ({ addresses }) => addresses.join(' '),
        },
        'The store has no record of this cluster.',
      );
    });

  for (const { verb, relation, says } of ANSWERS) {
    cluster
      .command(verb)
      .description(`say that a record ${says}`)
      .argument('<record>', 'its id, as `weir cluster` lists it')
      .option('--topic <topic>', 'a topic of this cluster, by which Weir will know it again')
      .action(async (record: string, { topic }: { topic?: string }) => {
        await api.call('clusters.answer', { connection: await run.connection(), record, relation, topic }, signal);
        await run.done({ record, relation }, `${record} is ${relation === 'same' ? 'this' : 'another'} cluster.`);
      });
  }
}
