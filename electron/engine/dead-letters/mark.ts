import type { Coverage } from '../../../shared/model/coverage.ts';
import type { QueueMark } from '../../../shared/model/dead-letter.ts';
import { formatPosition } from '../../../shared/model/offset.ts';
import { formatFieldRef, originFields, parseFieldRef, rolesOf } from '../../../shared/model/queue-fields.ts';
import type { FieldMap, MarkPreview, PreviewedLetter } from '../../../shared/model/queue-fields.ts';
import { strictUtf8 } from '../../codecs/decoding/text.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { Connection } from '../connections/connection.ts';
import type { ScanContext } from '../scan/context.ts';
import type { PackedRecord } from '../scan/filter/packed.ts';
import { planRange, resolveScope } from '../scan/plan.ts';
import { RangeReader } from '../scan/range-reader.ts';
import { counted } from '../text/words.ts';
import { causeOf } from './cause.ts';
import { LetterContent } from './fields/content.ts';
import { QueueReading } from './queue-reading.ts';
import type { QueuedFacts } from './queue-reading.ts';
import { presumedSource } from './queues.ts';
import { readRecords } from './records.ts';
import { takeSample } from './sample.ts';
import type { QueueSample } from './sample.ts';

const LETTERS_SHOWN = 5;
const SOURCES_SHOWN = 20;
const LINE_LENGTH = 300;

/** A mark as it is stored: with its source's full name, and each field in one spelling. */
export async function normaliseMark(connection: Connection, mark: QueueMark, signal: AbortSignal): Promise<QueueMark> {
  const source = mark.source && (await connection.topic(mark.source, signal)).summary.name;
  const spelt = rolesOf(mark.fields).map(([role, texts]): [string, string[]] => [
    role,
    [...new Set(texts.map((text) => formatFieldRef(parseFieldRef(text)!)))],
  ]);
  return { isQueue: mark.isQueue, source, fields: mark.fields && Object.fromEntries(spelt) };
}

async function sampleQueue(
  scanContext: ScanContext,
  name: string,
  signal: AbortSignal,
): Promise<QueueSample & { topic: Topic; coverage: Coverage }> {
  const scanScope = await resolveScope(scanContext, name, {}, signal);
  const { partRanges } = await planRange(scanContext, [scanScope], {}, signal);
  const reader = new RangeReader(scanContext, { criteria: {}, shape: 'packed' }, { reportsHoles: true });
  const runs = readRecords(reader, partRanges, signal);
  try {
    const sample = await takeSample(scanContext, runs, partRanges, signal);
    return { ...sample, topic: scanScope.topic, coverage: { ...reader.progress.coverage(), finished: true } };
  } finally {
    await runs.return(undefined);
  }
}

/** Whether a queue serves this topic, by its mark, by its name, or by what marked fields say in a sample. */
export async function servesTopic(
  scanContext: ScanContext,
  queue: Topic,
  source: string,
  signal: AbortSignal,
): Promise<boolean> {
  const { connection } = scanContext;
  const mark = await connection.notes.get(queue.summary.name, 'queue');
  if (mark?.isQueue === false) return false;
  if ((await presumedSource(connection, queue, mark, signal))?.topic === source) return true;
  if (originFields(mark?.fields).length === 0) return false;
  const { letters } = await sampleQueue(scanContext, queue.summary.name, signal);
  const reading = await QueueReading.open(connection, queue, { mark, isQueue: true }, signal);
  const { facts } = await reading.read(
    letters.map(({ record }) => record),
    signal,
  );
  return facts.some((each) => each?.origin?.topic === source);
}

function lineOf(bytes: Buffer | null): string | null {
  if (bytes === null) return null;
  const text = strictUtf8(bytes);
  if (text === undefined || /[^\P{Cc}\s]/u.test(text)) return `(${counted(bytes.length, 'byte')}, not text)`;
  return text.length > LINE_LENGTH ? `${text.slice(0, LINE_LENGTH).toWellFormed()}…` : text;
}

function toPreviewed(reading: QueueReading, part: string, record: PackedRecord, facts: QueuedFacts): PreviewedLetter {
  const { origin, reason, attempts, consumer, sourceGuess = null, body } = facts;
  const isCopy = body === 'copy' && record.unreadable === undefined;
  const kept = isCopy ? record.headers.map(([name]) => name).filter((name) => !reading.owns(name)) : [];
  return {
    position: formatPosition(part, record.offset),
    source: origin?.topic ?? null,
    sourceGuess,
    originPosition:
      origin?.offset && origin.part !== null ? formatPosition(origin.part, origin.offset) : (origin?.offset ?? null),
    reason: reason?.split(/\r?\n/, 1)[0]!.slice(0, LINE_LENGTH).toWellFormed() ?? null,
    attempts,
    consumer,
    key: isCopy ? lineOf(record.key) : null,
    value: isCopy ? lineOf(record.value) : null,
    headers: kept,
    isPointer: body === 'pointer',
    problem: record.unreadable ?? null,
  };
}

