import { z } from 'zod';
import type { Coverage, Hole } from '../model/coverage.ts';
import {
  editTextSchema,
  groupingSchema,
  KEEPING_SUBSCRIPTION,
  letterChoiceSchema,
  queueMarkSchema,
  replayOptionsSchema,
} from '../model/dead-letter.ts';
import type {
  Contrast,
  DeadLetter,
  InboxEvent,
  KeptEdit,
  LetterOverview,
  LetterRow,
  QueueMark,
  QueueSummary,
  ReplayOptions,
  ReplayPreview,
} from '../model/dead-letter.ts';
import type { MarkPreview } from '../model/queue-fields.ts';
import { searchSchema } from '../model/search.ts';
import { write } from './gate.ts';
import { name, onConnection, onTopic } from './inputs.ts';
import { call, stream } from './operation.ts';
import { everyTopic, itsMessageSet, itsTopic, itsTopics, noResource } from './resources.ts';
import type { NamedResource, SessionLookup } from './resources.ts';

const onMessageSet = z.object({ setId: name });
const onChoice = onMessageSet.extend({ choice: letterChoiceSchema.default({}) });

function markedTopics(input: {
  connection: string;
  topic: string;
  mark: Pick<QueueMark, 'source'> | null;
}): NamedResource[] {
  const source = input.mark?.source;
  return itsTopics({ ...input, topics: source === undefined ? [input.topic] : [input.topic, source] });
}

/** Without a `topic` each letter goes to its source. Those topics are authorised once the plan has found them. */
function replayedTopics(input: ReplayOptions & { setId: string }, session: SessionLookup): NamedResource[] {
  const messageSet = session.messageSet(input.setId);
  const connection = input.targetConnection ?? messageSet.connection;
  return [...itsTopics(messageSet), input.topic === undefined ? { connection } : { connection, topic: input.topic }];
}

export const deadLetterOperations = {
  /** Each queue as soon as it has been counted. `namesOnly` spares a look into every other topic. */
  'queues.list': stream<InboxEvent>()(
    { needs: 'inspect', on: everyTopic, host: 'none' },
    onConnection.extend({ namespaces: z.array(name).optional(), namesOnly: z.boolean().default(false) }),
  ),
  /** Null for a topic that is not a dead-letter or retry queue. */
  'queues.get': call<QueueSummary | null>()({ needs: 'inspect', on: itsTopic, host: 'none' }, onTopic),
  'queues.mark': call<null>()(
    { needs: 'annotate', on: markedTopics, host: 'none' },
    onTopic.extend({ mark: queueMarkSchema.nullable() }),
    'deadLetters',
  ),
  'queues.markOf': call<QueueMark | null>()({ needs: 'inspect', on: itsTopic, host: 'none' }, onTopic, 'deadLetters'),
  /** The ids of the queue's replays that are live or can be resumed, wherever they send to. */
  'queues.replays': call<string[]>()({ needs: 'audit', on: itsTopic, host: 'none' }, onTopic, 'deadLetters'),
  /** Reads a sample of a queue as a mark would. Without `fields`, it uses those that Weir proposes. */
  'queues.preview': call<MarkPreview>()(
    { needs: 'read', on: (input) => markedTopics({ ...input, mark: input }), host: 'none' },
    onTopic.extend(queueMarkSchema.omit({ isQueue: true }).shape),
    'deadLetters',
  ),
  /** Creates the queue that keeps a broker's notices of failed messages. */
  'queues.capture': write()(
    { on: everyTopic, host: 'none' },
    onConnection.extend({ queue: name.optional() }),
    'letterCapture',
  ),
  'queues.protect': write()(
    { on: itsTopic, host: 'none' },
    onTopic.extend({ subscription: name.default(KEEPING_SUBSCRIPTION) }),
    'deadLetters',
  ),

  /** Reads a queue, or what a search matches, into a message set that is held until it is closed. The last item names it. */
  'letters.open': stream<{ read: number; setId?: string; coverage?: Coverage }>()(
    {
      needs: 'read',
      on: ({ connection, from }) =>
        itsTopics({ connection, topics: 'queue' in from ? [from.queue] : from.search.topics }),
      host: 'none',
    },
    onConnection.extend({ from: z.union([z.object({ queue: name }), z.object({ search: searchSchema })]) }),
  ),
  'letters.close': call<null>()({ needs: 'read', on: noResource, host: 'none' }, onMessageSet),
  /** Also takes in what replays have done since the set was opened. */
  'letters.overview': call<LetterOverview>()(
    { needs: 'read', on: noResource, host: 'none' },
    onChoice.extend({ groupBy: groupingSchema.default('cause') }),
  ),
  /** In the queue's order. */
  'letters.rows': call<LetterRow[]>()(
    { needs: 'read', on: noResource, host: 'none' },
    onChoice.extend({ start: z.number().int().min(0), count: z.number().int().min(1).max(1000) }),
  ),
  'letters.get': call<DeadLetter>()(
    { needs: 'read', on: noResource, host: 'none' },
    onMessageSet.extend({ position: name }),
  ),
  /** `sourceHoles` are where originals could not be looked for. */
  'letters.read': stream<{ letters: DeadLetter[]; filterErrors: number; sourceHoles: Hole[] }>()(
    { needs: 'read', on: noResource, host: 'none' },
    onChoice.extend({ limit: z.number().int().min(0).optional() }),
  ),
  'letters.contrast': call<Contrast>()({ needs: 'read', on: noResource, host: 'none' }, onChoice),
  'letters.edits': call<KeptEdit[]>()({ needs: 'read', on: noResource, host: 'none' }, onChoice),
  /** Changes nothing on the broker. The next replay of the letter sends `text` as its value. */
  'letters.keepEdit': call<{ warnings: string[] }>()(
    { needs: 'annotate', on: itsMessageSet, host: 'none' },
    onMessageSet.extend({ position: name, text: editTextSchema }),
  ),
  /** Gives the positions of the letters that had one. */
  'letters.dropEdits': call<string[]>()({ needs: 'annotate', on: itsMessageSet, host: 'none' }, onChoice),
  'letters.replay': write<ReplayPreview>()(
    { on: replayedTopics, host: 'none' },
    onChoice.extend(replayOptionsSchema.shape),
  ),
  /** Only those that were replayed. */
  'letters.acknowledge': write()({ on: itsMessageSet, host: 'none' }, onChoice.extend({ subscription: name })),
  /** Marks letters as not to be replayed, and acknowledges them on the subscription if one is named. */
  'letters.discard': write()({ on: itsMessageSet, host: 'none' }, onChoice.extend({ subscription: name.optional() })),
};
