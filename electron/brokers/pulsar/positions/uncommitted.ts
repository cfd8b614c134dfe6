// A reader is never given aborted entries, nor any from an open transaction's first write on. The admin API hands out
// single entries, with their metadata as headers, so those fill the gaps that a reader leaves.

import { WeirError } from '../../../../shared/model/errors.ts';
import type { MessageState } from '../../../../shared/model/message.ts';
import { compareOffsets, earlierOffset, laterOffset, START } from '../../../../shared/model/offset.ts';
import type { Offset } from '../../../../shared/model/offset.ts';
import { mapLimited, sleep } from '../../../async/flow.ts';
import type { HttpResponse } from '../../../net/http.ts';
import { classicPath } from '../../../pulsar-client/core/admin-paths.ts';
import type { EntryPosition } from '../../../pulsar-client/core/entry-reader.ts';
import { peekEntry } from '../../../pulsar-client/wire/entry.ts';
import { ProtoWriter } from '../../../pulsar-client/wire/proto-writer.ts';
import { METADATA, PAIR } from '../../../pulsar-client/wire/tags.ts';
import type { PartLog } from '../../adapter.ts';
import { omittedBlock } from '../../block.ts';
import type { Block } from '../../block.ts';
import { BlockBuilder, entriesOf } from '../block-format.ts';
import type { StoredEntry } from '../block-format.ts';
import { compareEntries, entryBeyond, nextEntry, toOffset, toPoint } from '../offsets.ts';
import { TRIMMED } from '../part-log.ts';
import type { PulsarLog } from '../part-log.ts';
import { internalStats } from './classic-subscriptions.ts';
import type { InternalStats } from './classic-subscriptions.ts';
import { endedTransactions } from './ended-transactions.ts';
import { parseEntry, PARTS_AT_ONCE } from './subscriptions.ts';

const ENTRIES_PER_STEP = 64;
const POLL_MS = 500;

type Header = (name: string) => string | undefined;

function headersOf({ headers }: HttpResponse): Header {
  return (name) => headers[`x-pulsar-${name}`]?.toString();
}

function transactionOf(header: Header): string | undefined {
  return header('txnid-most-bits') && `${header('txnid-most-bits')}:${header('txnid-least-bits')}`;
}

async function stateOf(header: Header, hasEnded: (id: string) => Promise<boolean>): Promise<MessageState> {
  const id = transactionOf(header);
  const isExact = header('txn-consumable') !== undefined;
  if (!isExact && header('txn-uncommitted') === undefined) {
    throw new WeirError('UNSUPPORTED', 'This broker does not say which of its entries are aborted or uncommitted.', {
      hint: 'Read only what is committed, or upgrade the broker. Pulsar 3.0.7 says it.',
    });
  }
  if (header('txn-aborted') === 'true') return 'aborted';
  if (header('txn-uncommitted') === 'true') {
    return isExact || (id !== undefined && !(await hasEnded(id))) ? 'open' : 'held';
  }
  if (header('txn-consumable') === 'false') return 'held';
  return id === undefined ? 'plain' : 'committed';
}

