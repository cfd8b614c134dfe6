import { readPauseEnd } from '../../../shared/input/place.ts';
import { describeBacklog } from '../../../shared/model/consumers.ts';
import type { Change } from '../writes/change.ts';
import type { Planner } from '../writes/planner.ts';
import { required } from '../connections/capabilities.ts';
import type { ScanCallContext } from '../scan/context.ts';
import { findSubscription, openSubscription } from './moves.ts';
import { withReading } from './with-reading.ts';

async function planPausing(
  input: { connection: string; topic: string; subscription: string },
  until: number | null,
  context: ScanCallContext,
): Promise<Change> {
  const { scanContext, scanScope, subscription } = await openSubscription(input, context);
  const { topic } = scanScope;
  const { name, unit, pausedUntil } = subscription;
  const pause = required(topic, 'pause');
  const state = (end: string | undefined): string => (end === undefined ? 'running' : `paused until ${end}`);
  const afterwards = state(until === null ? undefined : new Date(until).toISOString());
  return {
    connection: scanContext.connection,
    topic: topic.summary.name,
    title: `${until === null ? 'Resume' : 'Pause'} ${name} on ${topic.summary.shortName}`,
    facts: [
      ['Now', state(pausedUntil)],
      ['Afterwards', afterwards],
      ['Backlog', describeBacklog(subscription, unit)],
    ],
    detail: null,
    lease: `consumers ${topic.summary.name} ${name}`,
    warnings:
      until === null ? [] : ['It gets nothing meanwhile, and retention may remove messages that it has not had.'],
    preconditions: [
      {
        text: `The ${topic.vocabulary.subscription} ${name} exists.`,
        holds: async (signal) => (await findSubscription(topic, name, signal)) !== undefined,
      },
    ],
    async apply(job) {
      await pause.set(name, until, job.signal, job.permit);
      const now = (await findSubscription(topic, name, job.signal))?.pausedUntil;
      return { note: `${name} is ${state(now)}.`, result: { pausedUntil: now ?? null } };
    },
  };
}

export const planPause: Planner<'consumers.pause', ScanCallContext> = async (input, context) => {
  const reading = readPauseEnd(input.until, input.zone);
  return withReading(
    { ...(await planPausing(input, Date.parse(reading.place), context)), detail: {} },
    input.until,
    reading,
  );
};

export const planResume: Planner<'consumers.resume', ScanCallContext> = (input, context) =>
  planPausing(input, null, context);
