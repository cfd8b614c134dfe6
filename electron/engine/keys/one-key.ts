import type { ParsedInputOf, ResultOf } from '../../../shared/contract/api.ts';
import { describeHoles, describeUnsearched, faultyHoles } from '../../../shared/model/coverage.ts';
import type { Coverage, Hole } from '../../../shared/model/coverage.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import { describeLaterKey } from '../../../shared/model/keys.ts';
import type { KeyHistory } from '../../../shared/model/keys.ts';
import type { Message } from '../../../shared/model/message.ts';
import type { Remedy } from '../../../shared/model/remedy.ts';
import { withTicks } from '../../async/flow.ts';
import { offered } from '../../brokers/adapter.ts';
import type { HeadIndex } from '../../brokers/positions.ts';
import type { ScanScope } from '../scan/cursors.ts';
import { RangeReader } from '../scan/range-reader.ts';
import type { ScanContext } from '../scan/context.ts';
import { Merge } from '../scan/merge.ts';
import { planRange } from '../scan/plan.ts';
import { ProgressTracker, whileWaiting } from '../scan/progress.ts';
import { overrideOf } from '../scan/schemas/decodings.ts';
import { likelyStoredKey } from '../scan/schemas/recent-keys.ts';
import type { Hit } from '../scan/task.ts';
import { withLogs } from '../scan/with-logs.ts';
import { caveatsOf, checkPastIsKnown, indexOf, resolveHeadScope, storedBytesOf } from './head-scope.ts';

const PROGRESS_EVERY_MS = 250;
/** About how far back a key that was written recently lies. */
const FIRST_WINDOW_MESSAGES = 1000;

type KeyInput = ParsedInputOf<'key.messages'>;

interface KeyLookup extends Pick<KeyHistory, 'likelyPart' | 'caveat'> {
  scanScope: ScanScope;
  /** The parts that a quick lookup does not read. */
  unread?: Hole[];
}

/** The likely part of a decoded key takes a read to find, so it is found only if it `isAskedFor`. */
async function lookupFor(
  scanContext: ScanContext,
  input: KeyInput,
  isAskedFor: boolean,
  signal: AbortSignal,
): Promise<KeyLookup> {
  const { key } = input;
  const scanScope = await resolveHeadScope(scanContext, input.topic, key, signal, input.at);
  const { topic, layout } = scanScope;
  const heads = layout.parts.length > 1 ? offered(topic, 'heads') : undefined;
  let bytes = storedBytesOf(key, scanScope);
  if (isAskedFor && heads?.likelyPart && !bytes && typeof key === 'string') {
    bytes = (await likelyStoredKey(scanContext, input.topic, key, signal)).bytes;
  }
  const likely = bytes && heads?.likelyPart?.(layout, bytes);
  if (!likely || !input.quick) return { scanScope, likelyPart: likely?.id ?? null };
  const caveat = `Only ${topic.partNoun} ${likely.id} of ${layout.parts.length} was read, where ${likely.chosenBy} puts this key. Other producers may have put it elsewhere.`;
  const whole = { topic: topic.summary.name, part: null, from: null, to: null, amount: null };
  return {
    scanScope: { ...scanScope, includes: () => (part) => part.id === likely.id },
    likelyPart: likely.id,
    caveat,
    unread: [{ ...whole, reason: 'assumed', message: caveat }],
  };
}

/** Reads only the key's lineage, a child before its parents, and no further back than `limit` takes. */
async function* readBack(
  scanContext: ScanContext,
  { scanScope, unread = [], ...facts }: KeyLookup,
  input: KeyInput,
  signal: AbortSignal,
): AsyncGenerator<KeyHistory> {
  const progress = new ProgressTracker();
  progress.holes.adopt(unread);
  const { parts } = scanScope.layout;
  const lineage = parts.filter(scanScope.includes(scanScope.layout)).map(({ id }) => id);
  const update = (hits: Hit<'picked'>[] = []): KeyHistory => {
    const messages = hits.map(({ message }) => JSON.parse(message.json) as Message);
    const tombstones = messages.filter((_, index) => hits[index]?.message.deletes).map(({ position }) => position);
    return { messages, tombstones, progress: progress.snapshot(), lineage, partCount: parts.length, ...facts };
  };
  const brief = input.limit !== undefined;
  const planning = planRange(scanContext, [scanScope], { to: input.at, exact: input.exact }, signal, {
    progress,
    brief,
  });
  const { partRanges, notAfter } = yield* whileWaiting(planning, progress, () => update(), signal);
  const selection = { criteria: {}, key: input.key, notAfter, shape: 'picked' as const };
  const expected = brief ? FIRST_WINDOW_MESSAGES : undefined;
  const merge = new Merge(
    new RangeReader(scanContext, selection, { expected, reportsHoles: true, progress }),
    partRanges,
    'backward',
  );
  const options = { limit: input.limit ?? Infinity, estimate: true };
  for await (const hits of withTicks((reading) => merge.hits(reading, options), PROGRESS_EVERY_MS, signal)) {
    if (hits?.length !== 0) yield update(hits);
  }
  yield update();
}

