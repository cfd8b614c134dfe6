import { readPauseEnd } from '../../../shared/input/place.ts';
import { describeBacklog } from '../../../shared/model/consumers.ts';
import type { Change, Precondition } from '../writes/change.ts';
import type { Planner } from '../writes/planner.ts';
import { required } from '../connections/capabilities.ts';
import type { ScanCallContext } from '../scan/context.ts';
import { answered, readBack } from '../writes/topic-facts.ts';
import { findSubscription, openSubscription, sameSubscription } from './subscription.ts';
import { withReading } from './with-reading.ts';

async function planPausing(
  input: { connection: string; topic: string; subscription: string },
  until: number | null,
  context: ScanCallContext,
): Promise<Change> {
  const { scanContext, scanScope, subscription, resource } = await openSubscription(input, context);
  const { topic } = scanScope;
  const { name, unit, pausedUntil } = subscription;
  const pause = required(topic, 'pause');
  const state = (end: string | undefined): string => (end === undefined ? 'running' : `paused until ${end}`);
  const wanted = until === null ? undefined : new Date(until).toISOString();
  const pausedNow = async (signal: AbortSignal): Promise<string | undefined> =>
    (await findSubscription(topic, name, signal))?.pausedUntil;
  const endsLater: Precondition = {
    resource,
    fact: 'pauseEndsLater',
    expected: true,
    text: `${wanted} is yet to come.`,
    observe: () => Promise.resolve(Date.now() < (until ?? Infinity)),
  };
  return {
    connection: scanContext.connection,
    topic: topic.summary.name,
    title: `${until === null ? 'Resume' : 'Pause'} ${name} on ${topic.summary.shortName}`,
    facts: [
      ['Now', state(pausedUntil)],
      ['Afterwards', state(wanted)],
      ['Backlog', describeBacklog(subscription, unit)],
    ],
    detail: null,
    resources: [{ ...resource, lease: 'exclusive' }],
    effects: [{ resource, fact: 'pausedUntil', before: pausedUntil ?? null, after: wanted ?? null }],
    warnings:
      until === null ? [] : ['It gets nothing meanwhile, and retention may remove messages that it has not had.'],
    preconditions: [
      sameSubscription(topic, resource),
      {
        resource,
        fact: 'pausedUntil',
        expected: pausedUntil ?? null,
        text: `It is ${state(pausedUntil)}.`,
        observe: async (signal) => (await pausedNow(signal)) ?? null,
      },
      ...(until === null ? [] : [endsLater]),
    ],
    async apply(job) {
      await answered(pause.set(name, until, job.signal, job.permit));
      const accepted = { note: `${name} is ${state(wanted)}.`, result: { pausedUntil: wanted ?? null } };
      return readBack(accepted, async () => {
        const now = await pausedNow(job.signal);
        return now === wanted ? accepted : `${name} is ${state(now)}`;
      });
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