/** One of each kind first, so that an odd letter is not hidden behind a thousand alike. */
function varied(letters: PreviewedLetter[]): PreviewedLetter[] {
  const kinds = [
    ({ source, isPointer, problem, reason }: PreviewedLetter) => `${source} ${isPointer} ${problem} ${reason === null}`,
    ({ reason }: PreviewedLetter) => causeOf(reason ?? ''),
  ];
  const firsts = kinds.flatMap((kindOf) => [...Map.groupBy(letters, kindOf).values()].map(([first]) => first!));
  const shown = new Set(new Set([...firsts, ...letters]).values().take(LETTERS_SHOWN));
  return letters.filter((letter) => shown.has(letter));
}

function warningsOf(reading: QueueReading, letters: PreviewedLetter[], found: MarkPreview['found']): string[] {
  const { missingSources, mark, counts, topic } = reading;
  const share = (count: number): string =>
    `${count.toLocaleString('en')} of the ${counted(letters.length, 'sampled letter')}`;
  const unnamed = letters.filter(({ source }) => source === null).length;
  const lost = letters.filter(({ source }) => source !== null && missingSources.has(source));
  const failing = letters.filter(({ problem }) => problem !== null);
  const warnings = [
    ...Object.keys(found).map((field) => found[field] === 0 && `No sampled letter has ${field}.`),
    unnamed > 0 &&
      `No origin is named by ${share(unnamed)}. Give a source for those, or a target when you replay them.`,
    lost[0] &&
      `The origin of ${share(lost.length)} is no ${topic.vocabulary.topic} that Weir can find. The first is ${JSON.stringify(lost[0].source!.slice(0, 200))}.`,
    failing[0] &&
      `A replay would fail on ${share(failing.length)}. The first is at ${failing[0].position}: ${failing[0].problem}`,
    mark?.fields?.payload &&
      counts.notUnwrapped > 0 &&
      `There is no envelope around ${share(counts.notUnwrapped)}. Such a letter is sent as it is.`,
  ];
  return letters.length === 0 ? [] : warnings.filter((warning) => typeof warning === 'string');
}

/** A mark replaces the whole proposal, so one that names only a reason would quietly lose the origin. */
function omittedRoles({ fields, source }: QueueMark, proposed: FieldMap): string[] {
  const omitted = {
    origin: source === undefined && originFields(fields).length === 0 ? originFields(proposed) : [],
    original: fields?.payload ? [] : (proposed.payload ?? []),
  };
  return Object.entries(omitted).flatMap(([what, texts]) =>
    texts.length > 0
      ? [`The letters seem to keep their ${what} in ${texts.join(' or ')}, which this mark leaves out.`]
      : [],
  );
}

/** Reads a sample of a queue as this mark would. Without fields in it, the proposed ones are shown as if confirmed. */
export async function previewMark(
  scanContext: ScanContext,
  name: string,
  wanted: QueueMark,
  signal: AbortSignal,
): Promise<MarkPreview> {
  const { connection } = scanContext;
  const { topic, letters: sample, isWhole, coverage } = await sampleQueue(scanContext, name, signal);
  const stored = sample.map(({ record }) => record);
  const survey = (await QueueReading.open(connection, topic, { mark: null, isQueue: false }, signal)).survey(
    stored,
    signal,
  );
  const proposed = await survey.propose();
  const mark = await normaliseMark(connection, { ...wanted, fields: wanted.fields ?? proposed }, signal);
  const fields: FieldMap = mark.fields ?? {};
  const reading = await QueueReading.open(connection, topic, { mark, isQueue: true }, signal);
  const { records, facts } = await reading.read(stored, signal);
  const letters = sample.map(({ part }, index) => toPreviewed(reading, part, records[index]!, facts[index]!));
  const contents = stored.map((record) => new LetterContent(record));
  const countOf = (field: string): [string, number] => {
    const ref = parseFieldRef(field)!;
    return [field, contents.filter((content) => content.get(ref) !== undefined).length];
  };
  const found = Object.fromEntries(rolesOf(fields).flatMap(([, texts]) => texts.map(countOf)));
  const sources = [...Map.groupBy(letters, ({ source }) => source)]
    .map(([source, { length }]) => ({
      topic: source,
      count: length,
      exists: source !== null && !reading.missingSources.has(source),
    }))
    .sort((one, other) => other.count - one.count);
  return {
    fields,
    proposed,
    available: survey.available,
    sampled: letters.length,
    isWhole,
    coverage,
    found,
    sources: sources.slice(0, SOURCES_SHOWN),
    sourcesLeftOut: Math.max(0, sources.length - SOURCES_SHOWN),
    warnings: [...omittedRoles(mark, proposed), ...warningsOf(reading, letters, found)],
    letters: varied(letters),
  };
}
