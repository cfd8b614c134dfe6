const MAX_CAUSE_LENGTH = 300;
const MAX_REASON_LENGTH = 1000;
const PYTHON_TRACE = 'Traceback (most recent call last):';

const UUID = /\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/gi;
/** Long enough, and with a digit, so that `face` and `Base64Decoder` stay words. */
const HEX = /\b(?:0x[\da-f]+|(?=[a-f]*\d)[\da-f]{6,})\b/gi;
/** Letters and digits that alternate as no name does. */
const RANDOM_TOKEN = /(?<![a-z\d])[a-z]*(?:\d+[a-z]+){2,}\d*(?![a-z\d])/gi;
const NUMBER = /(?:(?<![\w#])-)?\d+(?:[.,:/T-]\d+)*Z?/g;

/** Python prints the stack first, and the error on the last line that is not indented. */
function withoutFrames(reason: string): string[] {
  const lines = reason.split(/\r?\n/).filter((line) => /^\S/.test(line));
  const errors = lines.filter((_, index) => lines[index - 1]?.startsWith(PYTHON_TRACE));
  return reason.startsWith(PYTHON_TRACE) && errors.length > 0 ? errors.toReversed() : lines;
}

/**
 * A reason that a home-made letter gives, with the error on its first line. Every letter's reason is held in memory, so
 * a long one loses its stack frames, and says so.
 */
export function shortenReason(reason: string): string {
  const isPython = reason.startsWith(PYTHON_TRACE);
  if (reason.length <= MAX_REASON_LENGTH) return isPython ? `${withoutFrames(reason)[0]}\n${reason}` : reason;
  const kept = withoutFrames(reason).join('\n').slice(0, MAX_REASON_LENGTH).toWellFormed();
  return `${kept}\n(Shortened. The queue's topic has the whole text.)`;
}

/** The first line of a reason without its ids and numbers, so that failures of one kind fall together. */
export function causeOf(reason: string): string {
  const line = reason.trimStart().slice(0, MAX_CAUSE_LENGTH).split(/\r?\n/, 1)[0]!.toWellFormed();
  return line.replace(UUID, '#').replace(HEX, '#').replace(RANDOM_TOKEN, '#').replace(NUMBER, '#').trimEnd();
}
