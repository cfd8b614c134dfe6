import { basename } from 'node:path';
import type { ParsedInputOf } from '../../../shared/contract/api.ts';
import type { Permission, Resource } from '../../../shared/model/access.ts';
import type { ItemResult } from '../../../shared/model/change.ts';
import { fromFailure, hasCode, messageOf, toFailure, WeirError } from '../../../shared/model/errors.ts';
import type { FileInput } from '../../../shared/model/granted-file.ts';
import { draftSchema } from '../../../shared/model/produce.ts';
import type { MessageDraft, ProducePreview } from '../../../shared/model/produce.ts';
import type { Outgoing, Publish, TransactionalPublish } from '../../brokers/publish.ts';
import { strictUtf8 } from '../../codecs/decoding/text.ts';
import { readMessage } from '../scan/read-message.ts';
import { counted } from '../text/words.ts';
import type { JobControl } from '../writes/change.ts';
import type { Planner } from '../writes/planner.ts';
import { required } from '../connections/capabilities.ts';
import type { Connection } from '../connections/connection.ts';
import { openTopic } from '../connections/context.ts';
import { openScanContext } from '../scan/context.ts';
import type { ScanCallContext } from '../scan/context.ts';
import { Composer } from './composer.ts';
import { DraftFile } from './draft-file.ts';
import type { NumberedDraft } from './draft-file.ts';
import { sendInOrder } from './send-in-order.ts';

const SAMPLES = 3;
const MAX_REMARKS = 20;
const SAMPLE_CHARACTERS = 200;
/** A transaction's outcomes are held until it ends. */
const MAX_IN_TRANSACTION = 100_000;
const TRANSACTION_TIMEOUT_MS = 120_000;

type ProduceInput = ParsedInputOf<'messages.produce'>;
type Batches = AsyncIterable<{ line: number; message: Outgoing }[]>;
type LineResult = ItemResult & { line: number };

export interface ProduceContext extends ScanCallContext {
  pathToRead(file: FileInput): string;
  authorise: (permission: Permission, resources: Resource[]) => Promise<void>;
}

interface DraftSource {
  /** Null for a single message. */
  label: string | null;
  drafts(): AsyncIterable<NumberedDraft[]> | NumberedDraft[][];
  close(): Promise<void>;
}

async function openSource(
  { source, connection, sourceConnection = connection }: ProduceInput,
  context: ProduceContext,
): Promise<DraftSource> {
  if ('file' in source) {
    const path = context.pathToRead(source.file);
    const label = source.label ?? basename(path);
    const file = await DraftFile.copyOf(path, label, context.signal);
    return { label, drafts: () => file.drafts(), close: () => file.close() };
  }
  const original = async (place: { topic: string; position: string }): Promise<MessageDraft> => {
    const input = { connection: sourceConnection, ...place };
    return draftSchema.parse(await readMessage(await openScanContext(input, context), input, context.signal));
  };
  const draft = 'message' in source ? source.message : await original(source.copyOf);
  return { label: null, drafts: () => [[{ line: 1, draft, strayFields: [] }]], close: () => Promise.resolve() };
}

/** A message names the topic whose schema it was written with, so a file can name topics that the input does not. */
async function schemaSources(name: string, context: ProduceContext): Promise<Pick<Connection, 'topic'>> {
  const connection = await context.connections.open(name);
  return {
    async topic(topic, signal) {
      await context.authorise('inspect', [{ connection: name, topic }]);
      return connection.topic(topic, signal);
    },
  };
}

function shown(bytes: Buffer | null, decoded: string | undefined): string {
  if (bytes === null) return '(null)';
  const text = decoded ?? strictUtf8(bytes) ?? `(hex) ${bytes.toString('hex', 0, SAMPLE_CHARACTERS)}`;
  return text.length > SAMPLE_CHARACTERS ? `${text.slice(0, SAMPLE_CHARACTERS).toWellFormed()}…` : text || '(empty)';
}

interface SourceSummary extends ProducePreview {
  total: number;
  bytes: number;
  schemas: Set<string>;
  remarks: Map<string, { count: number; firstLine: number }>;
}

/** Reads and checks every message, before any is sent. */
async function validateSource(source: DraftSource, composer: Composer, signal: AbortSignal): Promise<SourceSummary> {
  const found: SourceSummary = { total: 0, bytes: 0, schemas: new Set(), remarks: new Map(), samples: [] };
  for await (const batch of source.drafts()) {
    signal.throwIfAborted();
    for (const { line, draft, strayFields } of batch) {
      try {
        const binding = await composer.bind(draft, signal);
        const message = composer.compose(draft, binding);
        const remarks = await composer.check(draft, message, binding, signal);
        if (strayFields.length > 0)
          remarks.push(`the field "${strayFields[0]}" is not part of a message, and is left out`);
        for (const remark of remarks) {
          const tally = found.remarks.get(remark);
          if (tally) tally.count++;
          else if (found.remarks.size < MAX_REMARKS) found.remarks.set(remark, { count: 1, firstLine: line });
        }
        found.schemas.add(binding.version ? `${binding.version.type} version ${binding.version.version}` : 'none');
        found.bytes += message.value?.length ?? 0;
        if (found.total++ >= SAMPLES) continue;
        const isText = draft.value && 'text' in draft.value;
        const value = shown(message.value, isText ? undefined : draft.decodedValue);
        found.samples.push({ item: `line ${line}`, key: shown(message.key, undefined), value });
      } catch (error) {
        signal.throwIfAborted();
        const { code = 'INVALID_INPUT', hint, remedy } = error instanceof WeirError ? error : {};
        const place = source.label === null ? 'This message cannot be sent' : `${source.label}, line ${line}`;
        throw new WeirError(code, `${place}: ${messageOf(error)}`, { hint: hint ?? 'Nothing was sent.', remedy });
      }
    }
  }
  return found;
}

