import { WeirError } from '../../../shared/model/errors.ts';
import { estimated, reported } from '../../../shared/model/figure.ts';
import { byPublishTime, showTime } from '../../../shared/model/message.ts';
import { compareOffsets, START } from '../../../shared/model/offset.ts';
import { required } from '../connections/capabilities.ts';
import type { ScanCallContext } from '../scan/context.ts';
import { findMessage } from '../scan/cursors.ts';
import { parsePlace } from '../scan/place.ts';
import { capitalised, counted } from '../text/words.ts';
import type { Precondition } from '../writes/change.ts';
import type { Planner } from '../writes/planner.ts';
import { answered, readBack } from '../writes/topic-facts.ts';
import { describeCount } from './move-counts.ts';
import { positionOfSubscription } from './position.ts';
import { openSubscription, positionChangeFields } from './subscription.ts';

const PARTLY_ACKNOWLEDGED = 'The broker does not tell which messages of a batch are acknowledged.';

export const planSkip: Planner<'consumers.skip', ScanCallContext> = async (input, context) => {
  const { signal } = context;
  const subject = await openSubscription(input, context);
  const { scanContext, scanScope, resource } = subject;
  const { name } = subject.subscription;
  const { topic } = scanScope;
  const { skip } = required(topic, 'reset');
  if ('absent' in skip) throw new WeirError('UNSUPPORTED', skip.absent);
  const { cursor, oldest } = await positionOfSubscription(scanContext, scanScope, name, signal);
  const [first] = Object.values(oldest).sort(byPublishTime);
  const position = input.position ?? first?.position;
  if (position === undefined) throw new WeirError('MESSAGE_NOT_FOUND', `No message waits for "${name}".`);
  const place = parsePlace(position, topic);
  if (place.kind !== 'message') throw new WeirError('INVALID_INPUT', `"${position}" names no single message.`);
  const {
    part,
    hit: { message, offset },
  } = await findMessage(scanContext, scanScope, place, signal);
  const prepare = (asking: AbortSignal): ReturnType<typeof skip.prepare> =>
    skip.prepare(name, { part, cut: offset }, asking);
  const prepared = await prepare(signal);
  const earlier = prepared.earlierInBatch ?? 0;
  const count = earlier > 0 ? estimated(reported(earlier + 1), 'at most', PARTLY_ACKNOWLEDGED) : reported(1);
  const shared = positionChangeFields(subject);
  const cutNow = async (asking: AbortSignal): Promise<string | null> =>
    (await required(topic, 'positions').locate(name, asking)).cuts[part.id] ?? null;
  const harmless: Precondition = {
    resource,
    fact: 'discards',
    expected: false,
    text: 'The skip deletes no message.',
    observe: async (asking) => (await prepare(asking)).discards ?? false,
  };
  return {
    ...shared,
    title: `Skip ${earlier > 0 ? describeCount(count) : 'one message'} of ${name} on ${topic.summary.shortName}`,
    facts: [
      [capitalised(topic.vocabulary.subscription), name],
      ['Message', message.position],
      ['Published', showTime(message.publishedAt)],
    ],
    effects: [{ resource, fact: `waits for ${message.position}`, before: true, after: false }],
    detail: { message },
    warnings: prepared.warnings,
    confirm: prepared.discards ? topic.summary.name : undefined,
    preconditions: [
      ...shared.preconditions,
      {
        resource,
        fact: 'position',
        expected: cursor[part.id] ?? null,
        text: 'It still waits for that message.',
        observe: cutNow,
      },
      ...(prepared.discards === false ? [harmless] : []),
    ],
    async apply(job) {
      await answered(prepared.apply(job.signal, job.permit));
      const skipped = {
        note: `${name} has skipped ${message.position}${earlier > 0 ? `, and up to ${counted(earlier, 'message')} before it in its batch` : ''}.`,
        result: { position: message.position, messages: { skipped: count, readAgain: reported(0) } },
      };
      return readBack(skipped, async () => {
        if (prepared.isWithinBatch)
          throw new WeirError('UNSUPPORTED', 'The broker does not show a place inside a batch.');
        const isPast = compareOffsets((await cutNow(job.signal)) ?? START, offset) > 0;
        return isPast ? skipped : `${name} still waits for ${message.position}`;
      });
    },
  };
};
