import { asSentence, type ErrorCode, hasCode, WeirError } from '../../../shared/model/errors.ts';
import type { HttpResponse } from '../../net/http.ts';
import { neededForRoute, plainRefusal, prefixHint } from './permissions.ts';
import { plainReason } from './plain-reason.ts';

const MAX_REASON_LENGTH = 500;

const CODES_BY_STATUS: Record<number, ErrorCode> = {
  400: 'INVALID_INPUT',
  403: 'NOT_ALLOWED',
  405: 'UNSUPPORTED',
  429: 'BROKER_UNAVAILABLE',
  501: 'UNSUPPORTED',
  502: 'BROKER_UNAVAILABLE',
  503: 'BROKER_UNAVAILABLE',
  504: 'BROKER_UNAVAILABLE',
};

const HINTS: Partial<Record<ErrorCode, string>> = {
  AUTHENTICATION_FAILED: 'Check that the token is given, is meant for this cluster and has not expired.',
  NOT_ALLOWED: "Ask the cluster's administrator for that, or connect as another role.",
  UNSUPPORTED: "Check the admin URL, and that the broker's version has this feature.",
};

/** Pulsar's own refusals are JSON with a reason. Anything else comes from the web server in front of it. */
function reasonOf(response: HttpResponse): string | undefined {
  const text = response.body.toString();
  let reason: unknown;
  try {
    reason = (JSON.parse(text) as { reason?: unknown }).reason;
  } catch {
    // The body is not JSON, so it comes from the web server.
    reason = text.includes('Stacktrace:') ? text : undefined;
  }
  if (typeof reason !== 'string') return undefined;
  // A refusal can arrive as a stack trace, of which one line matters.
  return (/^Message: (.*)$/m.exec(reason)?.[1] ?? reason).trim().slice(0, MAX_REASON_LENGTH);
}

function classify(status: number, reason: string | undefined): ErrorCode {
  // A known role that lacks a right gets 401 too, but with a reason.
  if (status === 401) return reason === undefined ? 'AUTHENTICATION_FAILED' : 'NOT_ALLOWED';
  if (status === 404) {
    if (reason === undefined) return 'UNSUPPORTED';
    if (/^(namespace|tenant)\b|policies not found/i.test(reason)) return 'NAMESPACE_NOT_FOUND';
    return /^((scalable|partitioned) )?topic\b/i.test(reason) ? 'TOPIC_NOT_FOUND' : 'NOT_FOUND';
  }
  if (status === 409 && /already exist/i.test(reason ?? '')) return 'ALREADY_EXISTS';
  return CODES_BY_STATUS[status] ?? 'BROKER_REFUSED';
}

export function unreachableAdmin(error: unknown): unknown {
  if (!hasCode(error, 'CONNECT_FAILED')) return error;
  const hint = `${error.hint ?? ''} Reading and producing work without it.`.trim();
  return new WeirError(error.code, `This needs the admin API. ${error.message}`, { hint, cause: error });
}

export function adminError(method: string, path: string, response: HttpResponse): WeirError {
  const { status, origin } = response;
  if (response.tokenWithheld && (status === 401 || status === 403)) {
    return new WeirError('NOT_ALLOWED', `The request was redirected to ${origin}, which was not given the token`, {
      hint: 'The cluster does not name that server as one of its brokers. If it is one, use it as the admin URL.',
    });
  }
  const reason = reasonOf(response);
  const code = classify(status, reason);
  const said = reason ? plainReason(reason) : `${origin} answered ${method} ${path} with HTTP ${status}`;
  const ofPrefix = prefixHint(said);
  if (ofPrefix) return new WeirError('NOT_ALLOWED', said, { hint: ofPrefix });
  const message =
    code === 'NOT_ALLOWED' ? `${asSentence(plainRefusal(said))} It takes ${neededForRoute(method, path)}.` : said;
  return new WeirError(code, message, {
    hint: HINTS[code],
  });
}
