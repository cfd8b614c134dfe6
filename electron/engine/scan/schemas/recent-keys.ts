import { spellingsOfKey } from '../../../codecs/typed-key.ts';
import { canonicalJsonOfText } from '../../../codecs/decoding/canonical-json.ts';
import { withOverride } from '../../../codecs/decoding/override.ts';
import type { ScanContext } from '../context.ts';
import { Merge } from '../merge.ts';
import { planRange, resolveScope } from '../plan.ts';
import { RangeReader } from '../range-reader.ts';
import type { Keyed } from '../task.ts';
import { Decodings } from './decodings.ts';

const FEW_MESSAGES = 200;

/** How the newest messages of a topic are written. A broker tells keys apart by their bytes, and a decoded key can have many. */
export interface RecentKeys {
  /** Newest first. */
  records: Keyed[];
  /** The topic has no others. */
  isWhole: boolean;
}

export async function readRecentKeys(
  scanContext: ScanContext,
  topic: string,
  limit: number,
  signal: AbortSignal,
): Promise<RecentKeys> {
  const scanScope = await resolveScope(scanContext, topic, {}, signal);
  const { partRanges } = await planRange(scanContext, [scanScope], {}, signal, { brief: true });
  const reader = new RangeReader(scanContext, { criteria: {}, shape: 'key' }, { expected: limit, reportsHoles: true });
  const hits = await Array.fromAsync(new Merge(reader, partRanges, 'backward').hits(signal, { limit }));
  const records = hits.flat().map(({ message }) => message);
  return { records, isWhole: records.length < limit && reader.progress.coverage().holes.length === 0 };
}

/** The bytes that the topic's producers would store for a typed key, for a guess at where they put it. */
export async function likelyStoredKey(
  scanContext: ScanContext,
  name: string,
  typed: string,
  signal: AbortSignal,
): Promise<{ bytes: Buffer; isBinary: boolean }> {
  const topic = await scanContext.connection.topic(name, signal);
  const decodings = new Decodings(scanContext.connection.notes);
  const spellings = spellingsOfKey(typed);
  // `C:\new` is more often itself than a key with a line break.
  const spelled = { bytes: spellings.at(/^[^"].*\\[nrt]/.test(typed) ? 0 : -1)!, isBinary: false };
  if (await decodings.isStoredAsTyped(typed, topic, signal)) return spelled;
  const { records } = await readRecentKeys(scanContext, name, FEW_MESSAGES, signal);
  const decoded = records.filter(({ key, decodedKey }) => key !== null && decodedKey !== undefined);
  const readings = [canonicalJsonOfText(typed), JSON.stringify(typed)].filter((json) => json !== undefined);
  const same =
    decoded.find(({ decodedKey }) => readings.includes(canonicalJsonOfText(decodedKey!)!)) ??
    records.find(({ key }) => spellings.some((bytes) => bytes.toString('latin1') === key));
  if (same) return { bytes: Buffer.from(same.key!, 'latin1'), isBinary: same.isBinary };
  const [newest] = decoded;
  if (!newest) return { ...spelled, isBinary: records.some(({ isBinary }) => isBinary) };
  const { schemaVersion, keyType, isBinary } = newest;
  const found = await decodings.for(topic, schemaVersion === undefined ? [] : [schemaVersion]);
  const { key } = withOverride(found.decodings[schemaVersion ?? ''] ?? {}, found.override);
  const { compileMessageCodec, withMessageTypes } = await import('../../../codecs/encoding/message-codec.ts');
  const codec = await compileMessageCodec(withMessageTypes({ key }, { key: keyType }));
  for (const json of readings) {
    try {
      return { bytes: codec.encodeKey(json).key ?? spelled.bytes, isBinary };
    } catch {
      // It is no key of this schema, read this way.
    }
  }
  return { ...spelled, isBinary };
}
