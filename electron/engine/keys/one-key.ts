import type { ParsedInputOf, ResultOf } from '../../../shared/contract/api.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { KeyHistory } from '../../../shared/model/keys.ts';
import type { Message } from '../../../shared/model/message.ts';
import { withTicks } from '../../async/flow.ts';
import type { Territory } from '../scan/cursors.ts';
import { LaneReader } from '../scan/lane-reader.ts';
import type { Workbench } from '../scan/lane-reader.ts';
import { Merge } from '../scan/merge.ts';
import { planRange } from '../scan/plan.ts';
import type { Hit } from '../scan/task.ts';
import { caveatsOf, surveyHeads } from './territory.ts';

const PROGRESS_EVERY_MS = 250;
/** About how far back a key that was written recently lies. */
const FIRST_LOOK_MESSAGES = 1000;

type Input = ParsedInputOf<'key.messages'>;

function bytesOf({ key }: Input): Buffer {
  return typeof key === 'string' ? Buffer.from(key) : Buffer.from(key.base64, 'base64');
}

/** Reads only the key's lineage, a child before its parents, and no further back than `limit` takes. */
async function* readBack(
  bench: Workbench,
  territory: Territory,
  input: Input,
  signal: AbortSignal,
): AsyncGenerator<KeyHistory> {
  const { lanes, notAfter } = await planRange(bench, [territory], { to: input.at }, signal);
  const selection = { criteria: {}, rawKey: bytesOf(input).toString('latin1'), notAfter, shape: 'picked' as const };
  const reader = new LaneReader(bench, selection, {
    expected: input.limit === undefined ? undefined : FIRST_LOOK_MESSAGES,
  });
  const merge = new Merge(reader, lanes, 'backward');
  const { parts } = territory.layout;
  const lineage = parts.filter(territory.includes(territory.layout)).map(({ id }) => id);
  const update = (hits: Hit<'picked'>[] = []): KeyHistory => {
    const messages = hits.map(({ message }) => JSON.parse(message.json) as Message);
    const tombstones = messages.filter((_, index) => hits[index]?.message.deletes).map(({ position }) => position);
    return { messages, tombstones, progress: reader.progress.snapshot(), lineage, partCount: parts.length };
  };
  const options = { limit: input.limit ?? Infinity, estimate: true };
  for await (const hits of withTicks((reading) => merge.hits(reading, options), PROGRESS_EVERY_MS, signal)) {
    if (hits?.length !== 0) yield update(hits);
  }
  yield update();
}

export async function* keyMessages(bench: Workbench, input: Input, signal: AbortSignal): AsyncGenerator<KeyHistory> {
  yield* readBack(bench, await surveyHeads(bench, input.topic, bytesOf(input), signal), input, signal);
}

export async function keyHead(bench: Workbench, input: Input, signal: AbortSignal): Promise<ResultOf<'key.get'>> {
  const territory = await surveyHeads(bench, input.topic, bytesOf(input), signal);
  const key = typeof input.key === 'string' ? JSON.stringify(input.key) : `${input.key.base64} (base64)`;
  for await (const {
    messages: [head],
    tombstones,
  } of readBack(bench, territory, { ...input, limit: 1 }, signal)) {
    if (!head) continue;
    if (tombstones.length === 0) return { ...head, deleted: false };
    throw new WeirError('HEAD_NOT_FOUND', `The key ${key} was deleted at ${head.publishedAt}, by ${head.position}.`, {
      hint: 'Its earlier values are in its history: `weir key messages`.',
    });
  }
  const caveats = await caveatsOf(territory, signal);
  throw new WeirError(
    'HEAD_NOT_FOUND',
    `The key ${key} is not in the retained data of ${territory.topic.summary.name}.`,
    {
      hint: ['Either it was never written, or retention or compaction has removed its messages.', ...caveats].join(' '),
    },
  );
}
