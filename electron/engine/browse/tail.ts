import type { ParsedInputOf } from '../../../shared/contract/api.ts';
import type { MessageRow } from '../../../shared/model/message.ts';
import type { TailUpdate } from '../../../shared/model/search.ts';
import { scope, sleep } from '../../async/flow.ts';
import { cursorAt } from '../scan/cursors.ts';
import { Follow } from '../scan/follow.ts';
import { LaneReader } from '../scan/lane-reader.ts';
import type { Workbench } from '../scan/lane-reader.ts';
import { survey } from '../scan/plan.ts';

const UPDATE_EVERY_MS = 100;
const MAX_ROWS_PER_UPDATE = 200;

/** For a person's eyes: it keeps up with the topic, and counts the messages that came too fast to show. */
export async function* tail(
  bench: Workbench,
  input: ParsedInputOf<'messages.tail'>,
  signal: AbortSignal,
): AsyncGenerator<TailUpdate> {
  using running = scope(signal);
  const territory = await survey(bench, input.topic, input, signal);
  const start = input.from ?? (await cursorAt(bench, territory, { kind: 'latest' }, 'after', signal));
  const followed = { territory, cursor: { ...start } };
  const reader = new LaneReader(bench, { criteria: { key: input.key }, shape: 'row' }, { endless: true });
  const follow = new Follow(reader, [followed]);

  let rows: MessageRow[] = [];
  let skipped = 0;
  let next = start;
  const collect = async (): Promise<void> => {
    for await (const hits of follow.hits(running.signal)) {
      const arrived = rows.length + hits.length;
      rows = [...rows, ...hits.slice(-MAX_ROWS_PER_UPDATE).map(({ message }) => message)].slice(-MAX_ROWS_PER_UPDATE);
      skipped += arrived - rows.length;
      next = { ...followed.cursor };
    }
  };
  let ending: { error: unknown } | undefined;
  collect().catch((error: unknown) => (ending = { error }));

  for (let reported: string | null | undefined; ; await sleep(UPDATE_EVERY_MS, signal)) {
    const stale = follow.stale ?? reader.progress.snapshot().stale;
    if (rows.length > 0 || reported !== (stale?.message ?? null)) {
      const update = { rows, skipped, start, next, stale };
      rows = [];
      skipped = 0;
      reported = stale?.message ?? null;
      yield update;
    } else if (ending) {
      throw ending.error;
    }
  }
}
