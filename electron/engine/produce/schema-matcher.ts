import { isDeepStrictEqual } from 'node:util';
import { WeirError } from '../../../shared/model/errors.ts';
import type { SchemaVersion } from '../../../shared/model/schema.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';

/** Version numbers mean nothing outside their topic, so a version is found on the target by its definition. */
export class SchemaMatcher {
  readonly #target: Topic;
  readonly #lists = new Map<Topic, Promise<SchemaVersion[]>>();
  readonly #matches = new Map<Topic, Map<string, Promise<string>>>();

  constructor(target: Topic) {
    this.#target = target;
  }

  /** Oldest first. */
  versionsOf(topic: Topic, signal: AbortSignal): Promise<SchemaVersion[]> {
    const list = this.#lists.get(topic) ?? offered(topic, 'schemas')?.list(signal) ?? Promise.resolve([]);
    this.#lists.set(topic, list);
    return list;
  }

  /** The target's version with the definition that `version` has on `source`. Throws SCHEMA_MISMATCH. */
  match(source: Topic, version: string, signal: AbortSignal): Promise<string> {
    const known = this.#matches.get(source) ?? new Map<string, Promise<string>>();
    const match = known.get(version) ?? this.#find(source, version, signal);
    this.#matches.set(source, known.set(version, match));
    return match;
  }

  async #find(source: Topic, version: string, signal: AbortSignal): Promise<string> {
    const target = this.#target;
    if ([source, target].every((topic) => offered(topic, 'schemas')?.idsInBytes)) return version;
    if (offered(target, 'publish')?.plainVersions) return version;
    const wanted = (await this.versionsOf(source, signal)).find((known) => known.version === version);
    if (!wanted) throw new WeirError('SCHEMA_MISMATCH', `${source.summary.name} has no schema version ${version}.`);
    const alike = (await this.versionsOf(target, signal)).filter(
      ({ type, definition }) => type === wanted.type && definition === wanted.definition,
    );
    const same = alike.findLast(({ properties }) => isDeepStrictEqual(properties, wanted.properties));
    if (same) return same.version;

    // Clients add properties of their own. They matter only where they change how the bytes are read.
    const reading = async (topic: Topic, of: string): Promise<unknown> => {
      const decoding = await offered(topic, 'schemas')?.decoding(of, signal);
      return [decoding?.inlineKey, decoding?.unsupported];
    };
    for (const candidate of alike.toReversed()) {
      if (isDeepStrictEqual(await reading(target, candidate.version), await reading(source, version))) {
        return candidate.version;
      }
    }
    const cause = `${target.summary.name} has no schema version with the ${wanted.type} definition that is version ${version} of ${source.summary.name}.`;
    throw new WeirError('SCHEMA_MISMATCH', cause, { hint: 'Register that schema on the target first.' });
  }
}
