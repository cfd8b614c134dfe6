import type { KeyRing } from '../encryption/key-ring.ts';
import { readEncryption } from '../wire/encryption-fields.ts';
import type { Arrival } from './arrivals.ts';

/** Finds the data key of each entry of an arrival. False while one is being fetched, after which `onFetched` is called. */
export function unlock(arrival: Arrival, ring: KeyRing, onFetched: () => void): boolean {
  for (const part of [...(arrival.earlierChunks ?? []), arrival]) {
    if (part.encryption) {
      if (part.encryption.key) continue;
      return false;
    }
    if (!part.summary) continue;
    let fields: ReturnType<typeof readEncryption>;
    try {
      fields = readEncryption(part.bytes, part.summary.metadataStart, part.summary.payloadStart);
    } catch {
      // Unpacking finds the entry damaged or still encrypted, and reports that.
      continue;
    }
    if (fields.keys.length === 0) continue;
    const encryption: Arrival['encryption'] = (part.encryption = { iv: fields.iv, key: ring.known(fields.keys) });
    if (encryption.key) continue;
    void ring.unwrap(fields.keys).then((key) => {
      encryption.key = key;
      onFetched();
    });
    return false;
  }
  return true;
}
