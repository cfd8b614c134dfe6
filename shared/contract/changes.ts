import { z } from 'zod';
import { layoutEditSchema } from '../model/management.ts';
import type { AutoScaleSetting, LayoutPreview, SubscriptionChoices } from '../model/management.ts';
import type { TopicKind, TopicOverview } from '../model/management.ts';
import { produceSourceSchema } from '../model/produce.ts';
import type { ProducePreview } from '../model/produce.ts';
import { write } from './gate.ts';
import { name, onConnection, onTopic } from './inputs.ts';
import { call } from './operation.ts';

/** `force` disconnects the clients that stand in the way. */
const forceable = onTopic.extend({ force: z.boolean().default(false) });

export const changeOperations = {
  /** The first is the default. Empty where Weir cannot create topics. */
  'topic.kinds': call<TopicKind[]>()('read', onConnection),
  'topic.create': write()(onTopic.extend({ kind: name.optional(), parts: z.number().int().min(1).optional() })),
  'topic.delete': write()(forceable, 'deletion'),
  'topic.migrate': write<{ becomes: string }>()(forceable, 'migration'),
  'topic.compact': write()(onTopic, 'compaction'),
  'topic.overview': call<TopicOverview>()('read', onTopic, 'overview'),

  'layout.change': write<LayoutPreview>()(onTopic.extend({ edit: layoutEditSchema }), 'layoutChanges'),
  'autoScale.get': call<AutoScaleSetting[]>()('read', onTopic, 'autoScale'),
  /** Null makes the topic inherit a setting again, and `inheritAll` every one that is not named. */
  'autoScale.set': write()(
    onTopic.extend({
      settings: z.record(z.string(), z.union([z.number().min(0), z.boolean(), z.null()])),
      inheritAll: z.boolean().default(false),
    }),
    'autoScale',
  ),

  'subscription.choices': call<SubscriptionChoices>()('read', onTopic, 'subscriptionChanges'),
  'subscription.create': write()(
    onTopic.extend({ subscription: name, type: name.optional(), start: z.enum(['earliest', 'latest']).optional() }),
    'subscriptionChanges',
  ),
  'subscription.delete': write()(forceable.extend({ subscription: name }), 'subscriptionChanges'),

  'messages.produce': write<ProducePreview>()(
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
