import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import type { MessageDraft } from '../../../shared/model/produce.ts';
import type { DecodingOverride, SchemaVersion } from '../../../shared/model/schema.ts';
import { offered } from '../../brokers/adapter.ts';
import type { SchemaIds, Topic } from '../../brokers/adapter.ts';
import { required } from '../connections/capabilities.ts';
import type { Connection } from '../connections/connection.ts';
import { SchemaMatcher } from './schema-matcher.ts';
import type { SavedForms } from './stored-forms.ts';

/** What bears on the version of one kind of draft. */
export interface DraftKind extends Pick<MessageDraft, 'schemaVersion' | 'topic'> {
  /** The sides that are given decoded. */
  encodes: Record<'key' | 'value', boolean>;
  override: DecodingOverride | null;
  usual: () => Promise<SavedForms['usual']>;
}

function stated(version: string | undefined, type: string): SchemaVersion | undefined {
  return version === undefined ? undefined : { version, type, createdAt: null, definition: '', properties: {} };
}

/** Picks the target's schema version for a draft. */
export class VersionChooser {
  readonly #target: Topic;
  readonly #sources: Pick<Connection, 'topic'>;
  readonly #choice: string;
  readonly #matcher: SchemaMatcher;

  /** `choice` is `match`, `latest`, `none` or a version. */
  constructor(target: Topic, sources: Pick<Connection, 'topic'>, choice: string) {
    this.#target = target;
    this.#sources = sources;
    this.#choice = choice;
    this.#matcher = new SchemaMatcher(target);
  }

  /** Oldest first. */
  versions(signal: AbortSignal): Promise<SchemaVersion[]> {
    return this.#matcher.versionsOf(this.#target, signal);
  }

  async choose(kind: DraftKind, signal: AbortSignal): Promise<SchemaVersion | undefined> {
    const choice = this.#choice;
    if (choice === 'none') return undefined;
    if (required(this.#target, 'publish').plainVersions) {
      return stated(['match', 'latest'].includes(choice) ? kind.schemaVersion : choice, 'stated');
    }
    const schemas = offered(this.#target, 'schemas');
    if (schemas?.idsInBytes) return this.#pairOfIds(kind, schemas.idsInBytes, signal);
    const latest = (await this.versions(signal)).at(-1);
    if (choice !== 'match') return choice === 'latest' ? latest : this.#listed(choice, signal);
    if (!schemas || !latest) return undefined;
    if (kind.schemaVersion !== undefined)
      return this.#listed(await this.#match(kind.topic, kind.schemaVersion, signal), signal);
    const needsKeySchema = kind.encodes.key && (await schemas.decoding(latest.version, signal)).key !== undefined;
    return kind.encodes.value || needsKeySchema ? latest : undefined;
  }

  /** A registry has a schema for each side, and whichever is given decoded needs one. */
  async #pairOfIds(kind: DraftKind, ids: SchemaIds, signal: AbortSignal): Promise<SchemaVersion | undefined> {
    const { encodes, override } = kind;
    const choice = this.#choice;
    const versions = await this.versions(signal);
    const latest = (side: 'key' | 'value'): string =>
      versions.map(({ version }) => ids.split(version)[side]).findLast(Boolean) ?? '';
    let pair = ids.split(kind.schemaVersion);
    if (choice === 'latest') pair = { key: '', value: latest('value') };
    else if (choice !== 'match') pair = ids.split((await this.#listed(choice, signal)).version);
    if (override?.key) pair.key = '';
    else if (encodes.key) pair.key ||= (await kind.usual()).keyId ?? latest('key');
    if (override?.value) pair.value = '';
    else if (encodes.value && pair.value === '') {
      // The topic's consumers may only read ids where its producers put them, and the subjects give only plain ones.
      const { valueId = '' } = await kind.usual();
      pair.value = /^\d*$/.test(valueId) ? latest('value') || valueId : valueId;
    }
    const version = ids.join(pair);
    const listed =
      kind.schemaVersion === undefined ? versions.find((one) => one.version === (pair.value || version)) : undefined;
    return stated(version, listed?.type ?? 'registry');
  }

  async #listed(wanted: string, signal: AbortSignal): Promise<SchemaVersion> {
    const version = (await this.versions(signal)).find((known) => known.version === wanted);
    if (version) return version;
    throw new WeirError('SCHEMA_MISMATCH', `${this.#target.summary.name} has no schema version ${wanted}.`);
  }

  async #match(topic: string | undefined, version: string, signal: AbortSignal): Promise<string> {
    if (topic === undefined) return version;
    const remedy = { kind: 'chooseSchema' } as const;
    try {
      return await this.#matcher.match(await this.#sources.topic(topic, signal), version, signal);
    } catch (error) {
      if (hasCode(error, 'SCHEMA_MISMATCH')) throw new WeirError(error.code, error.message, { remedy });
      if (!hasCode(error, 'TOPIC_NOT_FOUND', 'INVALID_INPUT')) throw error;
      throw new WeirError('SCHEMA_MISMATCH', `its schema is version ${version} of ${topic}, which is not here.`, {
        remedy,
      });
    }
  }
}
