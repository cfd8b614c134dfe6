import type { Bytes, Message } from '../../shared/model/message.ts';
import type { RouteParams } from './navigation.ts';

export type Key = NonNullable<Bytes>;
type KeyedRow = Pick<Message, 'key' | 'decodedKey'>;

export function toBase64(key: Key): string {
  return 'text' in key ? new TextEncoder().encode(key.text).toBase64() : key.base64;
}

/** `key` is looked for as a typed key is. One that decodes goes by its bytes, since other bytes can decode alike. */
export function keyParams({ key, decodedKey }: KeyedRow): RouteParams {
  if (key && 'text' in key && decodedKey === undefined) return { key: key.text, key64: undefined };
  return { key: undefined, key64: key ? toBase64(key) : undefined };
}

export function keyOf({ key, key64 }: RouteParams): Key | null {
  if (key !== undefined) return { text: key };
  return key64 === undefined ? null : { base64: key64 };
}

/** Whether a row has these bytes as its key, or shows its key as this text. */
export function hasKey({ key, decodedKey }: KeyedRow, wanted: Bytes): boolean {
  if (!key || !wanted) return false;
  const isShown = 'text' in wanted && (decodedKey === wanted.text || decodedKey === JSON.stringify(wanted.text));
  return isShown || toBase64(key) === toBase64(wanted);
}
