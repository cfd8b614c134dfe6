import { z } from 'zod';
import type { Profile } from '../../../../shared/model/connection.ts';
import { hasCode, WeirError } from '../../../../shared/model/errors.ts';
import { HttpClient, parseHttpServers } from '../../../net/http.ts';
import type { HttpClientOptions } from '../../../net/http.ts';
import { Log } from '../../../log/log.ts';
import type { Network } from '../../adapter.ts';
import type { RegistryKind } from './schema-ids.ts';

const log = new Log('kafka');

const TIMEOUT_MS = 8000;
/** These say nothing of what the registry has, so none may pass for the lack of a route. */
const UNAVAILABLE_STATUSES = new Set([408, 429, 500, 502, 503, 504]);
const TOKEN_HINT = "Check its token, and for Confluent Cloud the registry's cluster (lsrc-…) and the identity pool.";
const APICURIO_PATH = /\/apis\/ccompat\/v\d+\/?$/;
const CONTEXT_PATH = /\/contexts\/[^/]+\/?$/;
const CONTEXT_PREFIX = /^:[^:]*:/;

type RegistrySettings = NonNullable<Profile['schemaRegistry']>;

const schemaShape = z.object({
  schema: z.string(),
  schemaType: z.string().default('AVRO'),
  references: z.array(z.object({ name: z.string(), subject: z.string(), version: z.number() })).nullish(),
});
const versionShape = schemaShape.extend({ id: z.number(), version: z.number(), ts: z.number().nullish() });

export interface RegisteredSchema {
  schema: string;
  /** The registry's word for it, such as `AVRO`. */
  type: string;
  references: { name: string; description: string; fetch: () => Promise<RegisteredSchema | undefined> }[];
}
export type SubjectVersion = z.infer<typeof versionShape>;

function serversOf({ url }: RegistrySettings): URL[] {
  try {
    const servers = parseHttpServers(url);
    if (servers.every(({ username, password }) => !username && !password)) return servers;
  } catch {
    // Its error would quote the URL, and so a password in it.
  }
  throw new WeirError('INVALID_INPUT', "The schema registry's URL is not a plain HTTP address.", {
    hint: 'Write it as http://host:8081, or several of one scheme between commas, and give the user name and password apart from it.',
  });
}

export function checkRegistryUrl(settings: RegistrySettings): void {
  serversOf(settings);
}

/** The headers that sign a request in, if any do. */
function credentialsOf(
  { username, bearer, logicalCluster, identityPoolId }: RegistrySettings,
  { registryPassword, registryToken, saslExtensions }: Network,
): HttpClientOptions['credentials'] {
  if (registryToken) {
    const pool = identityPoolId ?? (bearer?.kind === 'shared' ? saslExtensions?.identityPoolId : undefined);
    return async () => ({
      authorization: `Bearer ${await registryToken()}`,
      ...(logicalCluster && { 'target-sr-cluster': logicalCluster }),
      ...(pool && { 'confluent-identity-pool-id': pool }),
    });
  }
  if (username === undefined) return undefined;
  return async () => {
    const pair = Buffer.from(`${username}:${(await registryPassword?.()) ?? ''}`);
    return { authorization: `Basic ${pair.toString('base64')}` };
  };
}

function within(context: string): string {
  return context && `?subject=${encodeURIComponent(context)}`;
}

/** An answer that only adds to what is known is done without, where the registry refuses it or lacks the route. */
function unlessRefused(error: unknown): undefined {
  if (!hasCode(error, 'NOT_ALLOWED', 'BROKER_REFUSED', 'WRONG_PROTOCOL')) throw error;
  log.dropped('The schema registry did not answer an optional request', error);
  return undefined;
}

/** The read-only part of Confluent's schema registry API. A `context` is `:.name:`, or empty for the default one. */
export class RegistryClient {
  readonly kind: RegistryKind;
  /** Apicurio's own API. */
  readonly #native: HttpClient;
  readonly #settings: RegistrySettings;
  readonly #http: HttpClient;
  readonly #namesContext: boolean;

  constructor(settings: RegistrySettings, network: Network) {
    const urls = serversOf(settings).map(({ href }) => href);
    const options = { dialer: network.dialer, credentials: credentialsOf(settings, network), timeoutMs: TIMEOUT_MS };
    this.#settings = settings;
    this.#namesContext = CONTEXT_PATH.test(urls[0]!);
    this.kind = APICURIO_PATH.test(urls[0]!) ? 'apicurio' : 'confluent';
    this.#http = new HttpClient({ ...options, baseUrl: urls.join() });
    const baseUrl = urls.map((url) => url.replace(APICURIO_PATH, '/apis/registry/v2')).join();
    this.#native = new HttpClient({ ...options, baseUrl });
  }

