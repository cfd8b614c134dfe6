import { WeirError } from '../../../../shared/model/errors.ts';
import type { FileReading } from '../../../../shared/model/produce.ts';
import { nearest } from '../../text/nearest.ts';

const NAMES_SHOWN = 12;

/** For a field or column that the operator named, and the record lacks. */
export function missingField(kind: 'field' | 'column', name: string, names: string[]): WeirError {
  const near = names.length > 0 ? nearest(name, names) : undefined;
  const listed = `${names.slice(0, NAMES_SHOWN).join(', ')}${names.length > NAMES_SHOWN ? ' and more' : ''}`;
  const hint = near?.isLikely ? `Did you mean "${near.word}"?` : near && `It has ${listed}.`;
  return new WeirError('INVALID_INPUT', `it has no ${kind} "${name}".`, { hint });
}

/** A record with a key and a value is likely to be a message, and not the value of one. */
export function wholeRecordRemarks(names: string[], { valueField }: FileReading): string[] {
  if (valueField !== undefined || !names.includes('key') || !names.includes('value')) return [];
  return [
    '"key" and "value" are both sent inside the value. Name them as the key field and the value field to part them',
  ];
}

export function describeFields({ keyField, valueField }: FileReading): string {
  const value = valueField === undefined ? '' : `, the value from ${valueField}`;
  return `${keyField === undefined ? 'no key' : `the key from ${keyField}`}${value}`;
}