/** The body comes uncompressed. */
function rebuildEntry(header: Header, body: Buffer): Buffer {
  const writer = new ProtoWriter();
  const write = <T>(name: string, convert: (text: string) => T, put: (value: T) => void): void => {
    const text = header(name);
    if (text !== undefined) put(convert(text));
  };
  const number = (name: string, tag: number, convert: (text: string) => number | bigint = BigInt): void =>
    write(name, convert, (value) => writer.number(tag, value));
  const bytes = (name: string, tag: number, encoding: BufferEncoding): void =>
    write(
      name,
      (text) => Buffer.from(text, encoding),
      (value) => writer.bytes(tag, value),
    );
  const flag = (text: string): number => Number(text === 'true');
  bytes('producer-name', METADATA.producerName, 'utf8');
  bytes('partition-key', METADATA.key, 'utf8');
  bytes('base64-schema-version', METADATA.schemaVersion, 'base64');
  bytes('base64-ordering-key', METADATA.orderingKey, 'base64');
  number('sequence-id', METADATA.sequenceId);
  number('publish-time', METADATA.publishTime, Date.parse);
  number('event-time', METADATA.eventTime, Date.parse);
  number('num-batch-message', METADATA.messageCount);
  number('txnid-most-bits', METADATA.transactionMost);
  number('txnid-least-bits', METADATA.transactionLeast);
  number('partition-key-b64-encoded', METADATA.keyIsBase64, flag);
  number('null-value', METADATA.nullValue, flag);
  for (const [name, value] of Object.entries(JSON.parse(header('property') ?? '{}') as Record<string, string>)) {
    const pair = new ProtoWriter();
    pair.bytes(PAIR.key, name);
    pair.bytes(PAIR.value, value);
    writer.bytes(METADATA.property, pair.view());
  }
  const size = Buffer.alloc(4);
  size.writeUInt32BE(writer.at);
  return Buffer.concat([size, writer.view(), body]);
}

async function toStored(
  position: EntryPosition,
  response: HttpResponse,
  hasEnded: (id: string) => Promise<boolean>,
): Promise<StoredEntry[]> {
  const header = headersOf(response);
  if (header('marker-type') !== undefined) return [];
  const state = await stateOf(header, hasEnded);
  const isChunk = Number(header('num-chunks-from-msg') ?? 1) > 1;
  // What is left of a readable message here is an early chunk, and its last chunk brings the whole.
  if (isChunk && (state === 'plain' || state === 'committed')) return [];
  const unreadable = isChunk
    ? 'It is one chunk of a larger message.'
    : header('is-encrypted') === 'true'
      ? 'It is encrypted.'
      : undefined;
  return [{ ...position, bytes: rebuildEntry(header, response.body), note: { chunks: 1, state, unreadable } }];
}

function* entriesBetween(
  { ledgers, lastConfirmedEntry }: InternalStats,
  from: Offset,
  to: Offset,
): Generator<EntryPosition> {
  const [first, until, last] = [toPoint(from), entryBeyond(toPoint(to)), parseEntry(lastConfirmedEntry)];
  for (const { ledgerId: ledger, entries } of ledgers.filter(({ ledgerId }) => ledgerId >= first.ledger)) {
    const length = ledger === last.ledger ? last.entry + 1 : entries;
    for (let entry = ledger === first.ledger ? first.entry : 0; entry < length; entry++) {
      if (compareEntries({ ledger, entry }, until) >= 0) return;
      yield { ledger, entry };
    }
  }
}

function* pack(entries: StoredEntry[], from: Offset, to: Offset): Generator<Block> {
  let builder = new BlockBuilder();
  let start = from;
  for (const stored of entries) {
    if (!builder.hasRoomFor(stored)) {
      yield builder.finish(start, toOffset(stored));
      [builder, start] = [new BlockBuilder(), toOffset(stored)];
    }
    builder.add(stored, peekEntry(stored.bytes));
  }
  yield builder.finish(start, to);
}