  async subjects(signal: AbortSignal): Promise<string[]> {
    const subjects = await this.#get('/subjects', z.array(z.string()), signal);
    if (subjects) return subjects;
    throw this.#notARegistry();
  }

  /** None where the URL has chosen one. */
  async contexts(signal: AbortSignal): Promise<string[]> {
    if (this.#namesContext) return [];
    return (await this.#get('/contexts', z.array(z.string()), signal).catch(unlessRefused)) ?? [];
  }

  async schema(
    kind: 'id' | 'guid',
    id: string,
    context: string,
    signal: AbortSignal,
  ): Promise<RegisteredSchema | undefined> {
    const path = kind === 'id' ? `/schemas/ids/${id}${within(context)}` : `/schemas/guids/${id}`;
    const found = await this.#get(path, schemaShape, signal);
    return found && this.#withReferences(found, context, signal);
  }

  /** The subjects that have a schema. Undefined if the registry does not tell. */
  async subjectsOf(id: string, context: string, signal: AbortSignal): Promise<string[] | undefined> {
    const shape = z.array(z.object({ subject: z.string() }));
    const found = await this.#get(`/schemas/ids/${id}/versions${within(context)}`, shape, signal).catch(unlessRefused);
    return found?.length ? found.map(({ subject }) => subject) : undefined;
  }

  /** Asks Apicurio's own API. Without a `shape` it gives the answer as text. */
  native<T = string>(path: string, shape: z.ZodType<T> | undefined, signal: AbortSignal): Promise<T | undefined> {
    return this.#get(path, shape, signal, this.#native);
  }

  async versions(subject: string, signal: AbortSignal): Promise<number[]> {
    return (await this.#get(`/subjects/${encodeURIComponent(subject)}/versions`, z.array(z.number()), signal)) ?? [];
  }

  /** Also one that is marked as deleted, since stored messages may still refer to it. */
  version(subject: string, version: number, signal: AbortSignal): Promise<SubjectVersion | undefined> {
    return this.#get(`/subjects/${encodeURIComponent(subject)}/versions/${version}?deleted=true`, versionShape, signal);
  }

  close(): void {
    this.#http.close();
    this.#native.close();
  }

  /** A reference that names no context is in that of the schema which has it. */
  #withReferences(found: z.infer<typeof schemaShape>, context: string, signal: AbortSignal): RegisteredSchema {
    const references = (found.references ?? []).map(({ name, subject, version }) => {
      const own = CONTEXT_PREFIX.exec(subject)?.[0];
      const fetch = async (): Promise<RegisteredSchema | undefined> => {
        const referred = await this.version(own ? subject : context + subject, version, signal);
        return referred && this.#withReferences(referred, own ?? context, signal);
      };
      return { name, description: `version ${version} of ${subject}`, fetch };
    });
    return { schema: found.schema, type: found.schemaType, references };
  }

  async #get<T>(
    path: string,
    shape: z.ZodType<T> | undefined,
    signal: AbortSignal,
    http = this.#http,
  ): Promise<T | undefined> {
    const accept = http === this.#native ? '*/*' : 'application/vnd.schemaregistry.v1+json, application/json';
    // A redirect would carry the password to wherever it points.
    const { status, body, origin } = await http.request({
      method: 'GET',
      path,
      route: path.split('?')[0],
      headers: { accept },
      signal,
      followRedirects: false,
    });
    if (status === 404) return undefined;
    if (status === 401 || status === 403) {
      throw new WeirError(
        status === 401 ? 'AUTHENTICATION_FAILED' : 'NOT_ALLOWED',
        `The schema registry at ${origin} answered ${status}.`,
        { hint: this.#settings.bearer ? TOKEN_HINT : 'Check its user name and password.' },
      );
    }
    if (status !== 200) {
      const code = UNAVAILABLE_STATUSES.has(status) ? 'BROKER_UNAVAILABLE' : 'BROKER_REFUSED';
      throw new WeirError(code, `The schema registry at ${origin} answered ${status}.`);
    }
    try {
      return shape ? shape.parse(JSON.parse(body.toString())) : (body.toString() as T);
    } catch {
      throw this.#notARegistry();
    }
  }

  #notARegistry(): WeirError {
    return new WeirError('WRONG_PROTOCOL', `${this.#settings.url} does not answer as a schema registry does.`);
  }
}
