import { WeirError } from '../../../shared/model/errors.ts';
import type { Finding, Mute } from '../../../shared/model/finding.ts';
import type { Store } from '../store/store.ts';

/** Mutes belong to a cluster, whichever connection or process reaches it. */
export interface MuteScope {
  store: Store;
  connection: { cluster: string };
}

type MuteTarget = Omit<Mute, 'until'>;

export function listMutes({ store, connection }: MuteScope): Promise<Mute[]> {
  const sql = `SELECT topic, code, nullif(subject, '') AS subject, until FROM mutes
    WHERE cluster = ? AND (until IS NULL OR until > ?) ORDER BY topic, code, subject`;
  return store.read<Mute>(sql, connection.cluster, Date.now());
}

export async function addMute({ store, connection }: MuteScope, mute: Mute): Promise<Mute> {
  const { topic, code, subject, until } = mute;
  await store.write(
    ['DELETE FROM mutes WHERE until <= ?', Date.now()],
    ['INSERT OR REPLACE INTO mutes VALUES (?, ?, ?, ?, ?)', connection.cluster, topic, code, subject ?? '', until],
  );
  return mute;
}

/** Lifts whichever mutes cover the target. */
export async function liftMute({ store, connection }: MuteScope, { topic, code, subject }: MuteTarget): Promise<void> {
  const sql = `DELETE FROM mutes WHERE cluster = ? AND topic = ? AND code = ? AND subject IN ('', coalesce(?, subject))
    RETURNING code`;
  const lifted = await store.write([sql, connection.cluster, topic, code, subject]);
  if (lifted.length > 0) return;
  throw new WeirError('NOT_FOUND', `${code} is not muted on ${topic}.`, {
    hint: 'List the mutes with `weir doctor mutes`.',
  });
}

export function withMutes(findings: Finding[], mutes: Mute[]): Finding[] {
  const byTopic = Map.groupBy(mutes, ({ topic }) => topic);
  return findings.map((finding) => {
    const covers = ({ code, subject }: Mute): boolean =>
      code === finding.code && (subject ?? finding.subject) === finding.subject;
    return byTopic.get(finding.topic)?.some(covers) ? { ...finding, muted: true } : finding;
  });
}
