import { basename } from 'node:path';
import type { ParsedInputOf } from '../../../shared/contract/api.ts';
import type { Permission, Resource } from '../../../shared/model/access.ts';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import type { FileInput } from '../../../shared/model/granted-file.ts';
import { draftSchema, FORMAT_NAMES } from '../../../shared/model/produce.ts';
import type { FileReading, MessageDraft, ProducePreview } from '../../../shared/model/produce.ts';
import type { Outgoing } from '../../brokers/publish.ts';
import { canonicalJsonOfText } from '../../codecs/decoding/canonical-json.ts';
import { strictUtf8 } from '../../codecs/decoding/text.ts';
import { Log } from '../../log/log.ts';
import { readMessage } from '../scan/read-message.ts';
import { overrideOf } from '../scan/schemas/decodings.ts';
import { readRecentKeys } from '../scan/schemas/recent-keys.ts';
import type { RecentKeys } from '../scan/schemas/recent-keys.ts';
import { counted } from '../text/words.ts';
import type { Planner } from '../writes/planner.ts';
import { required } from '../connections/capabilities.ts';
import type { Connection } from '../connections/connection.ts';
import { openTopic } from '../connections/context.ts';
import { openScanContext } from '../scan/context.ts';
import type { ScanCallContext } from '../scan/context.ts';
import { Composer } from './composer.ts';
import type { Binding } from './composer.ts';
import { ContentFitter } from './content.ts';
import { DraftFile } from './draft-file.ts';
import { openFileSource } from './file-source.ts';
import type { FileSource } from './file-source.ts';
import { MessageSource } from './message-source.ts';
import type { DraftSource } from './message-source.ts';
import { isPlainText } from './outgoing.ts';
import { sending } from './produce-job.ts';
import type { SavedProduce } from './produce-job.ts';

const log = new Log('produce');

const SAMPLES = 3;
const MAX_REMARKS = 20;
const SAMPLE_CHARACTERS = 200;
const SAMPLE_BYTES = 32;
/** A transaction's outcomes are held until it ends. */
const MAX_IN_TRANSACTION = 100_000;

type ProduceInput = ParsedInputOf<'messages.produce'>;

export interface ProduceContext extends ScanCallContext {
  pathToRead(file: FileInput): string;
  authorise: (permission: Permission, resources: Resource[]) => Promise<void>;
}

interface OpenedSource extends DraftSource, Partial<Pick<FileSource, 'description' | 'otherFormat'>> {
  /** Null for a single message. */
  label: string | null;
  file?: DraftFile;
  reading?: FileReading;
}

