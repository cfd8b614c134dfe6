import { z } from 'zod';
import { WeirError } from '../../../shared/model/errors.ts';
import type { Cursor } from '../../../shared/model/message.ts';
import type { Connection } from '../connections/connection.ts';
import { isLoopbackAddress } from '../connections/identity/address.ts';
import { clusterInDoubt } from '../connections/identity/cluster-match.ts';
import { isAtAddress } from '../connections/identity/relate.ts';
import { describeNewTopic } from '../connections/topic-identity.ts';
import type { IdentifiedTopic } from '../connections/topic-identity.ts';
import type { Store } from '../store/store.ts';
import type { AuditRow } from '../store/tables/audit.ts';

const AUDIT_ENTRIES_SEARCHED = 10_000;
/** How far the broker's clock may be ahead of the one that dated an audit entry. */
const CLOCK_SKEW_MS = 5 * 60_000;

const savedPositions = z.object({
  subscription: z.string(),
  cuts: z.record(z.string(), z.string()),
  approximate: z.string().nullish(),
});

/** Where a subscription stood before a change, as the audit log has it. */
export interface RestorePoint {
  at: string;
  title: string;
  cuts: Cursor;
  warnings: string[];
  /** Nothing shows that it was saved on this cluster and topic, so the operator must confirm it. */
  isUnproved: boolean;
}

type SavedEntry = AuditRow & { saved: z.infer<typeof savedPositions> };

/** The newest, or that of `job`. Throws CLUSTER_UNCERTAIN if it was saved for what may or may not be this cluster. */
export async function findRestorePoint(
  store: Store,
  { identity: cluster, profile }: Connection,
  { topic, identity }: IdentifiedTopic,
  { subscription, job }: { subscription: string; job?: string | undefined },
  signal: AbortSignal,
): Promise<RestorePoint> {
  const { name } = topic.summary;
  const evidence = await cluster.observe(name, signal);
  const { certain, inDoubt, related } = await cluster.match(evidence, signal);
  const doubts = new Map(inDoubt.map((doubt) => [doubt.record.id, doubt]));
  const rows = await store.audit.list({
    clusters: [...certain, ...doubts.keys()],
    topic: name,
    job,
    limit: AUDIT_ENTRIES_SEARCHED,
  });
  const entries = rows.flatMap((row): SavedEntry[] => {
    const saved = savedPositions.safeParse(row.data.before).data;
    return saved?.subscription === subscription ? [{ ...row, saved }] : [];
  });
  const own = entries.find(({ clusterId }) => !doubts.has(clusterId));

  const warnings = new Set<string>();
  let namesake: SavedEntry | undefined;
  for (const entry of own ? entries.slice(0, entries.indexOf(own)) : entries) {
    const { record, mayShareTopic } = doubts.get(entry.clusterId)!;
    const isFromHere = isAtAddress(record, cluster.address) || entry.connection === profile.name;
    if (!mayShareTopic) {
      if (isFromHere) namesake ??= entry;
    } else if (own && !isFromHere) {
      warnings.add(
        `A later position of "${subscription}" was saved at ${entry.cluster}, which is taken for another cluster. ` +
          `If it is this one, first assign its record, ${record.id}, to this cluster.`,
      );
    } else {
      throw clusterInDoubt(record, profile.name, name, `a position of "${subscription}" at ${entry.at}`);
    }
  }

  if (!own) {
    const hint = namesake
      ? `The one from ${namesake.at} is for another topic of that name: this is a new topic, or the connection reached another cluster then.`
      : 'It has those from before each reset, skip and restore that was made with this store.';
    throw new WeirError('NOT_FOUND', `The audit log has no earlier position of "${subscription}" on ${name}.`, {
      hint,
    });
  }
  const { at, title, topicInstance, saved } = own;
  // A position that was saved without an instance still cannot be of a topic that was created later.
  const createdAt = typeof evidence.fingerprint === 'object' ? evidence.fingerprint.createdAt : null;
  const createdLaterMs = topicInstance === null && createdAt !== null ? createdAt - Date.parse(at) : 0;
  if (createdLaterMs > CLOCK_SKEW_MS || identity.replaces(topicInstance)) {
    throw new WeirError('NOT_FOUND', describeNewTopic(name, `the position was saved at ${at}`), {
      hint: 'That position means nothing in the new topic. Reset to a time or a message instead.',
    });
  }
  if (createdLaterMs > 0) {
    warnings.add(
      `${name} is probably a new topic: by the broker's clock it was created ${Math.ceil(createdLaterMs / 1000)} s after ` +
        'the position was saved. Unless that clock is so far ahead, the position means nothing in it.',
    );
  } else if (topicInstance === null || identity.instance === null) {
    const cause = identity.unknown ?? 'The audit log does not say which topic that was.';
    warnings.add(`Weir cannot tell whether the position was saved on an earlier topic of this name. ${cause}`);
  }
  const isLegacy = related.some(({ record }) => record.id === own.clusterId && record.isLegacy);
  const isKnownByPortAlone = isLegacy && createdAt === null && isLoopbackAddress(own.cluster);
  if (isKnownByPortAlone) {
    warnings.add(
      `An earlier version of Weir saved this position at ${own.cluster}, and a local port can lead to any cluster. ` +
        'Confirm only if it led to this one then.',
    );
  }
  if (saved.approximate) {
    warnings.add(
      `The saved position is approximate, so some messages may come twice or not at all. ${saved.approximate}`,
    );
  }
  return { at, title, cuts: saved.cuts, warnings: [...warnings], isUnproved: isKnownByPortAlone || createdLaterMs > 0 };
}
