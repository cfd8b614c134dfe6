import type { Bytes } from '../../shared/model/message.ts';
import type { RouteParams } from './navigation.ts';

export type Key = NonNullable<Bytes>;

export function keyParams(key: Bytes): RouteParams {
  return { key: key && 'text' in key ? key.text : undefined, key64: key && 'base64' in key ? key.base64 : undefined };
}

export function keyOf({ key, key64 }: RouteParams): Key | null {
  if (key !== undefined) return { text: key };
  return key64 === undefined ? null : { base64: key64 };
}

export function isSameKey(one: Bytes, other: Bytes): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}
