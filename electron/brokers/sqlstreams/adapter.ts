import type { ServerInfo } from '../../../shared/model/connection.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { TopicSummary } from '../../../shared/model/topic.ts';
import { formatAddress } from '../../net/dialer.ts';
import type { Adapter, Broker, ClusterCapabilities, ConnectionCheck } from '../adapter.ts';
import { RateMeter } from '../rate-meter.ts';
import { reachChecks } from '../reach-checks.ts';
import { findCandidates, listStreams, recognise } from './catalog.ts';
import type { SqlStream } from './catalog.ts';
import { Database } from './client/database.ts';
import { sql } from './client/sql.ts';
import { targetOf } from './client/url.ts';
import { sqlIdentification } from './identity.ts';
import { listGroups, resolveName, summaryOf } from './names.ts';
import { toTopic } from './topic.ts';

const SECURITY = {
  full: 'over TLS',
  ca: "over TLS, with the certificate's host name unchecked",
  none: 'over TLS, with the certificate unchecked',
};

async function serverOf(db: Database, signal: AbortSignal): Promise<ServerInfo> {
  const { version } = await db.row<ServerInfo>(
    sql`SELECT split_part(current_setting('server_version'), ' ', 1) AS version`,
    signal,
  );
  return { product: 'PostgreSQL', version };
}

/** Leaves out the library's own, which still open by name. */
async function streamsOf(db: Database, schema: string, signal: AbortSignal): Promise<SqlStream[]> {
  const candidate = (await findCandidates(db, signal)).find((each) => each.schema === schema);
  if (!candidate) throw new WeirError('NAMESPACE_NOT_FOUND', `No schema "${schema}" has the tables of sqlstreams.`);
  const streams = await listStreams(db, await recognise(db, candidate, signal), signal);
  return streams.filter(({ summary }) => summary.kind !== 'system');
}

function checksOf(db: Database): ConnectionCheck[] {
  const { target, network } = db.route;
  return [
    ...reachChecks([{ ...target, tls: false }], network.dialer),
    {
      name: 'Sign in',
      async run(signal) {
        const verified = await db.withSession((session) => session.verified, signal);
        const { version } = await serverOf(db, signal);
        return `PostgreSQL ${version}, as ${target.user}, ${verified ? SECURITY[verified] : 'without TLS'}.`;
      },
    },
    {
      name: 'Recognise the tables',
      withoutIt: 'Those streams cannot be read.',
      async run(signal) {
        const found: string[] = [];
        for (const candidate of await findCandidates(db, signal)) {
          const installation = await recognise(db, candidate, signal);
          await listStreams(db, installation, signal);
          found.push(`${installation.generation.title} in ${installation.schema}`);
        }
        if (found.length > 0) return `${found.join(', ')}.`;
        throw new WeirError('NOT_FOUND', `The database "${target.database}" has no tables of sqlstreams or Vulkan.`, {
          hint: 'Name the database at the end of the URL.',
        });
      },
    },
    {
      name: 'See open transactions',
      withoutIt: 'Reading still works.',
      async run(signal) {
        const { may, isStandby } = await db.row<{ may: boolean; isStandby: boolean }>(
          sql`SELECT pg_has_role('pg_read_all_stats', 'USAGE') AS may, pg_is_in_recovery() AS "isStandby"`,
          signal,
        );
        if (isStandby)
          throw new WeirError(
            'UNSUPPORTED',
            "This server is a standby, so the primary's are hidden, and it takes no writes.",
          );
        if (may) return 'Those of every role.';
        throw new WeirError(
          'NOT_ALLOWED',
          `The role "${target.user}" lacks pg_read_all_stats, so other roles' transactions are named without their state and age.`,
        );
      },
    },
  ];
}

async function listQueues(db: Database, schema: string, signal: AbortSignal): Promise<TopicSummary[]> {
  const streams = await streamsOf(db, schema, signal);
  const groups = Map.groupBy(streams[0] ? await listGroups(db, streams[0], signal) : [], ({ streamId }) => streamId);
  return streams.flatMap((stream) => (groups.get(stream.id) ?? []).map((group) => summaryOf({ stream, group })));
}

function capabilitiesOf(db: Database): ClusterCapabilities {
  const noTables = {
    absent: "A stream is a set of tables that your service's sqlstreams library creates. Weir creates none.",
  };
  return {
    creation: noTables,
    scratchTopics: noTables,
    consuming: { absent: "Consumer groups run in your service's sqlstreams library. Weir runs none." },
    topicChanges: { absent: 'PostgreSQL does not announce new or dropped streams, so Weir polls for them.' },
    advertisedEndpoints: { absent: 'PostgreSQL tells its clients of no other address.' },
    queueNames: { absent: 'Every consumer group has its own dead letters, so none need be recognised by name.' },
    separateQueues: { list: (schema, signal) => listQueues(db, schema, signal) },
    letterCapture: { absent: 'sqlstreams keeps every failed delivery in a table already.' },
    requests: { absent: 'sqlstreams has no request-reply.' },
  };
}

export const broker: Broker = {
  addressOf(profile) {
    const target = targetOf(profile);
    return `postgres://${formatAddress(target).toLowerCase()}/${encodeURIComponent(target.database)}`;
  },

  endpointsOf(profile) {
    const { host, port } = targetOf(profile);
    return [{ host, port }];
  },

  open(profile, network): Adapter {
    const route = { target: targetOf(profile), tls: profile.tls, network };
    const [reader, writer] = [new Database(route, false), new Database(route, true)];
    const context = { reader, writer, rates: new RateMeter() };
    const capabilities = capabilitiesOf(reader);
    return {
      wellKnownNamespaces: ['sqlstreams'],
      connect: async (signal) => ({ server: await serverOf(reader, signal), lost: reader.lost }),
      identification: sqlIdentification(reader, (named) => toTopic(context, named)),
      checks: () => checksOf(reader),
      listNamespaces: async (signal) => (await findCandidates(reader, signal)).map(({ schema }) => schema),
      listTopics: async (schema, signal) => (await streamsOf(reader, schema, signal)).map(({ summary }) => summary),
      capabilities: () => Promise.resolve(capabilities),
      isFullName: () => true,
      openTopic: async (name, signal) => toTopic(context, await resolveName(reader, name, signal)),
      close() {
        reader.close();
        writer.close();
        return Promise.resolve();
      },
    };
  },
};
