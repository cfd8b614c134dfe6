import { WeirError } from '../../../shared/model/errors.ts';
import type { Search } from '../../../shared/model/search.ts';
import { settlePlace } from '../../state/places.ts';
import type { TypedPlace } from '../../state/places.ts';

/** The search form's fields, as typed. */
export interface SearchFormState extends Pick<Search, 'topics' | 'order' | 'columns'> {
  contains: string;
  matchCase: boolean;
  key: string;
  subject: string;
  /** `name` or `name=value`. */
  header: string;
  from: TypedPlace;
  to: TypedPlace;
  where: string;
  uncommitted: boolean;
  exact: boolean;
}

export function toForm(search: Partial<Search>): SearchFormState {
  const { topics = [], criteria = {}, order = 'newest', columns = [] } = search;
  const { contains = '', key = '', subject = '', header, where = '' } = criteria;
  return {
    topics,
    order,
    columns,
    contains,
    matchCase: criteria.ignoreCase !== true,
    key,
    subject,
    header: header ? header.name + (header.value === undefined ? '' : `=${header.value}`) : '',
    from: { text: search.from ?? '' },
    to: { text: search.to ?? '' },
    where,
    uncommitted: search.uncommitted === true,
    exact: search.exact === true,
  };
}

function toHeader(text: string): Search['criteria']['header'] {
  if (text === '') return undefined;
  const cut = text.indexOf('=');
  if (cut === 0) throw new WeirError('INVALID_INPUT', 'A header needs a name', { hint: 'Write name, or name=value.' });
  return cut < 0 ? { name: text } : { name: text.slice(0, cut), value: text.slice(cut + 1) };
}

/** A relative time stays as it was typed, so that a saved search keeps moving with the clock. */
async function toRange(connection: string, form: SearchFormState): Promise<Pick<Search, 'from' | 'to'>> {
  if (form.order === 'live') return {};
  const scope = { connection, topic: form.topics[0] ?? '' };
  const from = await settlePlace(scope, form.from);
  const to = await settlePlace({ ...scope, start: from?.place }, form.to);
  return {
    from: from?.time?.form === 'relative' ? form.from.text.trim() : from?.place,
    to: to?.time?.form === 'relative' ? form.to.text.trim() : to?.place,
  };
}

/** Full speed is no field of the form, because it is granted for one run at a time. */
export async function toSearch(connection: string, form: SearchFormState, fullSpeed = false): Promise<Search> {
  const { topics, order, columns } = form;
  return {
    topics,
    order,
    columns,
    fullSpeed,
    ...(await toRange(connection, form)),
    uncommitted: form.uncommitted || undefined,
    exact: form.exact || undefined,
    criteria: {
      contains: form.contains || undefined,
      ignoreCase: form.matchCase ? undefined : true,
      key: form.key || undefined,
      subject: form.subject.trim() || undefined,
      header: toHeader(form.header),
      where: form.where.trim() || undefined,
    },
  };
}
