import { WeirError } from '../../shared/model/errors.ts';
import { Log } from '../log/log.ts';
import type { TokenProvider } from './credentials.ts';
import type { Dialer } from './dialer.ts';
import { HttpClient, type HttpRequest, type HttpResponse } from './http.ts';

const log = new Log('net');

/** The client credentials grant. */
export interface OAuth2Options {
  /** Its token endpoint is discovered. */
  issuerUrl?: string | undefined;
  /** Instead of `issuerUrl`. */
  tokenUrl?: string | undefined;
  clientId: string;
  clientSecret: string | TokenProvider;
  audience?: string | undefined;
  scope?: string | undefined;
}

type IssuerAnswer = Pick<HttpResponse, 'status'> & { fields: Record<string, unknown> };

const TIMEOUT_MS = 8000;
const MAX_ANSWER_BYTES = 1024 * 1024;
/** For a token that does not say when it expires. */
const ASSUMED_LIFE_MS = 60_000;
const RENEW_AFTER_SHARE = 0.75;

/** The issuer or the token endpoint, whichever is given. */
export function oauth2Url({ issuerUrl, tokenUrl }: Pick<OAuth2Options, 'issuerUrl' | 'tokenUrl'>): URL {
  const url = URL.parse(tokenUrl ?? issuerUrl ?? '');
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new WeirError('INVALID_INPUT', 'OAuth2 needs the HTTP address of the issuer or of its token endpoint.', {
    hint: 'Write it as https://login.example.com, without a user name or password.',
  });
}

function parseObject(json: string): Record<string, unknown> {
  try {
    return { ...(JSON.parse(json) as object) };
  } catch {
    // The caller reports an answer without the fields that it needs, by its status.
    return {};
  }
}

function lifeOf(token: string, expiresIn: unknown): number {
  if (Number(expiresIn) > 0) return Number(expiresIn) * 1000;
  const { exp } = parseObject(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
  return typeof exp === 'number' ? exp * 1000 - Date.now() : ASSUMED_LIFE_MS;
}

function refusal(origin: string, { status, fields }: IssuerAnswer, secret: string): WeirError {
  const said = [fields.error, fields.error_description].filter((part) => typeof part === 'string').join(': ');
  const reason = [secret, encodeURIComponent(secret)].reduce((text, form) => text.replaceAll(form, '…'), said);
  const message = `The issuer ${origin} gave no token: ${reason.slice(0, 300) || `it answered ${status}`}`;
  if (status >= 500 || status === 429) return new WeirError('BROKER_UNAVAILABLE', message);
  return new WeirError('AUTHENTICATION_FAILED', message, {
    hint: 'Check its URL, the client id and secret, the audience and the scope.',
  });
}

/** Gives the same token until three quarters of its life are over, and after that only while the issuer fails. */
export function oauth2Tokens(options: OAuth2Options, dialer: Dialer, signal?: AbortSignal): TokenProvider {
  const { clientId, clientSecret, audience, scope } = options;
  const given = oauth2Url(options);
  let endpoint = options.tokenUrl === undefined ? undefined : given;
  let current: { token: string; renewAt: number; expiresAt: number } | undefined;
  let renewing: Promise<string> | undefined;

  async function ask(url: URL, request: Pick<HttpRequest, 'method' | 'body' | 'headers'>): Promise<IssuerAnswer> {
    const http = new HttpClient({
      baseUrl: url.origin,
      dialer,
      timeoutMs: TIMEOUT_MS,
      maxResponseBytes: MAX_ANSWER_BYTES,
    });
    try {
      // A redirect would carry the secret to wherever it points.
      const { status, body } = await http.request({
        ...request,
        path: url.pathname + url.search,
        route: request.method === 'GET' ? 'oauth2-discovery' : 'oauth2-token',
        headers: { accept: 'application/json', ...request.headers },
        followRedirects: false,
        signal,
      });
      return { status, fields: parseObject(body.toString()) };
    } finally {
      http.close();
    }
  }

  async function discover(): Promise<URL> {
    const path = given.pathname.replace(/\/$/, '');
    for (const place of [
      `${path}/.well-known/openid-configuration`,
      `/.well-known/oauth-authorization-server${path}`,
    ]) {
      const { status, fields } = await ask(new URL(given.origin + place), { method: 'GET' });
      if (status >= 500) throw new WeirError('BROKER_UNAVAILABLE', `The issuer ${given.origin} answered ${status}`);
      if (status !== 200 || typeof fields.token_endpoint !== 'string') continue;
      const found = oauth2Url({ tokenUrl: fields.token_endpoint });
      if (given.protocol === 'http:' || found.protocol === 'https:') return found;
      throw new WeirError(
        'TLS_FAILED',
        `The issuer ${given.origin} names a token endpoint without TLS, ${found.origin}.`,
      );
    }
    throw new WeirError('WRONG_PROTOCOL', `${given.origin}${path} does not describe itself as an OAuth2 issuer.`, {
      hint: "Check the issuer's URL, or give its token endpoint instead.",
    });
  }

  async function renew(): Promise<string> {
    const secret = typeof clientSecret === 'string' ? clientSecret : await clientSecret();
    const url = (endpoint ??= await discover());
    const post = (form: Record<string, string>, headers = {}): Promise<IssuerAnswer> => {
      const grant = { grant_type: 'client_credentials', ...(audience && { audience }), ...(scope && { scope }) };
      const body = new URLSearchParams({ ...grant, ...form }).toString();
      return ask(url, {
        method: 'POST',
        body,
        headers: { ...headers, 'content-type': 'application/x-www-form-urlencoded' },
      });
    };
    const askedAt = Date.now();
    let answer = await post({ client_id: clientId, client_secret: secret });
    if (answer.status === 401 || answer.fields.error === 'invalid_client') {
      // An issuer may tie a client to either way of sending its secret.
      const pair = Buffer.from([clientId, secret].map(encodeURIComponent).join(':'));
      answer = await post({}, { authorization: `Basic ${pair.toString('base64')}` });
    }
    const token = answer.fields.access_token;
    if (answer.status !== 200 || typeof token !== 'string' || token === '') throw refusal(url.origin, answer, secret);
    const life = lifeOf(token, answer.fields.expires_in);
    log.info('Got an OAuth2 token', { address: url.origin, ms: Date.now() - askedAt });
    current = { token, renewAt: askedAt + life * RENEW_AFTER_SHARE, expiresAt: askedAt + life };
    return token;
  }

  return async () => {
    if (current && Date.now() < current.renewAt) return current.token;
    try {
      return await (renewing ??= renew().finally(() => (renewing = undefined)));
    } catch (error) {
      if (!current || Date.now() >= current.expiresAt) throw error;
      log.dropped('Could not renew the OAuth2 token, so the last one is used', error, { address: given.origin });
      return current.token;
    }
  };
}
