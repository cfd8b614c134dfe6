// Two kinds of data make the CEL library fail: an ExactNumber, and a record with a field named `constructor`, which it
// takes for an object of an unknown class. Both are rare, so they are converted only after an evaluation has failed.
import { ExactNumber } from '../decoding/decoded.ts';
import type { ContentField, RecordView } from './record-view.ts';

function isContainer(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !(value instanceof Uint8Array || value instanceof Date);
}

function isAwkward(value: unknown): boolean {
  if (!isContainer(value)) return false;
  return value instanceof ExactNumber || Object.hasOwn(value, 'constructor') || Object.values(value).some(isAwkward);
}

function convert(value: unknown, keepsDigits: boolean): unknown {
  if (!isContainer(value)) return value;
  if (value instanceof ExactNumber) return keepsDigits ? value : Number(value.text);
  if (Array.isArray(value)) return value.map((item) => convert(item, keepsDigits));
  return new Map(Object.entries(value).map(([name, field]) => [name, convert(field, keepsDigits)]));
}

function holdsAwkwardData(view: RecordView, field: ContentField): boolean {
  try {
    return isAwkward(view[field]);
  } catch {
    // If the expression reaches this field, it meets the error itself.
    return false;
  }
}

/** A view that the library can read, or undefined if these fields of `view` were not the trouble. */
export function withoutAwkwardData(
  view: RecordView,
  fields: ContentField[],
  keepsDigits: boolean,
): RecordView | undefined {
  if (!fields.some((field) => holdsAwkwardData(view, field))) return undefined;
  return new Proxy(view, { get: (target, name) => convert(target[name as keyof RecordView], keepsDigits) });
}
