import type { Criteria } from '../../../shared/model/search.ts';
import type { Prefilter } from '../../brokers/adapter.ts';
import { compileFilter } from '../../codecs/filter/filter.ts';

/** What a server can test for a search. Texts count only where messages are `textual`, with no decoder in between. */
export async function prefilterFor(
  { key, contains, ignoreCase = false, where }: Criteria,
  textual: boolean,
): Promise<Prefilter | undefined> {
  const texts: Prefilter['texts'] = [];
  if (textual && contains !== undefined) texts.push([{ text: contains, ignoreCase }]);
  if (textual && where !== undefined) {
    const { requiredText } = await compileFilter(where);
    texts.push(...requiredText.map((alternatives) => alternatives.map((text) => ({ text, ignoreCase: false }))));
  }
  return key === undefined && texts.length === 0 ? undefined : { key, texts };
}