export function uncommittedLog(log: PulsarLog): PartLog {
  const { session, name } = log.topic;
  const storedEnd = (stats: InternalStats | undefined): Offset => {
    const last = stats && parseEntry(stats.lastConfirmedEntry);
    return last && last.entry >= 0 ? toOffset(nextEntry(last)) : START;
  };

  const firstCut = (stats: InternalStats | undefined): Offset =>
    stats?.ledgers[0] ? toOffset({ ledger: stats.ledgers[0].ledgerId, entry: 0 }) : START;

  async function* fill(
    stats: InternalStats,
    known: StoredEntry[],
    from: Offset,
    to: Offset,
    signal: AbortSignal,
  ): AsyncGenerator<Block> {
    const byOffset = new Map(known.map((stored) => [toOffset(stored), stored]));
    const fetchEntry = ({ ledger, entry }: EntryPosition): Promise<HttpResponse> =>
      session.admin.raw('GET', `${classicPath(name)}/ledger/${ledger}/entry/${entry}`, { signal });
    const endedAt = async (position: EntryPosition): Promise<string | undefined> => {
      const header = headersOf(await fetchEntry(position));
      return header('marker-type') && transactionOf(header);
    };
    let hasEnded: ((id: string) => Promise<boolean>) | undefined;
    const obtain = async (step: EntryPosition[]): Promise<StoredEntry[]> => {
      const responses = await mapLimited(step, PARTS_AT_ONCE, async (position) =>
        byOffset.has(toOffset(position)) ? undefined : fetchEntry(position),
      );
      const found: StoredEntry[] = [];
      for (const [index, position] of step.entries()) {
        const ask = async (id: string): Promise<boolean> => {
          const later = entriesBetween(stats, toOffset(position), storedEnd(stats));
          return (hasEnded ??= await endedTransactions(session, { positions: later, endedAt }, signal))(id);
        };
        const response = responses[index];
        found.push(...(response ? await toStored(position, response, ask) : [byOffset.get(toOffset(position))!]));
      }
      return found;
    };
    const positions = entriesBetween(stats, from, to);
    for (let start = from; compareOffsets(start, to) < 0;) {
      const step = Array.from({ length: ENTRIES_PER_STEP }, () => positions.next().value as EntryPosition | undefined);
      const last = step.at(-1);
      const end = last ? earlierOffset(toOffset(nextEntry(last)), to) : to;
      yield* pack(await obtain(step.filter((position) => position !== undefined)), start, end);
      start = end;
    }
  }

  return {
    end: async (signal) => storedEnd(await internalStats(log, signal)),
    async extent(signal) {
      const stats = await internalStats(log, signal);
      const end = storedEnd(stats);
      return { start: earlierOffset(firstCut(stats), end), end };
    },
    async *read(from, to, readAhead, signal) {
      for (let start = from; ; await sleep(POLL_MS, signal)) {
        const readable = await log.end(signal);
        const stats = await internalStats(log, signal);
        const end = to ?? storedEnd(stats);
        const kept = start === START ? start : laterOffset(start, earlierOffset(stats ? firstCut(stats) : end, end));
        if (kept !== start) yield omittedBlock(start, kept, TRIMMED);
        start = kept;
        const joint = laterOffset(start, earlierOffset(readable, end));
        if (stats && compareOffsets(start, joint) < 0) {
          for await (const block of log.read(start, joint, readAhead, signal)) {
            if (block.omitted) yield block;
            else yield* fill(stats, [...entriesOf(block)], block.from, block.to, signal);
          }
        }
        if (stats) yield* fill(stats, [], joint, end, signal);
        if (to !== null) return;
        start = laterOffset(start, end);
      }
    },
    async before(offset, count, signal) {
      const stats = await internalStats(log, signal);
      const point = toPoint(offset);
      if (point.entry > 0) return log.before(offset, count, signal);
      // The log finds the previous ledger by reading, which cannot see one that is wholly withheld.
      const previous = stats?.ledgers.findLast(({ ledgerId, entries }) => ledgerId < point.ledger && entries > 0);
      if (previous) return toOffset({ ledger: previous.ledgerId, entry: Math.max(0, previous.entries - count) });
      return point.index > 0 ? toOffset(point) : null;
    },
    async offsetAt(time, signal) {
      const [cut, readable] = await Promise.all([log.offsetAt(time, signal), log.end(signal)]);
      const stats = compareOffsets(cut, readable) >= 0 ? await internalStats(log, signal) : undefined;
      if (!stats) return cut;
      for await (const block of fill(stats, [], cut, storedEnd(stats), signal)) {
        for (const stored of entriesOf(block)) if (peekEntry(stored.bytes).publishTime >= time) return toOffset(stored);
      }
      return laterOffset(cut, storedEnd(stats));
    },
    measure: (from, to, signal) => log.measure(from, to, signal),
  };
}
