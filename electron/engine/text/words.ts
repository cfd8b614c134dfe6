export { capitalised } from '../../../shared/model/vocabulary.ts';

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count.toLocaleString('en')} ${count === 1 ? noun : plural}`;
}

const SENTENCES_SHOWN = 5;

/** The first few, and how many are left out. */
export function abridged(sentences: string[]): string {
  const rest = sentences.length - SENTENCES_SHOWN;
  return [...sentences.slice(0, SENTENCES_SHOWN), ...(rest > 0 ? [`And ${rest} more.`] : [])].join(' ');
}
