import { getLogger } from '@logtape/logtape';
import type { Logger } from '@logtape/logtape';
import { toFailure } from '../../shared/model/errors.ts';
import { keepFields } from './fields.ts';
import type { LogFields } from './fields.ts';

/** Accepts only text that is written out in the source, so that data can reach a log only as a field. */
type Literal<Text extends string> = Record<never, never> extends Record<Text, true> ? never : Text;

export type LogLevel = 'debug' | 'info' | 'warning' | 'error';

/** The first part of every LogTape category that Weir logs to. */
export const ROOT_CATEGORY = 'weir';

/**
 * The log of one area, such as `net` or `kafka`: `log.info('Connected', { address, ms })`.
 * It is silent until the process configures LogTape. `--verbose` shows every level; the app's file omits `debug`.
 */
export class Log {
  readonly #logger: Logger;

  constructor(area: string) {
    this.#logger = getLogger([ROOT_CATEGORY, area]);
  }

  /** For what happens many times a second, such as a request. */
  debug<Text extends string>(message: Literal<Text>, fields?: LogFields): void {
    this.#write('debug', message, fields);
  }

  info<Text extends string>(message: Literal<Text>, fields?: LogFields): void {
    this.#write('info', message, fields);
  }

  warn<Text extends string>(message: Literal<Text>, fields?: LogFields): void {
    this.#write('warning', message, fields);
  }

  /** For a fault in Weir itself. */
  error<Text extends string>(message: Literal<Text>, fields?: LogFields): void {
    this.#write('error', message, fields);
  }

  /** For an error that is deliberately not passed on: `log.dropped('Could not close a reader', error)`. */
  dropped<Text extends string>(message: Literal<Text>, error: unknown, fields?: LogFields): void {
    this.#write(toFailure(error).code === 'CANCELLED' ? 'debug' : 'info', message, { ...fields, error });
  }

  /** `dropped` as a handler: `reader.close().catch(log.drop('Could not close a reader'))`. */
  drop<Text extends string>(message: Literal<Text>, fields?: LogFields): (error: unknown) => undefined {
    return this.fallBack<Text, undefined>(message, undefined, fields);
  }

  /** `drop` with a value to go on with: `.catch(log.fallBack('Could not read the mutes', []))`. */
  fallBack<Text extends string, Value>(
    message: Literal<Text>,
    value: Value,
    fields?: LogFields,
  ): (error: unknown) => Value {
    return (error) => {
      this.dropped<Text>(message, error, fields);
      return value;
    };
  }

  /** Logs a request once it has ended, with its duration and any failure. Gives `answer` itself. */
  request<T>(fields: LogFields, answer: Promise<T>): Promise<T> {
    if (!this.#logger.isEnabledFor('debug')) return answer;
    const began = performance.now();
    answer.then(
      () => this.debug('Request answered', { ...fields, ms: performance.now() - began }),
      (error: unknown) => this.debug('Request failed', { ...fields, ms: performance.now() - began, error }),
    );
    return answer;
  }

  #write(level: LogLevel, message: string, fields: LogFields = {}): void {
    if (!this.#logger.isEnabledFor(level)) return;
    const properties = keepFields(fields);
    this.#logger.emit({ level, message: [message], rawMessage: message, properties, timestamp: Date.now() });
  }
}