function historyLookup(lookup: KeyLookup, index: HeadIndex, input: KeyInput): KeyLookup {
  const topic = withLogs(lookup.scanScope.topic, (part) =>
    index.history(part, storedBytesOf(input.key, lookup.scanScope)),
  );
  return { ...lookup, scanScope: { ...lookup.scanScope, topic } };
}

/** For a key with no message up to `at`, this tells one that came later from one that was never written or is gone. */
async function findFirstLater(
  scanContext: ScanContext,
  lookup: KeyLookup,
  input: KeyInput,
  signal: AbortSignal,
): Promise<KeyHistory['firstLater']> {
  if (input.at === undefined || input.at === 'latest') return undefined;
  const index = indexOf(lookup.scanScope);
  const { scanScope } = index ? historyLookup(lookup, index, input) : lookup;
  const { partRanges } = await planRange(scanContext, [scanScope], { from: input.at }, signal, { brief: true });
  const selection = { criteria: {}, key: input.key, shape: 'picked' as const };
  const reader = new RangeReader(scanContext, selection, { expected: FIRST_WINDOW_MESSAGES, reportsHoles: true });
  for await (const [hit] of new Merge(reader, partRanges, 'forward').hits(signal, { limit: 1 })) {
    if (!hit) continue;
    const { position, publishedAt } = JSON.parse(hit.message.json) as Message;
    return { position, publishedAt };
  }
  return undefined;
}

async function* readHistory(
  scanContext: ScanContext,
  lookup: KeyLookup,
  input: KeyInput,
  signal: AbortSignal,
): AsyncGenerator<KeyHistory> {
  const index = indexOf(lookup.scanScope);
  if (!index) return yield* readBack(scanContext, lookup, input, signal);
  const head = (await newest(scanContext, lookup, { ...input, at: undefined }, signal)).found?.message.position ?? null;
  for await (const update of readBack(scanContext, historyLookup(lookup, index, input), input, signal)) {
    yield { ...update, head };
  }
}

export async function* keyMessages(
  scanContext: ScanContext,
  input: KeyInput,
  signal: AbortSignal,
): AsyncGenerator<KeyHistory> {
  const lookup = await lookupFor(scanContext, input, true, signal);
  let last: KeyHistory | undefined;
  let found = 0;
  for await (last of readHistory(scanContext, lookup, input, signal)) {
    found += last.messages.length;
    yield last;
  }
  if (!last || found > 0 || last.progress.coverage.holes.length > 0) return;
  const firstLater = await findFirstLater(scanContext, lookup, input, signal);
  if (firstLater) yield { ...last, firstLater };
}

async function newest(
  scanContext: ScanContext,
  lookup: KeyLookup,
  input: KeyInput,
  signal: AbortSignal,
): Promise<{ found: { message: Message; deletes: boolean } | undefined; coverage: Coverage }> {
  const updates = await Array.fromAsync(readBack(scanContext, lookup, { ...input, limit: 1 }, signal));
  const { messages: [message] = [], tombstones = [] } = updates.find(({ messages }) => messages.length > 0) ?? {};
  return { found: message && { message, deletes: tombstones.length > 0 }, coverage: updates.at(-1)!.progress.coverage };
}

/**
 * A decoded key can be stored in several ways, as under two schemas. To the broker each is a key with a head of its own,
 * so one that was deleted, or that only spells the key, does not hide another.
 */
