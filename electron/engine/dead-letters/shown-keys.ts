import { strictUtf8 } from '../../codecs/decoding/text.ts';
import { examineAll } from './examine.ts';
import type { Letter } from './letter.ts';
import type { MessageSet } from './message-set.ts';

/** Gives the key of each of these letters as a list of messages shows it, so that it can be typed back. */
export async function shownKeys(
  messageSet: MessageSet,
  letters: Letter[],
  signal: AbortSignal,
): Promise<(letter: Letter) => string> {
  const { matches } = await examineAll(messageSet, letters, { criteria: {}, shape: 'key' }, signal);
  const decoded = new Map(matches.map(({ letter, message }) => [letter, message.decodedKey]));
  return (letter) => {
    const bytes = Buffer.from(letter.key ?? '', 'latin1');
    return decoded.get(letter) ?? strictUtf8(bytes) ?? `(hex) ${bytes.toString('hex')}`;
  };
}