async function* composeAll(source: DraftSource, composer: Composer, signal: AbortSignal): Batches {
  for await (const batch of source.drafts()) {
    const messages = [];
    for (const { line, draft } of batch) {
      const binding = composer.bind(draft, signal);
      messages.push({ line, message: composer.compose(draft, 'then' in binding ? await binding : binding) });
    }
    yield messages;
  }
}

/** Reports the untried messages as skipped after a failure or a cancellation, so that every message has an outcome. */
async function skipRest(source: DraftSource, afterLine: number, job: JobControl): Promise<void> {
  for await (const batch of source.drafts()) {
    const left = batch.filter(({ line }) => line > afterLine);
    await job.report(left.map(({ line }) => ({ item: `line ${line}`, line, outcome: 'skipped', reason: 'not tried' })));
  }
}

async function sendEach(
  publish: Publish,
  batches: Batches,
  source: DraftSource,
  total: number,
  job: JobControl,
): Promise<void> {
  let last = { line: 0, count: 0 };
  let problem: ItemResult | undefined;
  {
    await using publisher = publish.open({}, job.permit);
    for await (const settled of sendInOrder(publisher, batches, job.signal)) {
      const results = settled.map(({ item: { line }, sent }): LineResult => ({ item: `line ${line}`, line, ...sent }));
      last = { line: results.at(-1)?.line ?? last.line, count: last.count + results.length };
      problem ??= results.find(({ error }) => error);
      await job.report(results);
    }
  }
  if (last.count < total) await skipRest(source, last.line, job);
  if (problem?.error) throw fromFailure(problem.error);
  if (last.count < total) job.signal.throwIfAborted();
}

async function* whileWritable(batches: Batches, job: JobControl): Batches {
  for await (const batch of batches) {
    await job.checkConnections();
    yield batch;
  }
}

/** No message counts as sent until the commit is confirmed. */
async function sendInTransaction(capability: TransactionalPublish, batches: Batches, job: JobControl): Promise<string> {
  await using transaction = await capability.begin(TRANSACTION_TIMEOUT_MS, job.permit);
  const results: LineResult[] = [];
  for await (const settled of sendInOrder(transaction, batches, job.signal)) {
    for (const { item, sent } of settled) {
      if (sent.outcome === 'sent') results.push({ item: `line ${item.line}`, line: item.line, ...sent });
      else
        throw fromFailure({
          ...sent.error,
          message: `Nothing was committed. Line ${item.line}: ${sent.error.message}`,
        });
    }
    job.note(`${counted(results.length, 'message')} written, not yet committed`);
  }
  await job.checkConnections();
  job.signal.throwIfAborted();
  try {
    await transaction.commit();
  } catch (cause) {
    const error = toFailure(cause);
    if (capability.refusalIsFinal && hasCode(cause, 'BROKER_REFUSED', 'NOT_ALLOWED', 'NO_RESPONDERS')) {
      throw fromFailure({ ...error, message: `Nothing was committed. ${error.message}` });
    }
    await job.report(results.map((result) => ({ ...result, outcome: 'unknown', error })));
    throw cause;
  }
  await job.report(results);
  return transaction.id;
}

export const planProduce: Planner<'messages.produce', ProduceContext> = async (input, context) => {
  const { connection, topic } = await openTopic(input, context);
  const { name } = topic.summary;
  const publish = required(topic, 'publish');
  const transactional = input.transaction ? required(topic, 'transactionalPublish') : undefined;
  const sources = await schemaSources(input.sourceConnection ?? input.connection, context);
  const composer = new Composer(topic, sources, input.schema);
  const source = await openSource(input, context);
  try {
    const { total, bytes, schemas, remarks, samples } = await validateSource(source, composer, context.signal);
    const most = transactional?.maxMessages ?? MAX_IN_TRANSACTION;
    if (transactional && total > most) {
      throw new WeirError('LIMIT_EXCEEDED', `One transaction takes at most ${counted(most, 'message')}.`);
    }
    const about = (count: number, line: number): string =>
      source.label === null
        ? 'This message'
        : `${counted(count, 'message')} (${count > 1 ? 'first on ' : ''}line ${line})`;
    return {
      connection,
      topic: name,
      title: `Produce ${counted(total, 'message')} to ${name}`,
      facts: [
        [
          'From',
          source.label ?? ('copyOf' in input.source ? Object.values(input.source.copyOf).join(' at ') : 'the editor'),
        ],
        ['Values', counted(bytes, 'byte')],
        ['Schema', [...schemas].join(', ') || 'none'],
        [
          'Sent as',
          transactional
            ? 'one transaction: all or none'
            : total === 1
              ? 'one message'
              : 'separate messages, in order per key',
        ],
      ],
      detail: { samples },
      unsupported: publish.unsupported,
      total,
      // A unique lease, since two jobs may produce to one topic at the same time.
      lease: crypto.randomUUID(),
      warnings: [
        ...[...remarks].map(([remark, { count, firstLine }]) => `${about(count, firstLine)}: ${remark}.`),
        ...publish.caveats,
      ],
      async apply(job) {
        const batches = whileWritable(composeAll(source, composer, job.signal), job);
        const note = `Sent ${counted(total, 'message')}.`;
        if (transactional)
          return { note, result: { transactionId: await sendInTransaction(transactional, batches, job) } };
        await sendEach(publish, batches, source, total, job);
        return { note };
      },
      dispose: () => source.close(),
    };
  } catch (error) {
    await source.close();
    throw error;
  }
};
