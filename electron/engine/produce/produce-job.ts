import { z } from 'zod';
import { fileReadingSchema } from '../../../shared/model/produce.ts';
import type { Topic } from '../../brokers/adapter.ts';
import { required } from '../connections/capabilities.ts';
import { openTopic } from '../connections/context.ts';
import type { Change } from '../writes/change.ts';
import type { Resumer } from '../writes/planner.ts';
import { NOT_BEGUN, produceCheckpointSchema } from './checkpoint.ts';
import type { ProduceCheckpoint } from './checkpoint.ts';
import { Composer, savedEncodingSchema } from './composer.ts';
import type { ChosenVersions } from './composer.ts';
import { DraftFile } from './draft-file.ts';
import { openFileSource } from './file-source.ts';
import { MessageSource } from './message-source.ts';
import { SeparateSends } from './send-each.ts';
import { sendInTransaction } from './send-in-transaction.ts';

const savedProduceSchema = z.object({
  connection: z.string(),
  topic: z.string(),
  transaction: z.boolean(),
  label: z.string(),
  sha256: z.string(),
  lastLine: z.number(),
  reading: fileReadingSchema.prefault({}),
  versions: z.custom<ChosenVersions>(Array.isArray),
  encoding: savedEncodingSchema.optional(),
});

/** What a later run needs besides the copy of the file. */
export type SavedProduce = z.infer<typeof savedProduceSchema>;

/** The part of a change that sends, which the first run and the later ones share. */
export function sending(
  topic: Topic,
  source: MessageSource,
  { transaction, checkpoint = NOT_BEGUN }: { transaction: boolean; checkpoint?: ProduceCheckpoint },
): Pick<Change, 'resources' | 'unsupported' | 'apply'> {
  const publish = required(topic, 'publish');
  const transactional = transaction ? required(topic, 'transactionalPublish') : undefined;
  return {
    // The gate's shared lease on the topic is enough, since two jobs may produce to it at once.
    resources: [],
    unsupported: publish.unsupported,
    apply: (job) =>
      transactional
        ? sendInTransaction(transactional, source, checkpoint, job)
        : new SeparateSends(publish, source, checkpoint, job).run(),
  };
}

/** Goes on with the copy of the file that was previewed, and with the schema versions that were chosen then. */
export const resumeProduce: Resumer = async (stopped, context) => {
  const saved = savedProduceSchema.parse(stopped.input);
  const checkpoint = produceCheckpointSchema.parse(stopped.checkpoint ?? NOT_BEGUN);
  const { connection, topic } = await openTopic(saved, context);
  const file = await DraftFile.restore(stopped.folder, saved, context.signal);
  try {
    const drafts = await openFileSource(file, saved.reading);
    const source = new MessageSource(drafts, Composer.restored(topic, saved.versions, saved.encoding), saved.lastLine);
    return {
      connection,
      topic: topic.summary.name,
      title: stopped.job.title,
      facts: [['From', saved.label]],
      detail: null,
      earlierCounts: Object.fromEntries(Object.entries(checkpoint.counts).filter(([, count]) => count > 0)),
      ...sending(topic, source, { transaction: saved.transaction, checkpoint }),
      dispose: () => file.close(),
    };
  } catch (error) {
    await file.close();
    throw error;
  }
};
