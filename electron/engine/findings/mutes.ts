import { WeirError } from '../../../shared/model/errors.ts';
import type { Finding, Mute } from '../../../shared/model/finding.ts';
import type { Connection } from '../connections/connection.ts';
import type { Store } from '../store/store.ts';

/** Mutes belong to a cluster, whichever connection or process reaches it. */
export interface MuteScope {
  store: Store;
  connection: Pick<Connection, 'identity'>;
}

type MuteTarget = Omit<Mute, 'until'>;

export async function listMutes({ store, connection }: MuteScope): Promise<Mute[]> {
  return (await store.mutes.isEmpty()) ? [] : store.mutes.list(await connection.identity.probable(null));
}

export async function addMute({ store, connection }: MuteScope, mute: Mute): Promise<Mute> {
  const { identity } = connection;
  await store.mutes.add((await identity.register(await identity.evidence(mute.topic))).probable, mute);
  return mute;
}

/** Lifts whichever mutes cover the target. */
export async function liftMute({ store, connection }: MuteScope, target: MuteTarget): Promise<void> {
  if (await store.mutes.lift(await connection.identity.probable(null), target)) return;
  throw new WeirError('NOT_FOUND', `${target.code} is not muted on ${target.topic}.`, {
    remedy: { kind: 'list', what: 'mutes' },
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
