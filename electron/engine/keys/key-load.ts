import type { ParsedInputOf } from '../../../shared/contract/api.ts';
import { WeirError } from '../../../shared/model/errors.ts';
import type { KeyLoad, KeyShare } from '../../../shared/model/keys.ts';
import { javaHash } from '../../../shared/model/workers.ts';
import { RangeReader } from '../scan/range-reader.ts';
import type { ScanContext } from '../scan/context.ts';
import { Merge } from '../scan/merge.ts';
import { planRange, resolveScope } from '../scan/plan.ts';
import { toBytes } from '../scan/filter/present.ts';

const BUSIEST_OF_TOPIC = 20;
const BUSIEST_OF_PART = 5;
/** Java replaces an encoded surrogate with one character, and Node with one for each byte. */
const ENCODED_SURROGATE = /\xed[\xa0-\xbf][\x80-\xbf]?/g;

/** As `new String(bytes, UTF_8).hashCode()` gives it. */
export function javaHashOfBytes(latin1: string): number {
  return javaHash(Buffer.from(latin1.replace(ENCODED_SURROGATE, '\xff'), 'latin1').toString());
}

function busiest(counts: Map<string, number>, decoded: Map<string, string>, limit: number): KeyShare[] {
  return [...counts]
    .sort(([one, oneCount], [other, otherCount]) => otherCount - oneCount || (one < other ? -1 : 1))
    .slice(0, limit)
    .map(([key, messages]) => ({
      key: toBytes(Buffer.from(key, 'latin1')),
      ...(decoded.has(key) && { decodedKey: decoded.get(key) }),
      messages,
    }));
}

export async function keyLoad(
  scanContext: ScanContext,
  input: ParsedInputOf<'keys.load'>,
  signal: AbortSignal,
): Promise<KeyLoad> {
  const { part: only, last } = input;
  const scanScope = await resolveScope(
    scanContext,
    input.topic,
    { parts: only === undefined ? undefined : [only] },
    signal,
  );
  const { topic, layout } = scanScope;
  if (only !== undefined && !layout.parts.some(({ id }) => id === only)) {
    throw new WeirError('NOT_FOUND', `${topic.summary.name} has no ${topic.partNoun} ${only}.`);
  }
  const { partRanges } = await planRange(scanContext, [scanScope], {}, signal, { brief: true });
  const reader = new RangeReader(scanContext, { criteria: {}, shape: 'key' }, { expected: last, reportsHoles: true });
  const load = { messages: 0, keyless: 0, tombstones: 0, hashes: [] as number[] };
  const overall = new Map<string, number>();
  const decoded = new Map<string, string>();
  const parts = new Map(layout.parts.map(({ id }) => [id, { id, messages: 0, counts: new Map<string, number>() }]));
  for await (const hits of new Merge(reader, partRanges, 'backward').hits(signal, { limit: last })) {
    for (const {
      message: { key, decodedKey, part, deletes },
    } of hits) {
      const own = parts.get(part);
      load.messages++;
      if (own) own.messages++;
      if (key === null) {
        load.keyless++;
        continue;
      }
      if (decodedKey !== undefined) decoded.set(key, decodedKey);
      if (deletes) load.tombstones++;
      load.hashes.push(javaHashOfBytes(key));
      for (const counts of [overall, own?.counts]) counts?.set(key, (counts.get(key) ?? 0) + 1);
    }
  }
  return {
    ...load,
    hashes: load.hashes.reverse(),
    coverage: reader.progress.coverage(),
    distinctKeys: overall.size,
    busiest: busiest(overall, decoded, BUSIEST_OF_TOPIC),
    parts: [...parts.values()]
      .filter(({ messages }) => messages > 0)
      .map(({ id, messages, counts }) => ({ id, messages, busiest: busiest(counts, decoded, BUSIEST_OF_PART) })),
  };
}
