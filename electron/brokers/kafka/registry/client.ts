import { z } from 'zod';
import type { Profile } from '../../../../shared/model/connection.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import type { TokenProvider } from '../../../net/credentials.ts';
import { HttpClient } from '../../../net/http.ts';
import type { Network } from '../../adapter.ts';

const TIMEOUT_MS = 8000;

type RegistrySettings = NonNullable<Profile['schemaRegistry']>;

const schemaShape = z.object({
  schema: z.string(),
  schemaType: z.string().default('AVRO'),
  references: z.array(z.object({ name: z.string(), subject: z.string(), version: z.number() })).nullish(),
});
const versionShape = schemaShape.extend({ id: z.number(), version: z.number(), ts: z.number().nullish() });

export type RegisteredSchema = z.infer<typeof schemaShape>;
export type SubjectVersion = z.infer<typeof versionShape>;

export function checkRegistryUrl({ url }: RegistrySettings): void {
  const parsed = URL.parse(url);
  if (parsed && /^https?:$/.test(parsed.protocol) && !parsed.username && !parsed.password) return;
  throw new WeirError('INVALID_INPUT', "The schema registry's URL is not a plain HTTP address.", {
    hint: 'Write it as http://host:8081, and give the user name and password apart from it.',
  });
}

/** The read-only part of Confluent's schema registry API. */
export class RegistryClient {
  readonly #settings: RegistrySettings;
  readonly #http: HttpClient;
  readonly #password: TokenProvider | undefined;

  constructor(settings: RegistrySettings, { dialer, registryPassword }: Network) {
    checkRegistryUrl(settings);
    this.#settings = settings;
    this.#password = registryPassword;
    this.#http = new HttpClient({ baseUrl: settings.url, dialer, timeoutMs: TIMEOUT_MS });
  }

  async subjects(signal: AbortSignal): Promise<string[]> {
    const subjects = await this.#get('/subjects', z.array(z.string()), signal);
    if (subjects) return subjects;
    throw this.#notARegistry();
  }

  schema(id: number, signal: AbortSignal): Promise<RegisteredSchema | undefined> {
    return this.#get(`/schemas/ids/${id}`, schemaShape, signal);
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
  }

  async #get<T>(path: string, shape: z.ZodType<T>, signal: AbortSignal): Promise<T | undefined> {
    const { username } = this.#settings;
    const headers: Record<string, string> = { accept: 'application/vnd.schemaregistry.v1+json, application/json' };
    if (username !== undefined) {
      headers.authorization = `Basic ${Buffer.from(`${username}:${(await this.#password?.()) ?? ''}`).toString('base64')}`;
    }
    // A redirect would carry the password to wherever it points.
    const { status, body, origin } = await this.#http.request({
      method: 'GET',
      path,
      route: path.split('?')[0],
      headers,
      signal,
      followRedirects: false,
    });
    if (status === 404) return undefined;
    if (status === 401 || status === 403) {
      throw new WeirError(
        status === 401 ? 'AUTHENTICATION_FAILED' : 'NOT_ALLOWED',
        `The schema registry at ${origin} answered ${status}.`,
        {
          hint: 'Check its user name and password.',
        },
      );
    }
    if (status !== 200) throw new WeirError('BROKER_REFUSED', `The schema registry at ${origin} answered ${status}.`);
    try {
      return shape.parse(JSON.parse(body.toString()));
    } catch {
      throw this.#notARegistry();
    }
  }

  #notARegistry(): WeirError {
    return new WeirError('WRONG_PROTOCOL', `${this.#settings.url} does not answer as a schema registry does.`);
  }
}
