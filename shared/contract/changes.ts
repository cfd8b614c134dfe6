import { z } from 'zod';
import { layoutEditSchema } from '../model/management.ts';
import type { AutoScaleSetting, LayoutPreview, SubscriptionChoices } from '../model/management.ts';
import type { TopicKind, TopicOverview } from '../model/management.ts';
import { produceSourceSchema } from '../model/produce.ts';
import type { ProducePreview } from '../model/produce.ts';
import { write } from './gate.ts';
import { name, onConnection, onTopic } from './inputs.ts';
import { call } from './operation.ts';
import { itsConnection, itsTopic } from './resources.ts';
import type { NamedResource } from './resources.ts';

/** `force` disconnects the clients that stand in the way. */
const forceable = onTopic.extend({ force: z.boolean().default(false) });

function producedTopics(input: {
  connection: string;
  topic: string;
  source: z.output<typeof produceSourceSchema>;
  sourceConnection?: string | undefined;
}): NamedResource[] {
  const { source, sourceConnection: connection = input.connection } = input;
  if ('copyOf' in source) return [...itsTopic(input), { connection, topic: source.copyOf.topic, needs: 'read' }];
  // A message names the topic whose schema it was written with. Those in a file are authorised as it is read.
  const topic = 'message' in source ? source.message.topic : undefined;
  if (topic !== undefined) return [...itsTopic(input), { connection, topic, needs: 'inspect' }];
  return input.sourceConnection === undefined
    ? itsTopic(input)
    : [...itsTopic(input), { connection, needs: 'inspect' }];
}

export const changeOperations = {
  /** The first is the default. */
  'topic.kinds': call<TopicKind[]>()({ needs: 'inspect', on: itsConnection, host: 'none' }, onConnection, 'creation'),
  'topic.create': write()(
    { on: itsTopic, host: 'none' },
    onTopic.extend({ kind: name.optional(), parts: z.number().int().min(1).max(0x7fff_ffff).optional() }),
    'creation',
  ),
  'topic.delete': write()({ on: itsTopic, host: 'none' }, forceable, 'deletion'),
  'topic.migrate': write<{ becomes: string }>()({ on: itsTopic, host: 'none' }, forceable, 'migration'),
  'topic.compact': write()({ on: itsTopic, host: 'none' }, onTopic, 'compaction'),
  'topic.overview': call<TopicOverview>()({ needs: 'inspect', on: itsTopic, host: 'none' }, onTopic, 'overview'),

  'layout.change': write<LayoutPreview>()(
    { on: itsTopic, host: 'none' },
    onTopic.extend({ edit: layoutEditSchema }),
    'layoutChanges',
  ),
  'autoScale.get': call<AutoScaleSetting[]>()({ needs: 'inspect', on: itsTopic, host: 'none' }, onTopic, 'autoScale'),
  /** Null makes the topic inherit a setting again, and `inheritAll` every one that is not named. */
  'autoScale.set': write()(
    { on: itsTopic, host: 'none' },
    onTopic.extend({
      settings: z.record(z.string(), z.union([z.number().min(0), z.boolean(), z.null()])),
      inheritAll: z.boolean().default(false),
    }),
    'autoScale',
  ),

  'subscription.choices': call<SubscriptionChoices>()(
    { needs: 'inspect', on: itsTopic, host: 'none' },
    onTopic,
    'subscriptionChanges',
  ),
  'subscription.create': write()(
    { on: itsTopic, host: 'none' },
    onTopic.extend({ subscription: name, type: name.optional(), start: z.enum(['earliest', 'latest']).optional() }),
    'subscriptionChanges',
  ),
  'subscription.delete': write()(
    { on: itsTopic, host: 'none' },
    forceable.extend({ subscription: name }),
    'subscriptionChanges',
  ),

  'messages.produce': write<ProducePreview>()(
    { on: producedTopics, host: ({ source }) => ('file' in source ? 'handles' : 'none') },
    onTopic.extend({
      source: produceSourceSchema,
      /** `match` finds each message's own version by its definition; `latest`, `none` or a version applies to all. */
      schema: name.default('match'),
      /** Where the topics that the messages name are, if not on `connection`. */
      sourceConnection: name.optional(),
      transaction: z.boolean().default(false),
    }),
    'publish',
  ),
};
