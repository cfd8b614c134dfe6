import { WeirError } from '../../../shared/model/errors.ts';
import type { TopicSummary } from '../../../shared/model/topic.ts';
import { checkStream, findCandidates, listStreams, recognise } from './catalog.ts';
import type { SchemaCandidate, Installation, SqlStream } from './catalog.ts';
import type { Database } from './client/database.ts';
import { identifier, isStorable, sql } from './client/sql.ts';

/** A group's dead letters are named like `shop.orders:dead:billing`. */
const QUEUE_INFIX = ':dead:';

export interface GroupName {
  id: string;
  name: string;
}

/** A stream, or with `group` the dead letters of one of its groups. */
export interface Named {
  stream: SqlStream;
  group?: GroupName;
}

export function summaryOf({ stream: { summary }, group }: Named): TopicSummary {
  if (!group) return summary;
  const suffix = QUEUE_INFIX + group.name;
  return { ...summary, name: summary.name + suffix, shortName: summary.shortName + suffix, kind: 'dead letters' };
}

export function listGroups(
  db: Database,
  { schema, generation: { shared, columns } }: Installation,
  signal: AbortSignal,
  streamId?: string,
): Promise<(GroupName & { streamId: string })[]> {
  const owner = identifier(columns.streamId);
  return db.query(
    sql`SELECT id::text, name, ${owner}::text AS "streamId" FROM ${identifier(schema, shared.groups)}
        WHERE ${streamId === undefined ? sql`true` : sql`${owner} = ${streamId}`} ORDER BY name`,
    signal,
  );
}

async function findIn(
  db: Database,
  candidate: SchemaCandidate,
  shortName: string,
  signal: AbortSignal,
): Promise<Named[]> {
  const streams = await listStreams(db, await recognise(db, candidate, signal), signal, shortName);
  const exact = streams.find(({ summary, name, version }) =>
    [summary.shortName, version && `${name}@v${version}`].includes(shortName),
  );
  if (exact) return [{ stream: exact }];
  for (const stream of streams.filter(({ summary }) => shortName.startsWith(summary.shortName + QUEUE_INFIX))) {
    const groups = await listGroups(db, stream, signal, stream.id);
    const group = groups.find((each) => summaryOf({ stream, group: each }).shortName === shortName);
    if (group) return [{ stream, group }];
  }
  // Vulkan may have the name only under later versions.
  return streams.filter(({ name }) => name === shortName).map((stream) => ({ stream }));
}

/** Schemas and streams can both have dots in their names, so a name is looked up and never split. */
async function findAll(db: Database, name: string, signal: AbortSignal): Promise<Named[]> {
  const candidates = await findCandidates(db, signal);
  const found: Named[] = [];
  for (const candidate of candidates.filter(({ schema }) =>
    [`${schema}.`, `${schema}/`].some((start) => name.startsWith(start)),
  )) {
    found.push(...(await findIn(db, candidate, name.slice(candidate.schema.length + 1), signal)));
  }
  if (found.length > 0) return found;
  const refusals: unknown[] = [];
  for (const candidate of candidates) {
    try {
      found.push(...(await findIn(db, candidate, name, signal)));
    } catch (error) {
      if (!(error instanceof WeirError) || !['UNSUPPORTED', 'NOT_ALLOWED'].includes(error.code)) throw error;
      refusals.push(error);
    }
  }
  if (refusals.length > 0 && refusals.length === candidates.length) throw refusals[0];
  return found;
}

/** Takes a full or a short name. */
export async function resolveName(db: Database, name: string, signal: AbortSignal): Promise<Named> {
  const [match, ...others] = isStorable(name) ? await findAll(db, name, signal) : [];
  if (!match) {
    throw new WeirError('TOPIC_NOT_FOUND', `No stream is named "${name}".`, {
      remedy: { kind: 'list', what: 'streams' },
    });
  }
  if (others.length > 0) {
    const names = [match, ...others].slice(0, 10).map((each) => summaryOf(each).name);
    throw new WeirError('AMBIGUOUS_TOPIC', `${others.length + 1} streams are named "${name}": ${names.join(', ')}.`, {
      hint: 'Give the full name.',
    });
  }
  await checkStream(db, match.stream, signal);
  return match;
}
