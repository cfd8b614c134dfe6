import type { Distinction } from '../../../shared/model/dead-letter.ts';
import type { Bytes, Message } from '../../../shared/model/message.ts';
import { isRecord, parseExactJson, toExactJson } from '../../codecs/decoding/decoder.ts';
import type { Decoded } from '../../codecs/decoding/decoder.ts';
import { pathTo } from '../messages/search/fields.ts';

const MAX_DEPTH = 6;
const MAX_FIELDS = 300;
const MAX_TEXT_LENGTH = 200;
const MAX_DISTINCTIONS = 8;
const MIN_DIFFERENCE = 0.2;
/** In standard errors. It is strict, because hundreds of values are tried and some would pass by chance. */
const MIN_SIGNIFICANCE = 3.5;
/** A number with fewer different values than this is taken for a code, and compared value by value. */
const MIN_VALUES_FOR_RANGE = 12;

export type DecodedContent = Pick<Message, 'key' | 'value' | 'headers' | 'decodedKey' | 'decodedValue'>;
/** Each field's value as a filter writes it, by path. A structure has null. */
type FieldValues = Map<string, string | null>;

function contentOf(decoded: string | undefined, bytes: Bytes, isKey: boolean): Decoded | undefined {
  const text = bytes && 'text' in bytes ? bytes.text : undefined;
  const json = decoded?.startsWith('"') ? text : (decoded ?? text);
  if (json === undefined || (isKey && !/^[[{]/.test(json))) return bytes === null ? null : text;
  try {
    return parseExactJson(json);
  } catch {
    // The failure is the answer: this text is not JSON.
    return text;
  }
}

function fieldsOf(message: DecodedContent, isOwnHeader: (name: string) => boolean): FieldValues {
  const fields: FieldValues = new Map();
  const visit = (path: string, value: Decoded | undefined, depth: number): void => {
    if (value === undefined || fields.size >= MAX_FIELDS) return;
    const isStructure = Array.isArray(value) || isRecord(value);
    const literal = isStructure ? null : toExactJson(value);
    fields.set(path, literal !== null && literal.length <= MAX_TEXT_LENGTH ? literal : null);
    if (Array.isArray(value)) fields.set(`size(${path})`, String(value.length));
    if (!isRecord(value) || depth >= MAX_DEPTH) return;
    for (const [name, field] of Object.entries(value)) visit(pathTo(path, name), field, depth + 1);
  };
  visit('key', contentOf(message.decodedKey, message.key, true), 0);
  for (const [name, bytes] of message.headers) {
    if (!isOwnHeader(name) && bytes && 'text' in bytes) visit(pathTo('headers', name), bytes.text, 0);
  }
  visit('value', contentOf(message.decodedValue, message.value, false), 0);
  return fields;
}

type Claim = [where: string, inLetters: number, inOthers: number];
type FieldTally = (string | null | undefined)[];

function tally(values: FieldTally): Map<FieldTally[number], number> {
  const counts = new Map<FieldTally[number], number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

/** The one numeric threshold that best separates the two samples. */
function bestThreshold(path: string, ours: FieldTally, theirs: FieldTally): Claim[] {
  const numbers = (column: FieldTally, side: 0 | 1): { text: string; number: number; side: 0 | 1 }[] =>
    column.flatMap((text) => (text && /^-?\d/.test(text) ? [{ text, number: Number(text), side }] : []));
  const sides = [numbers(ours, 0), numbers(theirs, 1)] as const;
  const all = sides.flat().sort((one, other) => one.number - other.number);
  if (new Set(all.map(({ number }) => number)).size < MIN_VALUES_FOR_RANGE) return [];
  const below: [number, number] = [0, 0];
  const claims: Claim[] = [];
  for (const [index, { text, number, side }] of all.entries()) {
    if (number !== all[index - 1]?.number) {
      claims.push([`${path} >= ${text}`, sides[0].length - below[0], sides[1].length - below[1]]);
    }
    below[side]++;
    if (number !== all[index + 1]?.number) claims.push([`${path} <= ${text}`, ...below]);
  }
  const gap = ([, inLetters, inOthers]: Claim): number => inLetters / ours.length - inOthers / theirs.length;
  return [claims.reduce((best, claim) => (gap(claim) > gap(best) ? claim : best))];
}

function claimsAbout(path: string, ours: FieldTally, theirs: FieldTally): Claim[] {
  const others = tally(theirs);
  const canBeAbsent = /\.\w+$/.test(path);
  const claims = [...tally(ours)].flatMap(([value, count]): Claim[] => {
    if (value === null || (value === undefined && !canBeAbsent)) return [];
    return [[value === undefined ? `!has(${path})` : `${path} == ${value}`, count, others.get(value) ?? 0]];
  });
  return [...claims, ...bestThreshold(path, ours, theirs)];
}

/** What is true of the letters much more often than of the others, the clearest first. */
export function distinguish(
  letters: DecodedContent[],
  others: DecodedContent[],
  isOwnHeader: (name: string) => boolean,
): Distinction[] {
  if (letters.length === 0 || others.length === 0) return [];
  const ours = letters.map((message) => fieldsOf(message, isOwnHeader));
  const theirs = others.map((message) => fieldsOf(message, isOwnHeader));
  const commonest = [...tally([...ours, ...theirs].flatMap((fields) => [...fields.keys()]))]
    .sort(([, one], [, other]) => other - one)
    .slice(0, MAX_FIELDS);
  const column = (sample: FieldValues[], path: string): FieldTally => sample.map((fields) => fields.get(path));
  const gap = ({ shareOfLetters, shareOfOthers }: Distinction): number => shareOfLetters - shareOfOthers;
  return commonest
    .flatMap(([path]) => claimsAbout(path!, column(ours, path!), column(theirs, path!)))
    .flatMap(([where, inLetters, inOthers]) => {
      const found = { where, shareOfLetters: inLetters / ours.length, shareOfOthers: inOthers / theirs.length };
      const pooled = (inLetters + inOthers) / (ours.length + theirs.length);
      const error = Math.sqrt(pooled * (1 - pooled) * (1 / ours.length + 1 / theirs.length));
      return inLetters > 1 && gap(found) >= Math.max(MIN_DIFFERENCE, MIN_SIGNIFICANCE * error) ? [found] : [];
    })
    .sort((one, other) => gap(other) - gap(one))
    .slice(0, MAX_DISTINCTIONS);
}
