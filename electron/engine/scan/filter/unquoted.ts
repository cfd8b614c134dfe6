// A step's failure goes into plans and the audit log, so it must quote no value of the message that it failed on.
import { toFailure } from '../../../../shared/model/errors.ts';
import type { Failure } from '../../../../shared/model/errors.ts';

/** Each matches what one library quotes, at the end of its message. */
const QUOTED_DATA = [
  // The JSON parser.
  /(?:(?<=Unexpected token '.+?'), |(?<=Not valid JSON): (?=")).*$/s,
  // The Avro and Protobuf encoders.
  /(?<= must be .+?), not .*$/s,
  // CEL's functions.
  /(?:(?<=^bool\(\) conversion error: invalid string value) |(?<=^integer overflow): ).*$/s,
  /(?<=^Invalid (?:regular expression|duration string|time zone specified)): .*$/s,
  /(?<=^No such key: index out of bounds), .*$/s,
];
const MISSING_KEY = /^No such key: (?!index out of bounds)(.*)$/s;

/** The name that an expression did not find, if that is why it failed. */
export function missingKeyOf(error: unknown): string | undefined {
  return MISSING_KEY.exec(toFailure(error).message)?.[1];
}

/** `names` are the fields that the step spells out. Any other key that it misses came from the message. */
export function unquotedFailure(error: unknown, names: ReadonlySet<string> = new Set()): Failure {
  const { code, message } = toFailure(error);
  const key = missingKeyOf(error);
  if (key !== undefined) return { code, message: names.has(key) ? message : 'A map lacks the key that was looked up.' };
  const quote = QUOTED_DATA.find((pattern) => pattern.test(message));
  return { code, message: quote ? message.replace(quote, '.') : message };
}
