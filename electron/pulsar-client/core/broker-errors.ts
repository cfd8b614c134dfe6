import { asSentence, type ErrorCode, WeirError } from '../../../shared/model/errors.ts';
import type { Refusal } from '../wire/commands.ts';
import { neededForCommand, prefixHint } from './permissions.ts';
import { plainReason } from './plain-reason.ts';

const CODES: Record<string, ErrorCode> = {
  MetadataError: 'BROKER_UNAVAILABLE',
  PersistenceError: 'BROKER_UNAVAILABLE',
  ServiceNotReady: 'BROKER_UNAVAILABLE',
  TooManyRequests: 'BROKER_UNAVAILABLE',
  ConsumerNotFound: 'BROKER_UNAVAILABLE',
  TransactionCoordinatorNotFound: 'BROKER_UNAVAILABLE',
  ProducerBlockedQuotaExceededError: 'BROKER_UNAVAILABLE',
  AuthenticationError: 'AUTHENTICATION_FAILED',
  AuthorizationError: 'NOT_ALLOWED',
  TopicNotFound: 'TOPIC_NOT_FOUND',
  SubscriptionNotFound: 'NOT_FOUND',
  TransactionNotFound: 'NOT_FOUND',
  InvalidTopicName: 'INVALID_INPUT',
  UnsupportedVersionError: 'UNSUPPORTED',
  ChecksumError: 'CORRUPT_DATA',
};

const HINTS: Partial<Record<ErrorCode, string>> = {
  AUTHENTICATION_FAILED: 'Check that the token is given, is meant for this cluster and has not expired.',
  NOT_ALLOWED: "Ask the cluster's administrator to grant this role the permission.",
  TOPIC_NOT_FOUND: "Check the topic's name, tenant and namespace.",
};

/** The broker files these under general errors, so only the text tells them apart. */
const MISSING_NAMESPACE = /(namespace|tenant)( \S+)? (does not exist|not found)|policies not found/i;
const MISSING_LISTENER = /(does not|do not) have .* listener/i;
const PASSING_STATE =
  /not (yet )?(served|ready|owned|the (controller )?leader)|unload|fenced|temporarily|shutting down|already closed|timed? ?out/i;

/** A refusal by the broker. `serverError` is the protocol's own name for it, such as `ProducerBusy`. */
export class BrokerError extends WeirError {
  readonly serverError: string;

  constructor({ error = 'UnknownError', message = '' }: Refusal, subject?: string) {
    const code = classify(error, message);
    const said = plainReason(message).trim() || inWords(error);
    const ofPrefix = prefixHint(said);
    const reason =
      code === 'NOT_ALLOWED' && !ofPrefix ? `${asSentence(said)} It takes ${neededForCommand(said)}.` : said;
    super(code, subject && !reason.includes(subject) ? `${subject}: ${reason}` : reason, {
      hint: ofPrefix ?? HINTS[code],
    });
    this.serverError = error;
  }
}

function inWords(serverError: string): string {
  return serverError.replace(/(?<=.)[A-Z]/g, ' $&').toLowerCase();
}

function classify(error: string, message: string): ErrorCode {
  if (error !== 'AuthorizationError' && MISSING_NAMESPACE.test(message)) return 'NAMESPACE_NOT_FOUND';
  if (MISSING_LISTENER.test(message)) return 'INVALID_INPUT';
  if (error === 'UnknownError' && PASSING_STATE.test(message)) return 'BROKER_UNAVAILABLE';
  return CODES[error] ?? 'BROKER_REFUSED';
}

export function isServerError(error: unknown, ...names: string[]): boolean {
  return error instanceof BrokerError && names.includes(error.serverError);
}

export function asWeirError(error: unknown): WeirError {
  if (error instanceof WeirError) return error;
  return new WeirError('INTERNAL', error instanceof Error ? error.message : String(error), { cause: error });
}
