import { onlyReading } from '../../shared/input/place.ts';
import type { PlaceReading } from '../../shared/input/place.ts';
import { parsePosition } from '../../shared/model/offset.ts';
import type { Search } from '../../shared/model/search.ts';
import type { Invocation } from './invocation.ts';

const ISO_TIME = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.,]*(Z|[+-][\d:]+)?)?$/;

function isPlain(text: string): boolean {
  return text === 'earliest' || text === 'latest' || ISO_TIME.test(text) || parsePosition(text) !== undefined;
}

/** Says on stderr how a text was read, unless it can be read in only one way. */
export function tellReading(run: Invocation, text: string, { kind, place, description }: PlaceReading): void {
  if (!isPlain(text)) run.warn('READ_AS', `Read "${text}" as ${description}.`, { input: text, kind, place });
}

/** Reads a typed place once, so that the place that is told is the one that is used. `start` is where its range starts. */
export async function settlePlace<Text extends string | undefined>(
  run: Invocation,
  topic: string,
  text: Text,
  start?: string,
): Promise<Text | string> {
  if (text === undefined || isPlain(text)) return text;
  const connection = await run.connection();
  const reading = onlyReading(text, await run.api.call('place.read', { connection, topic, text, start }, run.signal));
  tellReading(run, text, reading);
  return reading.place;
}

export async function settleRange(run: Invocation, search: Search): Promise<Search> {
  // The engine refuses an end to a live search, and nothing should be said before that.
  if (search.order === 'live' && search.to !== undefined) return search;
  const [topic = ''] = search.topics;
  const from = await settlePlace(run, topic, search.from);
  return { ...search, from, to: await settlePlace(run, topic, search.to, from) };
}