async function newestOfAnyForm(
  scanContext: ScanContext,
  lookup: KeyLookup,
  input: KeyInput,
  signal: AbortSignal,
): ReturnType<typeof newest> {
  const first = await newest(scanContext, lookup, input, signal);
  const { message, deletes } = first.found ?? {};
  if (!message || storedBytesOf(input.key, lookup.scanScope)) return first;
  const isDecoded = message.decodedKey !== undefined;
  if (isDecoded ? !deletes : !(await overrideOf(lookup.scanScope.topic, scanContext.connection.notes))?.key)
    return first;
  const forms = new Set<string>();
  let { found, coverage } = first;
  for await (const update of readBack(scanContext, lookup, { ...input, limit: undefined }, signal)) {
    coverage = update.progress.coverage;
    for (const one of update.messages) {
      const isHead = forms.size < forms.add(JSON.stringify(one.key)).size;
      if (!isHead || one.decodedKey === undefined) continue;
      const head = { message: one, deletes: update.tombstones.includes(one.position) };
      if (!head.deletes) return { found: head, coverage: { ...coverage, finished: true } };
      if (found!.message.decodedKey === undefined) found = head;
    }
  }
  return { found, coverage };
}

export async function keyHead(
  scanContext: ScanContext,
  input: KeyInput,
  signal: AbortSignal,
): Promise<ResultOf<'key.get'>> {
  const lookup = await lookupFor(scanContext, input, input.quick, signal);
  const { scanScope, caveat } = lookup;
  const index = indexOf(scanScope);
  checkPastIsKnown(index, input.at);
  const { found, coverage } = await newestOfAnyForm(scanContext, lookup, input, signal);
  if (found && !found.deletes) return { ...found.message, deleted: false, coverage, ...(caveat && { caveat }) };

  const key = typeof input.key === 'string' ? JSON.stringify(input.key) : `${input.key.base64} (base64)`;
  const holes = describeHoles(coverage.holes).map(({ message }) => message);
  if (faultyHoles(coverage).length > 0 || coverage.unsearched) {
    holes.push(...describeUnsearched(coverage.unsearched));
    const outcome = found ? `is deleted as of ${found.message.position}` : 'was not found';
    throw new WeirError('PARTLY_DONE', `The key ${key} ${outcome} in what could be read. ${holes.join(' ')}`, {
      hint: coverage.unsearched?.opaque
        ? 'Choose a decoding for the keys, which Weir can suggest, or type the key as Weir shows it.'
        : undefined,
    });
  }
  const isAssumed = coverage.holes.some(({ remedy }) => remedy === 'exact');
  const isPartial = Boolean(caveat) || isAssumed;
  const readMore: Remedy = { kind: 'readMore', allParts: Boolean(caveat), exact: isAssumed };
  const missing = (what: string, remedy: Remedy | undefined, ...hints: string[]): WeirError =>
    new WeirError('HEAD_NOT_FOUND', [`The key ${key} ${what}.`, ...holes].join(' '), {
      ...(isPartial ? { remedy: readMore } : { remedy, hint: hints.join(' ') || undefined }),
      brokerCode: index?.missingCode,
    });
  if (found) {
    const { publishedAt, position } = found.message;
    throw missing(`was deleted at ${publishedAt ?? 'an unknown time'}, by ${position}`, {
      kind: 'seeKeyHistory',
      isDeleted: true,
    });
  }
  if (index && (await newest(scanContext, historyLookup(lookup, index, input), input, signal)).found) {
    throw missing(
      'has messages, and no head',
      { kind: 'seeKeyHistory', isDeleted: false },
      ...(await caveatsOf(scanScope, signal)),
    );
  }
  const later = holes.length === 0 && (await findFirstLater(scanContext, lookup, input, signal));
  if (later) {
    const what = describeLaterKey(later.position, later.publishedAt);
    throw missing(what, undefined, ...(await caveatsOf(scanScope, signal)));
  }
  throw missing(
    holes.length > 0
      ? 'was not found'
      : `is not in the retained data of ${scanScope.topic.summary.name}${input.at === undefined ? '' : ' up to that place'}`,
    undefined,
    coverage.holes.some(({ reason }) => reason === 'held')
      ? 'It may be among the messages that are held back.'
      : 'Either it was never written, or retention or compaction has removed its messages.',
    ...(await caveatsOf(scanScope, signal)),
  );
}