async function openSource(
  { source, connection, sourceConnection = connection }: ProduceInput,
  context: ProduceContext,
): Promise<OpenedSource> {
  if ('file' in source) {
    const { file: granted, label: given, ...reading } = source;
    const path = context.pathToRead(granted);
    const label = given ?? basename(path);
    const file = await DraftFile.copyOf(path, label, context.signal);
    try {
      return { label, file, reading, ...(await openFileSource(file, reading)) };
    } catch (error) {
      await file.close();
      throw error;
    }
  }
  const original = async (place: { topic: string; position: string }): Promise<MessageDraft> => {
    const input = { connection: sourceConnection, ...place };
    return draftSchema.parse(await readMessage(await openScanContext(input, context), input, context.signal));
  };
  const draft = 'message' in source ? source.message : await original(source.copyOf);
  return {
    label: null,
    unit: 'line',
    drafts: (afterLine) => (afterLine > 0 ? [] : [[{ line: 1, draft, remarks: [] }]]),
  };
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

/** Undefined for someone who may only write. */
async function recentKeysOf(
  input: ProduceInput,
  limit: number,
  context: ProduceContext,
): Promise<RecentKeys | undefined> {
  try {
    await context.authorise('read', [{ connection: input.connection, topic: input.topic }]);
    return await readRecentKeys(await openScanContext(input, context), input.topic, limit, context.signal);
  } catch (error) {
    context.signal.throwIfAborted();
    log.dropped('Could not see how the topic stores its keys', error);
    return undefined;
  }
}

/** The bytes that will be stored, after what they decode to unless that is their own text. */
function shown(side: 'key' | 'value', message: Outgoing, { codec }: Binding): string {
  const bytes = message[side];
  if (bytes === null) return '(null)';
  const cut = (text: string): string =>
    text.length > SAMPLE_CHARACTERS ? `${text.slice(0, SAMPLE_CHARACTERS).toWellFormed()}…` : text || '(empty)';
  const decoded = codec.show(side, message);
  if (decoded === undefined) return cut(strictUtf8(bytes) ?? `(hex) ${bytes.toString('hex', 0, SAMPLE_CHARACTERS)}`);
  const isOwnText =
    isPlainText(bytes) &&
    (JSON.stringify(bytes.toString()) === decoded ||
      canonicalJsonOfText(bytes.toString()) === canonicalJsonOfText(decoded));
  if (isOwnText) return cut(bytes.toString());
  return `${cut(decoded)} as (hex) ${bytes.toString('hex', 0, SAMPLE_BYTES)}${bytes.length > SAMPLE_BYTES ? '…' : ''}`;
}

interface SourceSummary extends ProducePreview {
  total: number;
  lastLine: number;
  bytes: number;
  schemas: Set<string>;
  remarks: Map<string, { count: number; firstLine: number }>;
}

/** Reads and checks every message, before any is sent. */
async function validateSource(source: OpenedSource, composer: Composer, signal: AbortSignal): Promise<SourceSummary> {
  const found: SourceSummary = { total: 0, lastLine: 0, bytes: 0, schemas: new Set(), remarks: new Map(), samples: [] };
  const fitter = new ContentFitter(composer);
  for await (const batch of source.drafts(0)) {
    signal.throwIfAborted();
    for (const numbered of batch) {
      const { line } = numbered;
      try {
        const binding = await composer.bind(numbered, signal);
        const draft = fitter.fit(numbered, binding);
        const message = composer.compose(draft, binding);
        const remarks = await composer.check(draft, message, binding, signal);
        for (const remark of [...remarks, ...numbered.remarks]) {
          const tally = found.remarks.get(remark);
          if (tally) tally.count++;
          else if (found.remarks.size < MAX_REMARKS) found.remarks.set(remark, { count: 1, firstLine: line });
        }
        const { version, codec, declared } = binding;
        if (version) found.schemas.add(`${version.type} version ${version.version}`);
        if (codec !== declared) found.schemas.add("the topic's saved decoding");
        else if (!version) found.schemas.add('none');
        found.lastLine = line;
        found.bytes += message.value?.length ?? 0;
        if (found.total++ >= SAMPLES) continue;
        const [key, value] = [shown('key', message, binding), shown('value', message, binding)];
        found.samples.push({ item: `${source.unit} ${line}`, key, value });
      } catch (error) {
        signal.throwIfAborted();
        const { code = 'INVALID_INPUT', hint, remedy } = error instanceof WeirError ? error : {};
        const place = source.label === null ? 'This message cannot be sent' : `${source.label}, ${source.unit} ${line}`;
        const reading = found.total === 0 && code === 'INVALID_INPUT' ? source.otherFormat : undefined;
        if (reading)
          throw new WeirError(code, `${place}: ${messageOf(error)}`, { remedy: { kind: 'chooseFormat', reading } });
        throw new WeirError(code, `${place}: ${messageOf(error)}`, { hint: hint ?? 'Nothing was sent.', remedy });
      }
    }
  }
  return found;
}

export const planProduce: Planner<'messages.produce', ProduceContext> = async (input, context) => {
  const { connection, topic } = await openTopic(input, context);
  const { name } = topic.summary;
  const publish = required(topic, 'publish');
  const { subjects } = topic.capabilities;
  const takesSubject = ('areKeys' in subjects && subjects.areKeys) || publish.ownFields?.includes('subject');
  if ('file' in input.source && input.source.subject !== undefined && !takesSubject) {
    throw new WeirError('INVALID_INPUT', `The messages of ${name} take no subject.`, { hint: 'Nothing was sent.' });
  }
  await publish.checkWritable?.(context.signal);
  const transactional = input.transaction ? required(topic, 'transactionalPublish') : undefined;
  const sources = await schemaSources(input.sourceConnection ?? input.connection, context);
  const composer = new Composer(topic, {
    sources,
    choice: input.schema,
    override: await overrideOf(topic, connection.notes),
    readRecent: (limit) => recentKeysOf(input, limit, context),
  });
  const source = await openSource(input, context);
  const { file, label, reading, description, otherFormat } = source;
  try {
    const { total, lastLine, bytes, schemas, remarks, samples } = await validateSource(
      source,
      composer,
      context.signal,
    );
    const most = transactional?.maxMessages ?? MAX_IN_TRANSACTION;
    if (transactional && total > most) {
      throw new WeirError('LIMIT_EXCEEDED', `One transaction takes at most ${counted(most, 'message')}.`);
    }
    const about = (count: number, line: number): string =>
      label === null
        ? 'This message'
        : `${counted(count, 'message')} (${count > 1 ? 'first on ' : ''}${source.unit} ${line})`;
    const from = label ?? ('copyOf' in input.source ? Object.values(input.source.copyOf).join(' at ') : 'the editor');
    const sha256 = await file?.sha256(context.signal);
    const transaction = transactional !== undefined;
    const saved: SavedProduce | undefined =
      sha256 === undefined || reading === undefined
        ? undefined
        : {
            connection: input.connection,
            topic: name,
            transaction,
            label: from,
            sha256,
            lastLine,
            reading,
            ...composer.saved,
          };
    return {
      connection,
      topic: name,
      title: `Produce ${counted(total, 'message')} to ${name}`,
      facts: [
        ['From', from],
        ...(description && reading?.format !== 'weir' ? [['Read as', description] as [string, string]] : []),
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
      total,
      auditInput: { ...input, source: 'copyOf' in input.source ? input.source : { from, bytes, sha256, ...reading } },
      warnings: [
        ...(total === 0 ? [`There is no message in ${from}.`] : []),
        ...(otherFormat && ['weir', 'kcat'].includes(otherFormat.format) && reading?.valueField === undefined
          ? [
              `${from} looks like ${FORMAT_NAMES[otherFormat.format]}. Each whole record is sent as a value; the format ${otherFormat.format} sends the messages in them.`,
            ]
          : []),
        ...[...remarks].map(([remark, { count, firstLine }]) => `${about(count, firstLine)}: ${remark}.`),
        ...publish.caveats,
      ],
      ...sending(topic, new MessageSource(source, composer, lastLine), { transaction }),
      ...(file && { saveInput: (folder) => file.save(folder).then(() => saved), dispose: () => file.close() }),
    };
  } catch (error) {
    await file?.close();
    throw error;
  }
};
