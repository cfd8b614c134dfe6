import type { Connection } from '../../connections/connection.ts';
import { describeNewTopic } from '../../connections/topic-identity.ts';
import type { Letter } from '../letter.ts';
import { letterCount } from './preview.ts';
import type { ReplayPlan } from './replay-plan.ts';

/**
 * Names the letters that are skipped as replayed, though their copies went with a target that has since been deleted.
 * They are not sent again unasked, since the old topic's consumers may have handled them.
 */
export async function newTargetWarnings(
  { skipped }: ReplayPlan,
  connection: Connection,
  signal: AbortSignal,
): Promise<string[]> {
  if (skipped.size === 0) return [];
  const cluster = await connection.identity.match(await connection.identity.evidence(null, signal), signal);
  const sentTo = ({ journalState }: Letter): string | undefined => {
    const { state, target } = journalState?.outcome ?? {};
    return state === 'sent' && target?.instance && cluster.isNamedBy(target) ? target.topic : undefined;
  };
  const warnings: string[] = [];
  for (const [name, letters] of Map.groupBy(skipped.keys(), sentTo)) {
    if (name === undefined) continue;
    const identity = await connection.topics.identityOf(name, signal);
    const lost = letters.filter(({ journalState }) => identity.replaces(journalState?.outcome?.target?.instance));
    if (lost.length === 0) continue;
    const fact = describeNewTopic(name, `the replay of ${letterCount(lost.length)}`);
    warnings.push(`${fact} The new one has no copies, and gets them only if you ask to send them again.`);
  }
  return warnings;
}
