import { counted } from '../text/words.ts';

/** What a search found are ordinary messages. Only a queue holds letters. */
export function nounOf({ isQueue }: { isQueue: boolean }): 'letter' | 'message' {
  return isQueue ? 'letter' : 'message';
}

/** As in `3 letters`, or `3 messages`. */
export function countIn(messageSet: { isQueue: boolean }, count: number): string {
  return counted(count, nounOf(messageSet));
}
