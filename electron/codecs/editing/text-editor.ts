import { WeirError } from '../../../shared/model/errors.ts';
import { decodeJson, parseExactJson } from '../decoding/decoder.ts';
import type { FieldPath } from './field-path.ts';
import { readJson, removeFromJson, spliceJson } from './json-splice.ts';

/** Changes stored values, and leaves the bytes of all other fields. Each throws where the result would not fit the schema. */
export interface Editor {
  /** The field's JSON. */
  read(value: Buffer | null, field: FieldPath): string | undefined;
  set(value: Buffer | null, field: FieldPath, json: string): Buffer | null;
  remove(value: Buffer | null, field: FieldPath): Buffer | null;
  /** `text` is the value itself, or under a binary schema its decoded JSON. */
  replace(value: Buffer | null, text: string): Buffer | null;
}

export function noPlaceFor({ name }: FieldPath): WeirError {
  return new WeirError('INVALID_INPUT', `Its value has no place for ${name}.`);
}

function validJson(value: Buffer | null, field: FieldPath): string {
  if (!value) throw noPlaceFor(field);
  decodeJson(value);
  return value.toString();
}

export function textEditor(mustBeJson: boolean): Editor {
  return {
    read: (value, field) => readJson(validJson(value, field), field.path),
    set(value, field, json) {
      const changed = spliceJson(validJson(value, field), field.path, json);
      if (changed === undefined) throw noPlaceFor(field);
      return Buffer.from(changed);
    },
    remove: (value, field) => Buffer.from(removeFromJson(validJson(value, field), field.path)),
    replace(_, text) {
      if (mustBeJson) parseExactJson(text);
      return Buffer.from(text);
    },
  };
}
