import type { KeptEdit } from '../../../shared/model/dead-letter.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import { engine } from '../../state/engine.ts';
import { announceChange, useChangesMade } from '../../state/jobs.ts';
import { useCall } from '../../state/tasks.ts';

/** By position. `edits` is undefined until they have been read. */
export function useKeptEdits(setId: string): {
  edits: Map<string, KeptEdit> | undefined;
  failure?: Failure | undefined;
} {
  const revision = useChangesMade((state) => state.revision);
  const { value, failure } = useCall('letters.edits', { setId }, revision);
  return { edits: value && new Map(value.map((edit) => [edit.position, edit])), failure };
}

export async function keepEdit(setId: string, position: string, text: string): Promise<string[]> {
  const { warnings } = await engine.call('letters.keepEdit', { setId, position, text });
  announceChange();
  return warnings;
}

export async function dropEdit(setId: string, position: string): Promise<void> {
  await engine.call('letters.dropEdits', { setId, choice: { positions: [position] } });
  announceChange();
}
