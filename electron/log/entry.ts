import type { LogRecord } from '@logtape/logtape';
import type { ErrorTrace } from '../../shared/model/error-trace.ts';
import type { KeptFields } from './fields.ts';
import type { LogLevel } from './log.ts';

/** One line of the log, as the file and `--verbose --json` give it. */
export interface LogEntry extends KeptFields {
  /** An ISO time in UTC. */
  at: string;
  level: LogLevel;
  area: string;
  message: string;
}

export function toEntry({ timestamp, level, category, message, properties }: LogRecord): LogEntry {
  return {
    at: new Date(timestamp).toISOString(),
    level: level as LogLevel,
    area: category.slice(1).join('.'),
    message: message.join(''),
    ...(properties as KeptFields),
  };
}

/** Anything but a plain word is quoted, so that a name from a broker cannot pass for further fields. */
function showValue(value: string | number): string {
  return /^[\w.:/@+[\]-]+$/.test(String(value)) ? String(value) : JSON.stringify(value);
}

function showCodes({ code, brokerCode, cause }: ErrorTrace): string {
  return `${code}${brokerCode ? `(${brokerCode})` : ''}${cause ? `<${showCodes(cause)}` : ''}`;
}

function innermostFrames({ frames, cause }: ErrorTrace): string[] {
  const deeper = cause ? innermostFrames(cause) : [];
  return deeper.length > 0 ? deeper : frames;
}

/** For people. Only a fault in Weir itself gets its stack frames. */
export function showEntry({ at, level, area, message, error, ...fields }: LogEntry): string {
  const details = Object.entries(fields).map(([name, value]) => `${name}=${showValue(value)}`);
  if (error) details.push(`error=${showCodes(error)}`);
  const frames = error && level === 'error' ? innermostFrames(error) : [];
  if (frames.length > 0) details.push(`stack=${showValue(frames.join(' < '))}`);
  return [at, level.padEnd(7), `${area}:`, message, ...details].join(' ');
}
