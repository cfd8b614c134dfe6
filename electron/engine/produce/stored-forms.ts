import { z } from 'zod';
import type { SchemaIds } from '../../brokers/adapter.ts';
import { canonicalJsonOfText } from '../../codecs/decoding/canonical-json.ts';
import type { RecentKeys } from '../scan/schemas/recent-keys.ts';

const storedKeySchema = z.object({ base64: z.string(), schemaId: z.string(), isBinary: z.boolean() });

/** One way in which a topic holds a decoded key. */
export type StoredKey = z.infer<typeof storedKeySchema>;

/** As much as a later run needs to write the same bytes. */
export const savedFormsSchema = z.object({
  /** Those of the newest decoded key, and the id of the newest value that has one. */
  usual: z.object({
    keyId: z.string().optional(),
    keyType: z.string().optional(),
    isBinary: z.boolean().optional(),
    valueId: z.string().optional(),
  }),
  keys: z.array(z.tuple([z.string(), z.array(storedKeySchema)])),
});
export type SavedForms = z.infer<typeof savedFormsSchema>;

/** How a topic's producers write. A key in other bytes than theirs is another key to the broker, and deletes nothing. */
export class StoredForms {
  readonly usual: SavedForms['usual'];
  /** By canonical JSON, with those first that still have a value. */
  readonly #keys: Map<string, StoredKey[]>;
  readonly #used = new Map<string, StoredKey[]>();
  /** The keys that have a value under more than one form. */
  readonly #doubled = new Set<string>();

  constructor({ usual, keys }: SavedForms = { usual: {}, keys: [] }) {
    this.usual = usual;
    this.#keys = new Map(keys);
  }

  static of({ records }: RecentKeys, ids: SchemaIds | undefined): StoredForms {
    const idsOf = (version: string | undefined): Record<'key' | 'value', string> =>
      ids?.split(version) ?? { key: '', value: '' };
    const decoded = records.filter(({ key, decodedKey }) => key !== null && decodedKey !== undefined);
    const [newest] = decoded;
    const forms = new StoredForms({
      usual: {
        keyId: idsOf(newest?.schemaVersion).key || undefined,
        keyType: newest?.keyType,
        isBinary: newest?.isBinary,
        valueId: records.map(({ schemaVersion }) => idsOf(schemaVersion).value).find(Boolean),
      },
      keys: [],
    });
    const heads = [...Map.groupBy(decoded, ({ key }) => key).values()].map(([head]) => head!);
    for (const [json, same] of Map.groupBy(heads, ({ decodedKey }) => canonicalJsonOfText(decodedKey!)!)) {
      if (same.filter(({ deletes }) => !deletes).length > 1) forms.#doubled.add(json);
      const stored = same
        .sort((one, other) => Number(one.deletes) - Number(other.deletes))
        .map(({ key, schemaVersion, isBinary }) => ({
          base64: Buffer.from(key!, 'latin1').toString('base64'),
          schemaId: idsOf(schemaVersion).key,
          isBinary,
        }));
      forms.#keys.set(json, stored);
    }
    return forms;
  }

  get saved(): SavedForms {
    return { usual: this.usual, keys: [...this.#used] };
  }

  /** With a `schemaId`, only a form under that schema. */
  find(json: string, schemaId: string | undefined): StoredKey | undefined {
    const canonical = this.#keys.size > 0 ? (canonicalJsonOfText(json) ?? '') : '';
    const forms = this.#keys.get(canonical);
    if (forms) this.#used.set(canonical, forms);
    return forms?.find((form) => schemaId === undefined || form.schemaId === schemaId);
  }

  isDoubled(json: string): boolean {
    return this.#doubled.size > 0 && this.#doubled.has(canonicalJsonOfText(json) ?? '');
  }
}
