// The hit shapes that look only at keys. A fold lists each key's last record in a block without building its message.
// Later blocks overwrite most of those, and a second task over the same block builds only the rest.

import { addUnsearched } from '../../../../shared/model/coverage.ts';
import { NO_TIME } from '../../../../shared/model/message.ts';
import type { Batch, RawRecord, Unpacker } from '../../../brokers/block.ts';
import type { FilterTask, Fold, Hit, Keyed, Run } from '../task.ts';
import { Candidate } from './candidate.ts';
import { BlockCodecs } from './codec.ts';
import type { RecordCodec } from './codec.ts';
import { KeyMatcher } from './key-matcher.ts';
import { toMessage } from './present.ts';

const KEYED_WEIGHT = 150;

function deletes({ deletesKey, value, unreadable }: RawRecord): boolean {
  return unreadable === undefined && (deletesKey ?? value === null);
}

/**
 * Calls `take` for each committed record in the task's time range, with its ordinal among all of the block's. A batch
 * that `isWanted` refuses is not opened.
 */
function forEachRecord(
  task: FilterTask,
  unpack: Unpacker,
  take: (record: RawRecord, ordinal: number, batch: Batch) => void,
  isWanted: (batch: Batch) => boolean,
): Run {
  const { from, to, units } = task.block;
  const { notAfter = Infinity } = task.selection;
  const run: Run = {
    from,
    to,
    units,
    scanned: 0,
    ruledOut: 0,
    undecodable: 0,
    filterErrors: 0,
    hits: [],
    problems: [],
    times: null,
    weight: 0,
  };
  let ordinal = 0;
  for (const batch of unpack(task.block)) {
    if (batch.latestTime !== NO_TIME) {
      run.times = {
        earliest: Math.min(run.times?.earliest ?? Infinity, batch.earliestTime),
        latest: Math.max(run.times?.latest ?? -Infinity, batch.latestTime),
      };
    }
    // Its times are recorded above all the same, since the merge needs them to move past this part.
    if (!isWanted(batch)) {
      run.ruledOut += batch.count;
      continue;
    }
    for (const record of batch.records()) {
      const { state } = record;
      if (record.publishedAt <= notAfter && (state === 'plain' || state === 'committed')) take(record, ordinal, batch);
      ordinal++;
    }
  }
  run.scanned = ordinal + run.ruledOut;
  return run;
}

function fold(task: FilterTask, unpack: Unpacker): Run {
  const folded: Fold = {
    part: task.part,
    block: task.block,
    keys: [],
    versions: [],
    ordinals: [],
    tombstones: new Set(),
    keyless: 0,
    hidden: 0,
  };
  const { keys, versions, ordinals, tombstones } = folded;
  const slots = new Map<string, number>();
  let last: RawRecord | undefined;
  const take = (record: RawRecord, ordinal: number): void => {
    last = record;
    const key = record.key?.toString('latin1');
    if (key === undefined) {
      folded[record.unreadable === undefined ? 'keyless' : 'hidden']++;
      return;
    }
    const slot = slots.get(key) ?? keys.length;
    if (slot === keys.length) {
      slots.set(key, slot);
      keys.push(key);
    }
    versions[slot] = (versions[slot] ?? 0) + 1;
    ordinals[slot] = ordinal;
    if (deletes(record)) tombstones.add(slot);
    else if (tombstones.size > 0) tombstones.delete(slot);
  };
  // The second task decodes, so it must be told the versions that only unpacking shows.
  const schemaVersions = new Set(task.block.schemaVersions);
  const run = forEachRecord(task, unpack, take, ({ schemaVersion }) => {
    if (schemaVersion !== undefined) schemaVersions.add(schemaVersion);
    return true;
  });
  folded.block = { ...task.block, schemaVersions: [...schemaVersions], hidesSchemas: false };
  if (last) run.hits.push({ offset: last.offset, time: last.publishedAt, message: folded });
  return run;
}

/** Calls `take` for each record of the batches that `matcher`, if there is one, does not rule out. */
async function forEachCandidate(
  task: FilterTask,
  unpack: Unpacker,
  take: (candidate: Candidate, ordinal: number) => void,
  matcher?: KeyMatcher,
): Promise<Run> {
  const codecs = await BlockCodecs.of(task);
  let codec: RecordCodec | undefined;
  const run = forEachRecord(
    task,
    unpack,
    (record, ordinal, { schemaVersion }) => take(new Candidate(record, task, schemaVersion, codec!), ordinal),
    (batch) => {
      codec = codecs.for(batch);
      return codec !== undefined && !matcher?.rulesOut(batch, codec);
    },
  );
  return { ...run, ...codecs.found };
}

async function listKeys(task: FilterTask, unpack: Unpacker): Promise<Run> {
  const hits: Hit<'key'>[] = [];
  let weight = 0;
  const run = await forEachCandidate(task, unpack, (candidate) => {
    const { record } = candidate;
    const message: Keyed = {
      part: task.part,
      key: record.key?.toString('latin1') ?? null,
      deletes: deletes(record),
      decodedKey: candidate.decodedJson('key'),
      isBinary: record.details.keyType === 'binary',
      schemaVersion: candidate.schemaVersion ?? undefined,
      keyType: candidate.typeOf('key'),
    };
    weight += KEYED_WEIGHT + (message.decodedKey?.length ?? 0);
    hits.push({ offset: record.offset, time: record.publishedAt, message });
  });
  return { ...run, hits, weight };
}

/** The records that `picks` names by ordinal, or those with the key `key`, in the block's order. */
async function pick(task: FilterTask, unpack: Unpacker): Promise<Run> {
  const { picks, key } = task.selection;
  const ordinals = new Set(picks);
  const matcher = key === undefined ? undefined : new KeyMatcher(key);
  const hits: Hit<'picked'>[] = [];
  const missed = { undecodable: 0, opaque: 0 };
  const take = (candidate: Candidate, ordinal: number): void => {
    const { record } = candidate;
    if (matcher ? matcher.matches(candidate) : ordinals.has(ordinal)) {
      const message = { json: JSON.stringify(toMessage(candidate)), deletes: deletes(record) };
      hits.push({ offset: record.offset, time: record.publishedAt, message });
    } else if (matcher?.cannotTell(candidate)) missed[candidate.decodeError === undefined ? 'opaque' : 'undecodable']++;
  };
  const run = await forEachCandidate(task, unpack, take, matcher);
  const weight = hits.reduce((sum, { message }) => sum + message.json.length, 0);
  const { undecodable, opaque } = missed;
  const unsearched = undecodable + opaque > 0 && { undecodable, unsearched: addUnsearched(undefined, missed) };
  return { ...run, hits, weight, ...unsearched };
}

export const KEY_SHAPES: Partial<Record<string, (task: FilterTask, unpack: Unpacker) => Run | Promise<Run>>> = {
  fold,
  key: listKeys,
  picked: pick,
};
