import { hasCode } from '../../../../shared/model/errors.ts';
import { planCover } from '../../findings/cover.ts';
import { diagnosing } from '../../findings/diagnose.ts';
import { monitorOf } from '../../findings/monitor.ts';
import { addMute, liftMute, listMutes } from '../../findings/mutes.ts';
import type { FindingsContext } from '../../findings/observe-contents.ts';
import { gated } from './gate.ts';
import { openScanContext } from '../../scan/context.ts';
import type { HandlerContext, Handlers } from './types.ts';

/** What `diagnose` works with. */
export async function findingsContext(
  input: { connection: string },
  context: HandlerContext,
): Promise<FindingsContext> {
  return { ...(await openScanContext(input, context)), store: context.store };
}

export const findingHandlers = {
  async *'findings.diagnose'(input, context) {
    yield* diagnosing(await findingsContext(input, context), input, context.signal);
  },
  async *'findings.watch'(input, context) {
    yield* monitorOf(await findingsContext(input, context)).watch(input.focus, input.sweep, context.signal);
  },
  async 'findings.refresh'(input, context) {
    await monitorOf(await findingsContext(input, context)).refresh(input.topic, input.read, context.signal);
    return null;
  },
  async 'findings.mute'({ code, subject, forMs, ...input }, context) {
    const scanContext = await findingsContext(input, context);
    const topic = (await scanContext.connection.topic(input.topic, context.signal)).summary.name;
    const mute = await addMute(scanContext, {
      topic,
      code,
      subject,
      until: forMs ? Date.now() + Math.ceil(forMs) : null,
    });
    monitorOf(scanContext).announce();
    return mute;
  },
  async 'findings.unmute'({ code, subject, ...input }, context) {
    const scanContext = await findingsContext(input, context);
    // The mute of a topic that has been deleted can still be lifted, by its full name.
    const topic = await scanContext.connection.topic(input.topic, context.signal).then(
      ({ summary }) => summary.name,
      (error: unknown) => (hasCode(error, 'TOPIC_NOT_FOUND') ? input.topic : Promise.reject(error)),
    );
    await liftMute(scanContext, { topic, code, subject });
    monitorOf(scanContext).announce();
    return null;
  },
  'findings.mutes': async (input, context) => listMutes(await findingsContext(input, context)),
  ...gated('subscription.cover', planCover),
} satisfies Partial<Handlers>;
