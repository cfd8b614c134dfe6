import { isRecord, toExactJson } from './decoded.ts';
import type { Decoded } from './decoded.ts';
import { parseExactJson } from './json.ts';

/** The same text for equal values, in whatever order their fields are. */
export function canonicalJson(value: Decoded): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`;
  if (!isRecord(value)) return toExactJson(value);
  const names = Object.keys(value).sort();
  return `{${names.map((name) => `${JSON.stringify(name)}:${canonicalJson(value[name]!)}`).join(',')}}`;
}

/** Undefined if the text is not JSON. */
export function canonicalJsonOfText(text: string): string | undefined {
  try {
    return canonicalJson(parseExactJson(text));
  } catch {
    // The refusal is the answer.
    return undefined;
  }
}
