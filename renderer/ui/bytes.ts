import type { Bytes } from '../../shared/model/message.ts';

export function toBytes(value: NonNullable<Bytes>): Uint8Array {
  return 'text' in value ? new TextEncoder().encode(value.text) : Uint8Array.fromBase64(value.base64);
}

export function spacedHex(bytes: Uint8Array): string {
  return bytes.toHex().replace(/..(?!$)/g, '$& ');
}
