import type { Remedy } from './remedy.ts';

/** Every error code, with the exit status that the command line gives it. Scripts depend on both. */
export const EXIT_STATUS_BY_CODE = {
  TOPIC_NOT_FOUND: 1,
  NAMESPACE_NOT_FOUND: 1,
  MESSAGE_NOT_FOUND: 1,
  HEAD_NOT_FOUND: 1,
  CONNECTION_NOT_FOUND: 1,
  NOT_FOUND: 1,
  NO_RESPONDERS: 1,
  INVALID_INPUT: 2,
  AMBIGUOUS_TOPIC: 2,
  ALREADY_EXISTS: 2,
  UNSUPPORTED: 2,
  LIMIT_EXCEEDED: 2,
  SCHEMA_MISMATCH: 2,
  CONFIRMATION_REQUIRED: 2,
  READ_ONLY: 3,
  PLAN_STALE: 3,
  CONNECTION_CHANGED: 3,
  CLUSTER_UNCERTAIN: 3,
  JOB_RUNNING: 3,
  IN_USE: 3,
  CONNECT_FAILED: 3,
  CONNECTION_LOST: 3,
  TLS_FAILED: 3,
  HOST_KEY_REFUSED: 3,
  WRONG_PROTOCOL: 3,
  CORRUPT_DATA: 3,
  TIMEOUT: 3,
  AUTHENTICATION_FAILED: 3,
  NOT_ALLOWED: 3,
  SECRET_UNAVAILABLE: 3,
  BROKER_UNAVAILABLE: 3,
  BROKER_REFUSED: 3,
  STORE_FAILED: 3,
  SETUP_FAILED: 3,
  CLOSED: 3,
  CANCELLED: 4,
  PARTLY_DONE: 4,
  INTERNAL: 4,
} as const;

export type ErrorCode = keyof typeof EXIT_STATUS_BY_CODE;

/** An error as a value, which survives IPC, worker messages and JSON. */
export interface Failure {
  code: ErrorCode;
  /** Names the cause. */
  message: string;
  /** What to do next, in words that suit every caller: it names no command, flag or button. */
  hint?: string;
  remedy?: Remedy;
  /** What the broker or its library calls this, where scripts know it by that. */
  brokerCode?: string;
}

export class WeirError extends Error {
  readonly code: ErrorCode;
  readonly hint: string | undefined;
  readonly remedy: Remedy | undefined;
  readonly brokerCode: string | undefined;

  constructor(
    code: ErrorCode,
    message: string,
    options: {
      hint?: string | undefined;
      remedy?: Remedy | undefined;
      brokerCode?: string | undefined;
      cause?: unknown;
    } = {},
  ) {
    super(message, options.cause === undefined ? undefined : { cause: options.cause });
    this.name = 'WeirError';
    this.code = code;
    this.hint = options.hint;
    this.remedy = options.remedy;
    this.brokerCode = options.brokerCode;
  }
}

/** For a message that another sentence follows. Those of a broker or a socket end without a full stop. */
export function asSentence(message: string): string {
  return /[.?!]$/.test(message) ? message : `${message}.`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function toFailure(error: unknown): Failure {
  if (error instanceof WeirError) {
    const { code, message, hint, remedy, brokerCode } = error;
    return {
      code,
      message,
      ...(hint !== undefined && { hint }),
      ...(remedy && { remedy }),
      ...(brokerCode !== undefined && { brokerCode }),
    };
  }
  const cancelled = error instanceof Error && error.name === 'AbortError';
  return { code: cancelled ? 'CANCELLED' : 'INTERNAL', message: messageOf(error) };
}

export function fromFailure({ code, message, hint, remedy, brokerCode }: Failure): WeirError {
  return new WeirError(code, message, { hint, remedy, brokerCode });
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is WeirError {
  return error instanceof WeirError && codes.includes(error.code);
}

/** Whether trying again later can help, as it does while a broker restarts. */
export function isTransient(error: unknown): error is WeirError {
  return hasCode(error, 'CONNECT_FAILED', 'CONNECTION_LOST', 'TIMEOUT', 'BROKER_UNAVAILABLE');
}
