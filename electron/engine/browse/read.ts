import type { ParsedInputOf, ResultOf } from '../../../shared/contract/api.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { withTicks } from '../../async/flow.ts';
import type { ExportFormat } from '../export/formats.ts';
import { Follow, followFromEnd } from '../scan/follow.ts';
import { LaneReader } from '../scan/lane-reader.ts';
import type { Workbench } from '../scan/lane-reader.ts';
import type { Lane } from '../scan/lane.ts';
import { Merge } from '../scan/merge.ts';
import { planRange, surveyAll } from '../scan/plan.ts';
import type { Plan } from '../scan/plan.ts';
import type { Hit } from '../scan/task.ts';
import { planFromToken, toResumeToken } from './resume-token.ts';

const PROGRESS_EVERY_MS = 250;
/** Up to this many of the newest messages are held to be turned round; more are read a second time, forwards. */
const MAX_HELD_MESSAGES = 2000;

type Input = ParsedInputOf<'messages.read'>;
type Form = 'whole' | ExportFormat;
type Update = ResultOf<'messages.read'>;

function checkCombination({ follow, to, resume, last, from }: Input): void {
  if (follow && to !== undefined) {
    throw new WeirError('INVALID_INPUT', 'A read that follows the topic has no end: drop --to or --follow.');
  }
  if (resume !== undefined && (follow || last !== undefined || from !== undefined || to !== undefined)) {
    throw new WeirError('INVALID_INPUT', 'A resume token holds the range: drop --from, --to, --last and --follow.');
  }
}

/** Messages oldest first: a range, or the last few of it, and then if asked whatever arrives. */
export async function* readMessages(bench: Workbench, input: Input, signal: AbortSignal): AsyncGenerator<Update> {
  checkCombination(input);
  const { criteria, columns, fullSpeed, last } = input;
  const territories = await surveyAll(
    bench,
    input.topics,
    { key: criteria.key, subject: criteria.subject, uncommitted: input.uncommitted },
    signal,
  );
  const plan: Plan =
    input.resume === undefined
      ? await planRange(bench, territories, input, signal)
      : planFromToken(input.resume, territories);
  const selection = {
    criteria,
    columns,
    notBefore: plan.notBefore,
    notAfter: plan.notAfter,
    shape: input.format ?? ('whole' as const),
  };
  const newReader = (expected: number | undefined): LaneReader<Form> =>
    new LaneReader(bench, selection, { fullSpeed, expected, endless: input.follow });
  let reader = newReader(last ?? input.limit);
  let wanted = input.limit ?? Infinity;

  function update(hits: Hit<Form>[] = []): Update {
    const taken = hits.slice(0, wanted).map(({ message }) => message);
    wanted -= taken.length;
    const messages = taken.filter((item) => typeof item !== 'string');
    return { messages, lines: taken.filter((item) => typeof item === 'string'), progress: reader.progress.snapshot() };
  }

  async function* forward(lanes: Lane[]): AsyncGenerator<Update> {
    const merge = new Merge(reader, lanes, 'forward');
    try {
      const hits = (reading: AbortSignal): AsyncGenerator<Hit<Form>[]> =>
        merge.hits(reading, { limit: wanted, estimate: true });
      for await (const batch of withTicks(hits, PROGRESS_EVERY_MS, signal)) yield update(batch);
    } catch (error) {
      if (!input.follow) yield { ...update(), resume: toResumeToken(plan, merge.remaining()) };
      throw error;
    }
  }

  async function* newest(count: number): AsyncGenerator<Update> {
    const merge = new Merge(reader, plan.lanes, 'backward');
    const held: Hit<Form>[] = [];
    const holds = count <= MAX_HELD_MESSAGES;
    for await (const batch of withTicks(
      (reading) => merge.hits(reading, { limit: count }),
      PROGRESS_EVERY_MS,
      signal,
    )) {
      if (holds) held.push(...(batch ?? []));
      yield update();
    }
    if (holds) return yield update(held.reverse());
    reader = newReader(input.limit);
    yield* forward(merge.covered());
  }

  yield* last === undefined ? forward(plan.lanes) : newest(last);
  yield update();
  if (!input.follow || wanted === 0) return;

  const follow = new Follow(reader, followFromEnd(territories, plan.lanes));
  for await (const batch of withTicks((reading) => follow.hits(reading), PROGRESS_EVERY_MS, signal)) {
    const { progress, ...found } = update(batch);
    yield {
      ...found,
      progress: { ...progress, fraction: null, secondsLeft: null, stale: follow.stale ?? progress.stale },
    };
    if (wanted === 0) return;
  }
}
