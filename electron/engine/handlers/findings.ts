import { hasCode } from '../../../shared/model/errors.ts';
import { planCover } from '../findings/cover.ts';
import { diagnosing } from '../findings/diagnose.ts';
import { monitorOf } from '../findings/monitor.ts';
import { addMute, liftMute, listMutes } from '../findings/mutes.ts';
import type { Bench } from '../findings/observe-contents.ts';
import { gated } from './gate.ts';
import { workbench } from './types.ts';
import type { Context, Handlers } from './types.ts';

/** What `diagnose` works with. */
export async function findingsBench(input: { connection: string }, context: Context): Promise<Bench> {
  return { ...(await workbench(input, context)), store: context.store };
}

export const findingHandlers = {
  async *'findings.diagnose'(input, context) {
    yield* diagnosing(await findingsBench(input, context), input, context.signal);
  },
  async *'findings.watch'(input, context) {
    yield* monitorOf(await findingsBench(input, context)).watch(input.focus, input.sweep, context.signal);
  },
  async 'findings.refresh'(input, context) {
    await monitorOf(await findingsBench(input, context)).refresh(input.topic, input.read, context.signal);
    return null;
  },
  async 'findings.mute'({ code, subject, forMs, ...input }, context) {
    const bench = await findingsBench(input, context);
    const topic = (await bench.connection.topic(input.topic, context.signal)).summary.name;
    const mute = await addMute(bench, { topic, code, subject, until: forMs ? Date.now() + Math.ceil(forMs) : null });
    monitorOf(bench).announce();
    return mute;
  },
  async 'findings.unmute'({ code, subject, ...input }, context) {
    const bench = await findingsBench(input, context);
    // The mute of a topic that has been deleted can still be lifted, by its full name.
    const topic = await bench.connection.topic(input.topic, context.signal).then(
      ({ summary }) => summary.name,
      (error: unknown) => (hasCode(error, 'TOPIC_NOT_FOUND') ? input.topic : Promise.reject(error)),
    );
    await liftMute(bench, { topic, code, subject });
    monitorOf(bench).announce();
    return null;
  },
  'findings.mutes': async (input, context) => listMutes(await findingsBench(input, context)),
  ...gated('subscription.cover', planCover),
} satisfies Partial<Handlers>;
