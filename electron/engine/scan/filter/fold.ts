// The hit shapes that look only at keys. A fold lists each key's last record in a block without building its message.
// Later blocks overwrite most of those, and a second task over the same block builds only the rest.

import { NO_TIME } from '../../../../shared/model/message.ts';
import type { Batch, RawRecord, Unpacker } from '../../../brokers/block.ts';
import type { FilterTask, Fold, Hit, Run } from '../task.ts';
import { Candidate } from './candidate.ts';
import { codecFor } from './codec.ts';
import { toMessage } from './present.ts';

const KEYED_WEIGHT = 150;

function deletes({ deletesKey, value, unreadable }: RawRecord): boolean {
  return unreadable === undefined && (deletesKey ?? value === null);
}

/** Calls `take` for each committed record in the task's time range, with its ordinal among all of the block's. */
function forEachRecord(
  task: FilterTask,
  unpack: Unpacker,
  take: (record: RawRecord, ordinal: number, batch: Batch) => void,
): Run {
  const { from, to, units } = task.block;
  const { notAfter = Infinity, rawKey } = task.selection;
  const key = rawKey === undefined ? undefined : Buffer.from(rawKey, 'latin1');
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
    // The batch lacks the key. Its times are recorded above all the same, since the merge needs them to move past this
    // part.
    if (key && batch.verbatim()?.some((bytes) => bytes.includes(key)) === false) {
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
  const run = forEachRecord(task, unpack, (record, ordinal) => {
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
  });
  if (last) run.hits.push({ offset: last.offset, time: last.publishedAt, message: folded });
  return run;
}

function listKeys(task: FilterTask, unpack: Unpacker): Run {
  const hits: Hit<'key'>[] = [];
  const run = forEachRecord(task, unpack, (record) => {
    const message = { part: task.part, key: record.key?.toString('latin1') ?? null, deletes: deletes(record) };
    hits.push({ offset: record.offset, time: record.publishedAt, message });
  });
  return { ...run, hits, weight: hits.length * KEYED_WEIGHT };
}

/** The records that `picks` names by ordinal, or those with the key `rawKey`, in the block's order. */
async function pick(task: FilterTask, unpack: Unpacker): Promise<Run> {
  const { picks, rawKey } = task.selection;
  const schemaless = await codecFor({}, task.override);
  const versions = Object.entries(task.decodings).map(
    async ([version, decoding]) => [version, await codecFor(decoding, task.override)] as const,
  );
  const codecs = new Map<string | undefined, typeof schemaless>(await Promise.all(versions));
  const ordinals = new Set(picks);
  const key = rawKey === undefined ? undefined : Buffer.from(rawKey, 'latin1');
  const hits: Hit<'picked'>[] = [];
  const run = forEachRecord(task, unpack, (record, ordinal, { schemaVersion }) => {
    if (key ? !record.key?.equals(key) : !ordinals.has(ordinal)) return;
    const message = toMessage(new Candidate(record, task, schemaVersion, codecs.get(schemaVersion) ?? schemaless));
    hits.push({
      offset: record.offset,
      time: record.publishedAt,
      message: { json: JSON.stringify(message), deletes: deletes(record) },
    });
  });
  const weight = hits.reduce((sum, { message }) => sum + message.json.length, 0);
  return { ...run, hits, weight };
}

export const KEY_SHAPES: Partial<Record<string, (task: FilterTask, unpack: Unpacker) => Run | Promise<Run>>> = {
  fold,
  key: listKeys,
  picked: pick,
};
