import { wasmCodecs } from './compression-wasm.ts';

/** The Castagnoli CRC, unsigned. */
export function crc32c(bytes: Uint8Array): number {
  return wasmCodecs().crc32c(bytes);
}
