import { startPostgres } from '../servers/postgres.ts';
import { Installation, openSql } from '../witnesses/sqlstreams.ts';
import { timeProcess } from './harness.ts';
import type { Measurement, ProcessRun } from './harness.ts';
import { checked, race, weir } from './peers.ts';

const MESSAGES = 1_000_000;
const PARTITION_SIZE = 250_000;
const MATCHES = 10;
const ROUNDS = 5;
const MAX_MEGABYTES = 300;

export default async function* sqlstreamsBenchmark(): AsyncGenerator<Measurement> {
  await using server = await startPostgres();
  await using sql = await openSql(server.url);
  const stream = await (await Installation.create(sql, 'released')).stream({ partitionSize: PARTITION_SIZE });
  for (let from = PARTITION_SIZE; from <= MESSAGES; from += PARTITION_SIZE)
    await stream.addPartition(from, from + PARTITION_SIZE);
  await stream.generate(MESSAGES, MESSAGES / MATCHES);
  await sql.run(`VACUUM ANALYZE ${stream.log}`);

  // With the server's default settings, so that it has parallel workers.
  async function oneQuery(): Promise<ProcessRun> {
    const [psql, ...args] = server.psqlCommand;
    const query = `SELECT * FROM ${stream.log} WHERE payload::text LIKE '%needle%' OR message_key LIKE '%needle%' ORDER BY id`;
    const run = await timeProcess(psql, [...args, '-c', query]);
    return checked(run, 'psql', run.lines, MATCHES);
  }
  const { ours, psql } = await race(ROUNDS, {
    ours: () => weir(['read', stream.name, '--contains', 'needle'], MATCHES, ['-c', server.url]),
    psql: oneQuery,
  });
  const peer = { name: 'psql, one query', value: psql.seconds };
  yield {
    measure: 'sqlstreams text search, 1,000,000',
    unit: 's',
    ours: ours.seconds,
    peer,
    aim: { ratioAtMost: 1.5 },
  };
  yield { measure: 'Its peak memory', unit: 'MB', ours: ours.peakMegabytes, aim: { atMost: MAX_MEGABYTES } };
}
