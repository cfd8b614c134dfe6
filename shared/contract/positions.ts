import { z } from 'zod';
import type { PlaceReading } from '../input/place.ts';
import type {
  ConsumersUpdate,
  ResetPreview,
  ResolvedPlace,
  SubscriptionPosition,
  Subscription,
} from '../model/consumers.ts';
import type { Coverage, Unsearched } from '../model/coverage.ts';
import { fileSchema } from '../model/granted-file.ts';
import { headsQuerySchema, keySchema } from '../model/keys.ts';
import type { Head, HeadRow, HeadsStatus, KeyHistory, KeyLoad } from '../model/keys.ts';
import type { Message } from '../model/message.ts';
import { placeSchema, searchSchema } from '../model/search.ts';
import type { ExportProgress } from '../model/search.ts';
import type { Watched } from '../model/topic.ts';
import type { TransactionsReport } from '../model/transactions.ts';
import { write } from './gate.ts';
import { name, onConnection, onTopic, zone } from './inputs.ts';
import { call, stream } from './operation.ts';
import { itsTopic, needing, noResource } from './resources.ts';

/** `at` shows the keys as they were at that time or message. */
const headsSource = onTopic.extend({
  at: placeSchema.optional(),
  exact: searchSchema.shape.exact,
  follow: z.boolean().default(false),
  fullSpeed: z.boolean().default(false),
});
const onTable = z.object({ tableId: name, query: headsQuerySchema });
const onKey = onTopic.extend({
  key: keySchema,
  at: placeSchema.optional(),
  exact: searchSchema.shape.exact,
  /** Reads only the part that most producers would choose, where there is such a choice. */
  quick: z.boolean().default(false),
});
const onSubscription = onTopic.extend({ subscription: name });

export const positionOperations = {
  /** Fills a table of heads, which can be asked for rows for as long as this stream is open. */
  'heads.watch': stream<HeadsStatus & { tableId: string }>()(
    { needs: 'read', on: itsTopic, host: 'none' },
    headsSource,
    'heads',
  ),
  'heads.rows': call<{ total: number; rows: HeadRow[]; unsearched?: Unsearched | undefined }>()(
    { needs: 'read', on: noResource, host: 'none' },
    onTable.extend({ start: z.number().int().min(0), count: z.number().int().min(0).max(1000) }),
  ),
  /** Where the table has the head of one key, or null. It asks the broker nothing. */
  'heads.position': call<string | null>()(
    { needs: 'read', on: noResource, host: 'none' },
    z.object({ tableId: name, key: keySchema }),
  ),
  'heads.export': stream<ExportProgress>()(
    { needs: 'read', on: noResource, host: 'handles' },
    onTable.extend({ file: fileSchema, format: z.enum(['jsonl', 'csv']) }),
  ),
  /** Progress, then the whole heads in order, and with `follow` each head that changes after that. With `format`, as lines. */
  'heads.read': stream<{ heads: Head[]; lines: string[]; status: HeadsStatus }>()(
    { needs: 'read', on: itsTopic, host: 'none' },
    headsSource.extend({ query: headsQuerySchema, format: z.enum(['jsonl', 'csv']).optional() }),
    'heads',
  ),
  /** Throws HEAD_NOT_FOUND for a key that is deleted or has no message, and PARTLY_DONE if a hole leaves that open. */
  'key.get': call<Message & { deleted: false; caveat?: string; coverage: Coverage }>()(
    { needs: 'read', on: itsTopic, host: 'none' },
    onKey,
    'heads',
  ),
  'key.messages': stream<KeyHistory>()(
    { needs: 'read', on: itsTopic, host: 'none' },
    onKey.extend({ limit: z.number().int().min(0).optional() }),
    'heads',
  ),
  'keys.load': call<KeyLoad>()(
    { needs: 'read', on: itsTopic, host: 'none' },
    onTopic.extend({ part: name.optional(), last: z.number().int().min(1).max(1_000_000).default(10_000) }),
  ),

  /** Of one topic, or of the whole connection a few topics at a time. */
  /** `assumed` has those of `incomplete` that are only a doubt. */
  'consumers.list': stream<{ subscriptions: Subscription[]; incomplete: string[]; assumed?: string[] }>()(
    { needs: 'inspect', on: itsTopic, host: 'none' },
    onConnection.extend({ topic: name.optional() }),
  ),
  'consumers.watch': stream<Watched<ConsumersUpdate>>()(
    { needs: 'inspect', on: itsTopic, host: 'none' },
    onTopic,
    'positions',
  ),
  'consumers.position': call<SubscriptionPosition>()(
    { needs: 'inspect', on: itsTopic, host: 'none' },
    onSubscription,
    'positions',
  ),
  'consumers.reset': write<ResetPreview & { reading: PlaceReading }>()(
    { on: itsTopic, host: 'none' },
    onSubscription.extend({ to: placeSchema, zone }),
    'reset',
  ),
  /** Without a position, the oldest message that waits. */
  'consumers.skip': write<{ message: Message }>()(
    { on: (input) => [...itsTopic(input), ...needing('read', itsTopic(input))], host: 'none' },
    onSubscription.extend({ position: placeSchema.optional() }),
    'reset',
  ),
  /** Back to where it stood before a job; without one, before the latest that moved it. */
  'consumers.restore': write<ResetPreview>()(
    { on: itsTopic, host: 'none' },
    onSubscription.extend({ job: name.optional() }),
    'reset',
  ),
  /** `until` is a time, or how long from now, as in `2h`. */
  'consumers.pause': write<{ reading: PlaceReading }>()(
    { on: itsTopic, host: 'none' },
    onSubscription.extend({ until: placeSchema, zone }),
    'pause',
  ),
  'consumers.resume': write()({ on: itsTopic, host: 'none' }, onSubscription, 'pause'),
  /** Takes a checkpoint or a message id, in hex or base64. */
  'checkpoint.read': call<ResolvedPlace>()(
    { needs: 'inspect', on: itsTopic, host: 'none' },
    onTopic.extend({ text: z.string().trim().min(1).max(1_000_000) }),
    'checkpoints',
  ),
  /** A consumer that starts from it gets what the place names, and all that follows. */
  'checkpoint.make': call<{ hex: string; base64: string }>()(
    { needs: 'inspect', on: itsTopic, host: 'none' },
    onTopic.extend({ at: placeSchema }),
    'checkpoints',
  ),

  'transactions.watch': stream<Watched<TransactionsReport>>()(
    { needs: 'inspect', on: itsTopic, host: 'none' },
    onConnection.extend({ topic: name.optional() }),
  ),
  'transactions.abort': write()({ on: itsTopic, host: 'none' }, onTopic.extend({ id: name }), 'transactionAbort'),
};
