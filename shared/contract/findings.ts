import { z } from 'zod';
import { FINDING_CODES } from '../model/finding.ts';
import type { Diagnosis, Mute } from '../model/finding.ts';
import type { Watched } from '../model/topic.ts';
import { write } from './gate.ts';
import { name, onConnection, onTopic } from './inputs.ts';
import { call, stream } from './operation.ts';
import { everyTopic, itsTopic } from './resources.ts';

const DAY_MS = 86_400_000;

const onFinding = onTopic.extend({ code: z.enum(FINDING_CODES), subject: name.nullable().default(null) });

export const findingOperations = {
  /** Watches a topic, or every topic, for a time. Each item is the diagnosis so far, and the last is the answer. */
  'findings.diagnose': stream<Diagnosis>()(
    { needs: 'read', on: itsTopic, host: 'none' },
    onConnection.extend({
      topic: name.optional(),
      namespaces: z.array(name).optional(),
      forMs: z.number().min(0).max(DAY_MS).default(10_000),
      /** How long a stall, a hold or a rise must last to count. By default it follows `forMs`. */
      patienceMs: z.number().min(100).max(DAY_MS).optional(),
      /** Also runs the rules that read messages. By default, only when one topic is named. */
      read: z.boolean().optional(),
    }),
  ),
  /** Goes round the topics without end. What it has learnt outlives the stream, for as long as the connection is open. */
  'findings.watch': stream<Watched<Diagnosis>>()(
    { needs: 'read', on: everyTopic, host: 'none' },
    onConnection.extend({
      /** The open topic: it is examined in every round, and has its messages read. */
      focus: name.optional(),
      /** False examines the open topic alone. */
      sweep: z.boolean().default(true),
    }),
  ),
  /** Has the watch examine a topic, or all of them, as soon as it can. With `read`, their messages too. */
  'findings.refresh': call<null>()(
    { needs: 'read', on: itsTopic, host: 'none' },
    onConnection.extend({ topic: name.optional(), read: z.boolean().default(false) }),
  ),
  'findings.mute': call<Mute>()(
    { needs: 'annotate', on: itsTopic, host: 'none' },
    onFinding.extend({
      forMs: z
        .number()
        .positive()
        .max(3650 * DAY_MS)
        .optional(),
    }),
  ),
  /** Without a subject, lifts every mute of the code on that topic. Throws NOT_FOUND. */
  'findings.unmute': call<null>()({ needs: 'annotate', on: itsTopic, host: 'none' }, onFinding),
  'findings.mutes': call<Mute[]>()({ needs: 'inspect', on: everyTopic, host: 'none' }, onConnection),
  /** Adds a subscription to the parts that it is missing from, at their earliest message. */
  'subscription.cover': write()(
    { on: itsTopic, host: 'none' },
    onTopic.extend({ subscription: name }),
    'subscriptionChanges',
  ),
};
