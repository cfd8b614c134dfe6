import { z } from 'zod';
import type { Coverage, Hole } from '../model/coverage.ts';
import { groupingSchema, letterChoiceSchema, queueMarkSchema, replayOptionsSchema } from '../model/dead-letter.ts';
import type {
  Contrast,
  DeadLetter,
  InboxEvent,
  LetterOverview,
  LetterRow,
  QueueSummary,
  ReplayPreview,
} from '../model/dead-letter.ts';
import { searchSchema } from '../model/search.ts';
import { write } from './gate.ts';
import { name, onConnection, onTopic } from './inputs.ts';
import { call, stream } from './operation.ts';

const onMessageSet = z.object({ setId: name });
const onChoice = onMessageSet.extend({ choice: letterChoiceSchema.default({}) });

export const deadLetterOperations = {
  /** Each queue as soon as it has been counted. `namesOnly` spares a look into every other topic. */
  'queues.list': stream<InboxEvent>()(
    'read',
    onConnection.extend({ namespaces: z.array(name).optional(), namesOnly: z.boolean().default(false) }),
  ),
  /** Null for a topic that is not a dead-letter or retry queue. */
  'queues.get': call<QueueSummary | null>()('read', onTopic, 'deadLetters'),
  'queues.mark': call<null>()('local', onTopic.extend({ mark: queueMarkSchema.nullable() }), 'deadLetters'),
  /** Creates the queue that keeps a broker's notices of failed messages. */
  'queues.capture': write()(onConnection.extend({ queue: name.optional() })),
  'queues.protect': write()(onTopic.extend({ subscription: name.default('weir-keep') }), 'deadLetters'),

  /** Reads a queue, or what a search matches, into a message set that is held until it is closed. The last item names it. */
  'letters.open': stream<{ read: number; setId?: string; coverage?: Coverage }>()(
    'read',
    onConnection.extend({ from: z.union([z.object({ queue: name }), z.object({ search: searchSchema })]) }),
  ),
  'letters.close': call<null>()('read', onMessageSet),
  /** Also takes in what replays have done since the set was opened. */
  'letters.overview': call<LetterOverview>()('read', onChoice.extend({ groupBy: groupingSchema.default('cause') })),
  /** In the queue's order. */
  'letters.rows': call<LetterRow[]>()(
    'read',
    onChoice.extend({ start: z.number().int().min(0), count: z.number().int().min(1).max(1000) }),
  ),
  'letters.get': call<DeadLetter>()('read', onMessageSet.extend({ position: name })),
  /** `sourceHoles` are where originals could not be looked for. */
  'letters.read': stream<{ letters: DeadLetter[]; filterErrors: number; sourceHoles: Hole[] }>()(
    'read',
    onChoice.extend({ limit: z.number().int().min(0).optional() }),
  ),
  'letters.contrast': call<Contrast>()('read', onChoice),
  'letters.replay': write<ReplayPreview>()(onChoice.extend(replayOptionsSchema.shape), 'publish'),
  /** Only those that were replayed. */
  'letters.acknowledge': write()(onChoice.extend({ subscription: name }), 'deadLetters'),
  /** Marks letters as not to be replayed, and acknowledges them on the subscription if one is named. */
  'letters.discard': write()(onChoice.extend({ subscription: name.optional() }), 'deadLetters'),
};
