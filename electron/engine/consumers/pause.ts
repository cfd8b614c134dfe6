import { describeAmount } from '../../../shared/model/consumers.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { Change } from '../gate/change.ts';
import type { Planner } from '../handlers/gate.ts';
import { required } from '../handlers/topics.ts';
import type { Context } from '../handlers/types.ts';
import { parseTime } from '../scan/place.ts';
import { findSubscription, openSubject } from './moves.ts';

const LONGEST_PAUSE_MS = 100 * 365 * 86_400_000;

/** Elsewhere `2h` is two hours ago. A pause can only end in the future, so here it is two hours from now. */
function parseEnd(text: string, now: number): number {
  const parsed = parseTime(text, now);
  const end = parsed === undefined || /^\d{4}-/.test(text) ? parsed : 2 * now - parsed;
  if (end !== undefined && end > now && end < now + LONGEST_PAUSE_MS) return end;
  throw new WeirError('INVALID_INPUT', `"${text}" is not a time within the next hundred years.`, {
    hint: 'Give a time such as 2036-01-31T09:30:00Z, or how long from now, such as 30m or 2h.',
  });
}

async function planPausing(
  input: { connection: string; topic: string; subscription: string },
  until: number | null,
  context: Context,
): Promise<Change> {
  const { bench, territory, subscription } = await openSubject(input, context);
  const { topic } = territory;
  const { name, backlog, unit, pausedUntil } = subscription;
  const pause = required(topic, 'pause');
  const state = (end: string | undefined): string => (end === undefined ? 'running' : `paused until ${end}`);
  const afterwards = state(until === null ? undefined : new Date(until).toISOString());
  return {
    connection: bench.connection,
    topic: topic.summary.name,
    title: `${until === null ? 'Resume' : 'Pause'} ${name} on ${topic.summary.shortName}`,
    facts: [
      ['Now', state(pausedUntil)],
      ['Afterwards', afterwards],
      ['Backlog', describeAmount(backlog, unit)],
    ],
    detail: null,
    lease: `consumers ${topic.summary.name} ${name}`,
    warnings:
      until === null ? [] : ['It gets nothing meanwhile, and retention may remove messages that it has not had.'],
    preconditions: [
      {
        text: `The subscription ${name} exists.`,
        holds: async (signal) => (await findSubscription(topic, name, signal)) !== undefined,
      },
    ],
    async apply(job) {
      await pause.set(name, until, job.signal);
      const now = (await findSubscription(topic, name, job.signal))?.pausedUntil;
      return { note: `${name} is ${state(now)}.`, result: { pausedUntil: now ?? null } };
    },
  };
}

export const planPause: Planner<'consumers.pause'> = async (input, context) =>
  planPausing(input, parseEnd(input.until, Date.now()), context);

export const planResume: Planner<'consumers.resume'> = (input, context) => planPausing(input, null, context);
