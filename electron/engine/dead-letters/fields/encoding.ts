import type { FieldEncoding, FieldRef, FieldRole } from '../../../../shared/model/queue-fields.ts';
import { strictUtf8 } from '../../../codecs/decoding/text.ts';
import { fromBase64, fromByteList } from './content.ts';
import type { LetterContent } from './content.ts';
import { headerEntries } from './field-reader.ts';
import { saysBase64 } from './names.ts';

/** A short word is valid base64 too, so there must be a further sign. */
export function isBase64(texts: string[]): boolean {
  const decoded = texts.map(fromBase64);
  const valid = texts.filter((_, index) => decoded[index] !== undefined);
  // A few damaged letters do not change what the field is.
  if (valid.length === 0 || valid.length < 0.6 * texts.length) return false;
  const isPrintable = (bytes: Buffer | undefined): boolean =>
    !bytes || /^(\P{C}|\s)*$/u.test(strictUtf8(bytes) ?? '\0');
  const looksEncoded = (text: string): boolean =>
    text.length % 4 === 0 && (/[=+]/.test(text) || (text.length >= 24 && /[a-z]/.test(text) && /[A-Z]/.test(text)));
  return valid.some(looksEncoded) || (valid.some(({ length }) => length >= 4) && decoded.every(isPrintable));
}

/** How a field holds bytes, by its name or else by its values in these letters. */
export function encodingOf(role: FieldRole, ref: FieldRef, contents: LetterContent[]): FieldEncoding {
  if (role !== 'payload' && role !== 'key' && role !== 'headers') return 'plain';
  if (saysBase64(ref)) return 'base64';
  if ('header' in ref) return 'plain';
  const values = contents.flatMap((content) => {
    const paths = role === 'headers' ? (headerEntries(content.get(ref)) ?? []).map(([, path]) => path) : [[]];
    return paths.map((path) => content.at([...ref.path, ...path])).filter((value) => value !== undefined);
  });
  if (values.length > 0 && values.every((value) => fromByteList(value))) return 'bytes';
  return values.every((value) => typeof value === 'string') && isBase64(values) ? 'base64' : 'plain';
}
