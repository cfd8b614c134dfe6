import { dirname, isAbsolute, parse, resolve, win32 } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { z } from 'zod';
import type { profileSchema, SecretSource } from '../../../../shared/model/connection.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import type { Remedy } from '../../../../shared/model/remedy.ts';
import { SECRET_NAMES } from '../../../../shared/model/secrets.ts';
import type { SecretSlot, Secrets, TlsOwner } from '../../../../shared/model/secrets.ts';
import { splitCredentials } from '../../../../shared/model/url-credentials.ts';
import { expandHome } from '../../../net/user-files.ts';

export type ImportedProfile = z.input<typeof profileSchema>;
export type TlsRole = 'ca' | 'cert' | 'key';

/** What is found in another client's settings file, besides the profile. */
export class ImportedSettings {
  readonly file: string;
  /** The secrets that the file contains. They stay there, and the profile only points at the file. */
  readonly secrets: Secrets = {};
  /** PEM text that stands in the file itself. */
  readonly pem: Record<TlsOwner, Partial<Record<TlsRole, string>>> = { connection: {}, registry: {} };
  /** What the operator should know, such as a setting that was left out. */
  readonly notes: string[] = [];

  constructor(file: string) {
    this.file = file;
  }

  get name(): string {
    return parse(this.file).name;
  }

  secret(slot: SecretSlot, value: string): SecretSource {
    this.secrets[slot] = value;
    return { kind: 'imported', path: this.file };
  }

  /** Kafka's properties can name a variable in place of a secret, as `${env:NAME}`. */
  secretOrVariable(slot: SecretSlot, value: string | undefined): SecretSource | undefined {
    const [, name] = /^\$\{(?:env:)?(\w+)\}$/.exec(value ?? '') ?? [];
    if (name) return { kind: 'env', name };
    if (!/^\$\{\w+:.*\}$/.test(value ?? '')) return this.optionalSecret(slot, value);
    this.notes.push(`The ${SECRET_NAMES[slot]} comes from a config provider, which Weir does not run.`);
    return { kind: 'held' };
  }

  optionalSecret(slot: SecretSlot, value: string | undefined): SecretSource | undefined {
    return value ? this.secret(slot, value) : undefined;
  }

  /** Takes a `file:` URL too. A relative path starts at the file's folder. */
  path(text: string): string {
    if (/^file:\/(\/\/|[^/])/.test(text)) return fileURLToPath(text);
    const path = expandHome(text.replace(/^file:(\/\/)?/, ''));
    return isAbsolute(path) || win32.isAbsolute(path) ? path : resolve(dirname(this.file), path);
  }

  optionalPath(text: string | undefined): string | undefined {
    return text ? this.path(text) : undefined;
  }

  /** For a URL whose credentials have no place in the profile. */
  plainUrl(text: string): string {
    const { url, username, password } = splitCredentials(text);
    if (username ?? password) this.notes.push(`The user and password in ${url} were left out.`);
    return url;
  }

  /** `reason` never quotes a value that may be secret. */
  refuse(reason: string, advice?: string | Remedy): WeirError {
    const options = typeof advice === 'string' ? { hint: advice } : { remedy: advice };
    return new WeirError('INVALID_INPUT', `Cannot import ${this.file}: ${reason}.`, options);
  }
}

/** Undefined if none of the fields is set. */
export function unlessEmpty<T extends object>(fields: T): T | undefined {
  return Object.values(fields).some((value) => value !== undefined) ? fields : undefined;
}

/**
 * Undefined for text that is not a JSON object. The parser's own error is not passed on, since it would quote secrets.
 */
export function parseJsonObject(text: string): Record<string, unknown> | undefined {
  try {
    const parsed: unknown = JSON.parse(text);
    return typeof parsed === 'object' && parsed !== null ? { ...parsed } : undefined;
  } catch {
    // The failure is the answer: this text is not JSON.
    return undefined;
  }
}

export function textsOf(fields: Record<string, unknown>): Record<string, string | undefined> {
  return Object.fromEntries(
    Object.entries(fields).flatMap(([name, value]) =>
      typeof value === 'string' && value.trim() ? [[name, value.trim()]] : [],
    ),
  );
}
