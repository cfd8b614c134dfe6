import type { Part } from '../../../shared/model/topic.ts';
import { everyCapability, ONE_LOG } from '../adapter.ts';
import type { Capabilities, PartLog, Topic } from '../adapter.ts';
import { plainPart } from '../plain-part.ts';
import type { RateMeter } from '../rate-meter.ts';
import type { SqlStream } from './catalog.ts';
import type { Database } from './client/database.ts';
import { letterLog, sqlDeadLetters } from './dead-letters.ts';
import { floorOf } from './floor.ts';
import { PART, sqlHealth, sqlPositions, sqlStats } from './groups.ts';
import { sqlHeads } from './heads.ts';
import { ViewLog } from './log.ts';
import { summaryOf } from './names.ts';
import type { Named } from './names.ts';
import { sqlPublish } from './publish.ts';
import { sqlTransactions } from './transactions.ts';
import { MAX_ID, wholeLog } from './view.ts';
import type { StreamView } from './view.ts';
import { SQLSTREAMS_VOCABULARY } from './vocabulary.ts';

export interface SqlTopicContext {
  reader: Database;
  writer: Database;
  rates: RateMeter;
}

function streamCapabilities(log: StreamView, { writer, rates }: SqlTopicContext): Capabilities {
  return {
    ...everyCapability('sqlstreams has nothing of this kind.'),
    ...ONE_LOG,
    schemas: { absent: 'A message states the number of its schema version, and the library keeps no schemas.' },
    transactionalPublish: { absent: 'A transaction that stayed open would hold back every consumer on the server.' },
    deletion: { absent: "A stream's tables are the library's to drop." },
    subscriptionChanges: { absent: 'A group is declared by its consumer, in Go.' },
    migration: { absent: 'The library migrates its own tables.' },
    compaction: { absent: 'A head moves as its message is produced, and compaction deletes nothing.' },
    overview: { absent: "Producers leave no trace in the tables. The stream's settings are shown with its log." },
    reset: {
      absent:
        'The library cannot move a cursor, and editing one races with consumers. A new group reads the history again.',
    },
    checkpoints: { absent: 'Every position is kept in the tables, and none by a client.' },
    transactionAbort: {
      absent:
        'The transaction belongs to another session: end it there, or with pg_terminate_backend. A pid is used again, so find the session by its backend_xid in pg_stat_activity.',
    },
    uncommitted: { absent: 'PostgreSQL shows no uncommitted rows. They appear only as missing ids.' },
    subjects: { absent: 'Routing keys have no index. Filter on them with a condition on subject.' },
    pause: { absent: 'A group stops when its consumers do.' },
    health: sqlHealth(log),
    stats: sqlStats(log, rates),
    heads: sqlHeads(log),
    positions: sqlPositions(log, rates),
    transactions: sqlTransactions(log),
    deadLetters: sqlDeadLetters(log, writer, undefined),
    publish:
      log.stream.summary.kind === 'system'
        ? { absent: 'The library keeps this stream for itself.' }
        : sqlPublish(writer, log.stream),
  };
}

function toPart({ generation, id, version, partitionSize, retentionMs, logMode }: SqlStream, instance: string): Part {
  const hours = (retentionMs / 3_600_000).toLocaleString('en', { maximumSignificantDigits: 4 });
  return plainPart({
    id: PART,
    instance,
    facts: [
      ['Layout', generation.title],
      ['Table', `${generation.perStream.log}_${id}`],
      ['Schema version', version ?? 'by message'],
      ['Ids in a partition', BigInt(partitionSize).toLocaleString('en')],
      ['Retention', retentionMs === 0 ? 'for ever' : `${hours} h`],
      ['Delivery log', logMode],
    ],
  });
}

export function toTopic(context: SqlTopicContext, named: Named): Topic {
  const { stream, group } = named;
  const summary = summaryOf(named);
  const view = wholeLog(context.reader, stream);
  const logs = new Map<string | undefined, PartLog>();
  return {
    summary,
    partNoun: 'log',
    vocabulary: SQLSTREAMS_VOCABULARY,
    onePart: true,
    blockFormat: 'sqlstreams',
    capabilities: group
      ? {
          ...everyCapability(`These are the dead letters of one group. Open ${stream.summary.name} for that.`),
          deadLetters: sqlDeadLetters(view, context.writer, group),
        }
      : streamCapabilities(view, context),
    async layout(signal) {
      const { instance } = await floorOf(view, signal);
      return { topic: summary.name, epoch: 0, parts: [toPart(stream, instance)] };
    },
    log({ instance }) {
      const own = { ...view, instance };
      const log = logs.get(instance) ?? (group ? letterLog(own, group) : new ViewLog(own));
      logs.set(instance, log);
      return log;
    },
    parseId: (text) =>
      /^\d{1,19}$/.test(text) && BigInt(text) < MAX_ID ? { part: PART, offset: String(BigInt(text)) } : undefined,
  };
}
