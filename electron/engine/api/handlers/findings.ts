import { allows } from '../../../../shared/model/access.ts';
import { hasCode } from '../../../../shared/model/errors.ts';
import { planCover } from '../../findings/cover.ts';
import { diagnosing } from '../../findings/diagnose.ts';
import { addMute, liftMute, listMutes } from '../../findings/mutes.ts';
import type { FindingsContext } from '../../findings/observe-contents.ts';
import { gated } from './gate.ts';
import { openScanContext } from '../../scan/context.ts';
import type { HandlerContext, Handlers } from './types.ts';

/** What `diagnose` works with. */
async function findingsContext(input: { connection: string }, context: HandlerContext): Promise<FindingsContext> {
  return { ...(await openScanContext(input, context)), store: context.store };
}

/** For work that is one session's alone. The monitor is shared, so it must not be given this. */
export async function ownFindingsContext(
  input: { connection: string },
  context: HandlerContext,
): Promise<FindingsContext> {
  const { connection } = input;
  const mayExamine = (topic: string): boolean => allows(context.session.policy, 'read', { connection, topic });
  return { ...(await findingsContext(input, context)), mayExamine };
}

export const findingHandlers = {
  async *'findings.diagnose'(input, context) {
    yield* diagnosing(await ownFindingsContext(input, context), input, context.signal);
  },
  async *'findings.watch'(input, context) {
    const monitor = context.monitors.of(await findingsContext(input, context));
    yield* monitor.watch(input.focus, input.sweep, context.signal);
  },
  async 'findings.refresh'(input, context) {
    const monitor = context.monitors.of(await findingsContext(input, context));
    await monitor.refresh(input.topic, input.read, context.signal);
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
    context.monitors.of(scanContext).announce();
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
    context.monitors.of(scanContext).announce();
    return null;
  },
  'findings.mutes': async (input, context) => listMutes(await findingsContext(input, context)),
  ...gated('subscription.cover', planCover),
} satisfies Partial<Handlers>;
