import type { SampledField } from './search.ts';

/** A filter to show in an empty field. It names one of the topic's own fields, so that typing it finds something. */
export function exampleFilter(fields: SampledField[]): string {
  const usable = fields.filter(({ path, types }) => /^value(\.\w+)?$/.test(path) && !types);
  const number = usable.findLast(({ type }) => type === 'number');
  const text = usable.find(({ type }) => type === 'string');
  const tests = [number && `${number.path} > 0`, text && `${text.path} != ""`].filter(Boolean);
  return tests.join(' && ') || 'value != null';
}
