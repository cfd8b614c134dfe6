import { WeirError } from '../../../shared/model/errors.ts';
import type { Search } from '../../../shared/model/search.ts';
import { fromPlace, toPlace } from '../../ui/time.ts';

/** The search form's fields, as typed. */
export interface Form extends Pick<Search, 'topics' | 'order' | 'columns'> {
  contains: string;
  matchCase: boolean;
  key: string;
  subject: string;
  /** `name` or `name=value`. */
  header: string;
  from: string;
  to: string;
  where: string;
}

export function toForm(search: Partial<Search>, zone: string): Form {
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
    from: fromPlace(search.from ?? '', zone),
    to: fromPlace(search.to ?? '', zone),
    where,
  };
}

function toHeader(text: string): Search['criteria']['header'] {
  if (text === '') return undefined;
  const cut = text.indexOf('=');
  if (cut === 0) throw new WeirError('INVALID_INPUT', 'A header needs a name', { hint: 'Write name, or name=value.' });
  return cut < 0 ? { name: text } : { name: text.slice(0, cut), value: text.slice(cut + 1) };
}

/** Full speed is no field of the form, because it is granted for one run at a time. */
export function toSearch(form: Form, zone: string, fullSpeed = false): Search {
  const { topics, order, columns } = form;
  const place = (text: string): string | undefined => (order === 'live' ? undefined : toPlace(text, zone) || undefined);
  return {
    topics,
    order,
    columns,
    fullSpeed,
    from: place(form.from),
    to: place(form.to),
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
