const MAX_CAUSE_LENGTH = 300;

const UUID = /\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/gi;
/** Long enough, and with a digit, so that `face` and `Base64Decoder` stay words. */
const HEX = /\b(?:0x[\da-f]+|(?=[a-f]*\d)[\da-f]{6,})\b/gi;
/** Letters and digits that alternate as no name does. */
const RANDOM_TOKEN = /(?<![a-z\d])[a-z]*(?:\d+[a-z]+){2,}\d*(?![a-z\d])/gi;
const NUMBER = /(?:(?<![\w#])-)?\d+(?:[.,:/T-]\d+)*Z?/g;

/** The first line of a reason without its ids and numbers, so that failures of one kind fall together. */
export function causeOf(reason: string): string {
  const line = reason.trimStart().slice(0, MAX_CAUSE_LENGTH).split(/\r?\n/, 1)[0]!.toWellFormed();
  return line.replace(UUID, '#').replace(HEX, '#').replace(RANDOM_TOKEN, '#').replace(NUMBER, '#').trimEnd();
}
